#include "weir/detail/json.hpp"

#include <fmt/format.h>

#include "formats/src/decoder.hpp"
#include "formats/src/json_parser.hpp"
#include "formats/src/json_text.hpp"
#include "function.hpp"
#include "json_path.hpp"
#include "query/src/types/conversions.hpp"
#include "query/src/types/time_text.hpp"
#include "query/src/types/unicode.hpp"

namespace weir::detail::query {
namespace {

using JsonElement = simdjson::dom::element;

/// A parser that a kernel can hold: a copy starts afresh. Fractions are kept as marked strings, with all their digits.
class JsonDocument {
public:
  JsonDocument() = default;
  JsonDocument(const JsonDocument& /*other*/) {}

  /// Valid until the next call. Nothing if it is not JSON.
  std::optional<JsonElement> parse(std::string_view text) {
    if (!parser_) parser_.emplace();
    padded_.assign(text).append(text_padding, ' ');
    try {
      return parser_->parse_marked({padded_.data(), text.size()}, /*all_digits=*/true);
    } catch (const ValueError&) {
      return std::nullopt;
    }
  }

private:
  std::optional<JsonParser> parser_;
  std::string padded_;
};

std::string json_of_element(JsonElement value) { return unmark_numbers(simdjson::minify(value)); }

bool is_json_text_value(JsonElement value) {
  return value.is_string() && !value.get_string().value().starts_with(number_mark);
}

std::string json_string(std::string_view text) {
  std::string quoted;
  write_json_string(quoted, text);
  return quoted;
}

/// Of members with one key the last stands, and they are in order of their keys.
std::string json_object(const std::map<std::string, std::string>& members) {
  std::vector<std::string> parts;
  parts.reserve(members.size());
  for (const auto& [key, value] : members) parts.push_back(json_string(key) + ':' + value);
  return fmt::format("{{{}}}", fmt::join(parts, ","));
}

/// The arguments are as the parser gives them: see `json_path_arguments`.
class PathLookup {
public:
  enum class Outcome : std::uint8_t { found, empty, error };

  explicit PathLookup(Call& call) {
    for (const std::size_t index : {0, 1}) call.coerce(index, DataType::string());
    path_.of(call.constant_at(1).text());
  }

  Outcome run(const Value::List& arguments) {
    const JsonPath& path = path_.of(arguments[1].text());
    const auto root = document_.parse(arguments[0].text());
    definite = path.definite();
    const auto found = root ? path.find(*root) : std::nullopt;
    values = found.value_or(std::vector<JsonElement>{});
    const bool missing = !found || (definite && values[0].is_null());
    return !missing ? Outcome::found : mismatch();
  }
  /// For a value that is there, but not of the kind that is wanted.
  Outcome mismatch() { return path_.last().lax() ? Outcome::empty : Outcome::error; }

  /// What ON EMPTY or ON ERROR says.
  static Value fall_back(Outcome outcome, const Value::List& arguments) {
    const std::size_t clause = outcome == Outcome::empty ? 3 : 5;
    const std::string& action = arguments[clause].text();
    if (action == "ERROR")
      throw ValueError{
          fmt::format("the path {} finds no such value in {}", quote(arguments[1].text()), quote(arguments[0].text()))};
    if (action.starts_with("EMPTY")) return std::string{action == "EMPTY ARRAY" ? "[]" : "{}"};
    return arguments[clause + 1];
  }

  std::vector<JsonElement> values;
  bool definite = true;

private:
  LastMade<JsonPath> path_;
  JsonDocument document_;
};

/// For `compute(lookup, outcome, arguments)`.
template <class Compute>
Expr by_path(Call& call, const DataType& result, Compute compute) {
  auto look_up = [lookup = PathLookup{call}, compute](const Value::List& arguments) mutable -> Value {
    return arguments[0].is_null() ? Value{} : compute(lookup, lookup.run(arguments), arguments);
  };
  return call.by_values(result, look_up, OnNull::call);
}

using PathOutcome = PathLookup::Outcome;

Expr json_value(Call& call) {
  const DataType type = call.type(2);
  for (const std::size_t fallback : {4, 6}) call.convert(fallback, type);
  const Conversion convert = find_conversion(DataType::string(), type, call.zone);
  call.require(convert != nullptr);
  return by_path(call, type, [convert](PathLookup& lookup, PathOutcome outcome, const Value::List& arguments) -> Value {
    if (outcome != PathOutcome::found) return PathLookup::fall_back(outcome, arguments);
    if (!lookup.definite || lookup.values[0].is_object() || lookup.values[0].is_array())
      return PathLookup::fall_back(lookup.mismatch(), arguments);
    const JsonElement value = lookup.values[0];
    return convert(is_json_text_value(value) ? std::string{value.get_string().value()} : json_of_element(value));
  });
}

Expr json_query(Call& call) {
  return by_path(
      call, DataType::string(), [](PathLookup& lookup, PathOutcome outcome, const Value::List& arguments) -> Value {
        if (outcome != PathOutcome::found) return PathLookup::fall_back(outcome, arguments);
        std::vector<std::string> parts;
        parts.reserve(lookup.values.size());
        for (const JsonElement value : lookup.values) parts.push_back(json_of_element(value));
        std::string text = lookup.definite ? parts[0] : fmt::format("[{}]", fmt::join(parts, ","));
        const std::string& wrapper = arguments[2].text();
        if (wrapper == "WITH" || wrapper == "WITH UNCONDITIONAL" || (wrapper == "WITH CONDITIONAL" && text[0] != '['))
          text = '[' + text + ']';
        return text[0] == '[' || text[0] == '{' ? text : PathLookup::fall_back(lookup.mismatch(), arguments);
      });
}

Expr json_exists(Call& call) {
  return by_path(
      call, DataType::boolean(), [](PathLookup&, PathOutcome outcome, const Value::List& arguments) -> Value {
        if (outcome != PathOutcome::error) return outcome == PathOutcome::found;
        const std::string& action = arguments[5].text();
        return action == "ERROR" || action == "UNKNOWN" ? PathLookup::fall_back(outcome, arguments) : action == "TRUE";
      });
}

/// What other JSON functions made is not quoted again.
Expr as_json_text(const Call& call, const Expr& value) {
  const bool is_json = is_call(value, "JSON_OBJECT") || is_call(value, "JSON_ARRAY") || is_call(value, "JSON");
  return is_json ? value : call.of("JSON_STRING", {value});
}

Expr build_json(Call& call) {
  const bool object = call.function.name == "JSON_OBJECT";
  const std::size_t step = object ? 2 : 1;
  for (std::size_t i = step; i < call.size(); i += step) {
    if (object) call.coerce(i - 1, DataType::string());
    call.arguments[i] = as_json_text(call, call.arguments[i]);
  }
  const auto build = [object, step](const Value::List& values) -> Value {
    std::map<std::string, std::string> members;
    std::vector<std::string> items;
    for (std::size_t i = step; i < values.size(); i += step) {
      if (values[i].is_null() && values[0].text() == "ABSENT") continue;
      if (object && values[i - 1].is_null()) throw ValueError{"a key of a JSON object is NULL"};
      (object ? members[values[i - 1].text()] : items.emplace_back()) = values[i].is_null() ? "null" : values[i].text();
    }
    return object ? json_object(members) : fmt::format("[{}]", fmt::join(items, ","));
  };
  // Folded to a constant, it would be quoted by a call around it.
  return call.with_kernel(DataType::string(), value_kernel(build, OnNull::call), Expression::Variation::each_call);
}

Expr is_json(Call& call) {
  auto test = [document = JsonDocument{}](std::string_view text, std::string_view kind) mutable {
    const auto root = document.parse(text);
    if (!root || kind.empty() || kind == "VALUE") return root.has_value();
    return kind == (root->is_object() ? "OBJECT" : root->is_array() ? "ARRAY" : "SCALAR");
  };
  return call.of("IS TRUE", {call.typed(test)});
}

}  // namespace

std::string json_text(const Value& value, const DataType& type) {
  if (value.is_null()) return "null";
  if (type.id() == TypeId::boolean) return value.boolean() ? "true" : "false";
  if (is_numeric(type)) return text_of(value, type);
  if (is_binary(type)) return json_string(to_base64(value.text()));
  if (!type.is_nested()) {
    std::string text = text_of(value, type);
    if (type.is_timestamp()) std::ranges::replace(text, ' ', 'T');
    return json_string(type.id() == TypeId::timestamp_ltz ? text + 'Z' : text);
  }
  const auto fields = type.fields();
  std::map<std::string, std::string> members;
  std::vector<std::string> items;
  for (const Value& item : value.items()) {
    const std::size_t index = static_cast<std::size_t>(&item - value.items().data());
    if (is_map(type)) members[text_of(item.items()[0], fields[0].type)] = json_text(item.items()[1], fields[1].type);
    else if (type.id() == TypeId::row) members[fields[index].name] = json_text(item, fields[index].type);
    else items.push_back(json_text(item, fields[0].type));
  }
  return type.id() == TypeId::array ? fmt::format("[{}]", fmt::join(items, ",")) : json_object(members);
}

void add_json(FunctionTable& table) {
  const std::string by_a_path = "json, path[, clauses...]";
  table.add("JSON_VALUE", by_a_path,
            "The single value at the path. It takes `RETURNING type`, and `NULL`, `ERROR` or `DEFAULT x` `ON EMPTY` "
            "and `ON ERROR`.",
            json_value);
  table.add("JSON_QUERY", by_a_path,
            "The object or array at the path. It takes `WITH [CONDITIONAL] ARRAY WRAPPER`, `ON EMPTY` and `ON ERROR`.",
            json_query);
  table.add("JSON_EXISTS", by_a_path,
            "Whether the path leads to a value. It takes `TRUE`, `FALSE`, `UNKNOWN` or `ERROR` `ON ERROR`.",
            json_exists);
  table.add("IS JSON", "text, kind", "", is_json);
  table.add("JSON_OBJECT", "[key VALUE value...]",
            "An object, with its keys in order. `ABSENT ON NULL` leaves NULLs out.", build_json);
  table.add("JSON_ARRAY", "[value...]", "An array. It leaves NULLs out, unless it has `NULL ON NULL`.", build_json);
  table.add("JSON", "text", "Within `JSON_OBJECT` or `JSON_ARRAY`: text that is JSON already", [](Call& call) {
    auto checked = [document = JsonDocument{}](std::string_view text) mutable {
      const auto root = document.parse(text);
      if (!root) throw ValueError{quote(text) + " is not JSON"};
      return json_of_element(*root);
    };
    call.coerce(0, DataType::string());
    return call.with_kernel(DataType::string(), typed_kernel(checked), Expression::Variation::each_call);
  });
  table.add("JSON_STRING", "value", "Any value as JSON", [](Call& call) {
    return call.by_values(DataType::string(), [type = call.type(0)](const Value::List& values) -> Value {
      return json_text(values[0], type);
    });
  });
  table.add_typed("JSON_QUOTE", "text", "As a JSON string", json_string);
  table.add_typed("JSON_UNQUOTE", "text", "What a JSON string holds. Any other text stays as it is.",
                  [document = JsonDocument{}](std::string_view text) mutable {
                    const auto root = document.parse(text);
                    return std::string{root && is_json_text_value(*root) ? root->get_string().value() : text};
                  });
}

}  // namespace weir::detail::query
