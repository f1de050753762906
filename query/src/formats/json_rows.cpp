#include "json_rows.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include "formats/src/column_text.hpp"
#include "formats/src/text.hpp"
#include "json_line_reader.hpp"
#include "query/src/types/type_rules.hpp"
#include "text_values.hpp"
#include "weir/detail/json.hpp"

namespace weir::detail::query {
namespace {

std::string json_label(const std::string& name) {
  std::string label;
  write_json_string(label, name);
  return label + ':';
}

std::string_view without_blanks(std::string_view json, std::string& room) {
  room.resize(json.size() + simdjson::SIMDJSON_PADDING);
  std::size_t length = 0;
  std::ignore = simdjson::minify(json.data(), json.size(), room.data(), length);
  return {room.data(), length};
}

bool has_fraction(std::string_view number) {
  return std::ranges::any_of(number, [](char c) { return c == '.' || c > '9'; });
}

class JsonParserOfRows final : public RowParser {
public:
  JsonParserOfRows(const FormatFields& fields, JsonRules rules)
      : reader_{fields, rules, nulled}, usual_lines_{fields, rules} {}

  void start_chunk(std::string_view chunk) override { usual_lines_.start_chunk(chunk); }
  void parse_usual_lines(ChunkIndex::Place& place, ColumnBatch& rows,
                         std::vector<ChunkIndex::Entry>& entries) override {
    usual_lines_.read(place, rows, entries);
  }

private:
  void append_rows(std::string_view bytes, ColumnBatch& rows) override {
    check_message_is_utf8(bytes);
    JsonScanner json{bytes};
    const auto append_row = [&] {
      if (json.peek() != '{') throw ValueError{"this is no JSON object: " + quote(bytes)};
      reader_.read(json, rows);
      rows.finish_row();
    };
    while (!json.at_end()) {
      if (json.peek() == '[') json.for_each('[', ']', append_row);
      else append_row();
    }
  }

  JsonRowReader reader_;
  JsonLineReader usual_lines_;
};

bool holds_timestamp(const DataType& type) {
  return type.is_timestamp() || std::ranges::any_of(type.fields(), holds_timestamp, &Field::type);
}

void write_iso_json(std::string& out, const Column& column, std::size_t row) {
  if (column.is_null(row) || !holds_timestamp(column.type())) return write_json(out, column, row);
  if (column.type().is_timestamp()) {
    write_plain(out += '"', column, row, 'T');
    out += '"';
    return;
  }
  const bool is_row = column.layout() == Layout::fields;
  const bool is_array = column.type().id() == TypeId::array;
  const Column::Items parts = is_row ? Column::Items{0, column.children().size()} : column.items(row);
  out += is_array ? '[' : '{';
  for (std::size_t part = parts.from; part < parts.to; ++part) {
    if (part > parts.from) out += ',';
    std::string name = is_row ? column.type().fields()[part].name : "";
    if (is_map(column.type())) write_text(name, column.children()[0], part);
    if (!is_array) out += json_label(name);
    write_iso_json(out, is_row ? column.children()[part] : column.children().back(), is_row ? row : part);
  }
  out += is_array ? ']' : '}';
}

}  // namespace

JsonRules JsonRules::of(OptionReader& options, const std::string& prefix) {
  options.not_needed(
      {prefix + "encode.decimal-as-plain-number", prefix + "decode.json-parser", prefix + "map-null-key"});
  return {
      .ignores_errors = options.flag(prefix + "ignore-parse-errors"),
      .needs_all_fields = options.flag(prefix + "fail-on-missing-field"),
      .omits_nulls = options.flag(prefix + "encode.ignore-null-fields"),
      .time_separator = options.choice(prefix + "timestamp-format.standard", {"SQL", "ISO-8601"}) == "SQL" ? ' ' : 'T'};
}

void check_message_is_utf8(std::string_view bytes) {
  if (!simdjson::validate_utf8(bytes)) throw ValueError{"this is not UTF-8 text"};
}

JsonRowReader::JsonRowReader(const FormatFields& fields, JsonRules rules, std::vector<std::string>& nulled)
    : rules_{rules}, nulled_{nulled} {
  for (const auto& [field, column, declared] : fields) members_.push_back(member_for(field, column));
}

JsonRowReader::Member JsonRowReader::member_for(const Field& field, std::optional<std::size_t> column) {
  Member member{field.name, json_label(field.name), column};
  for (const Field& part : field.type.fields()) {
    member.parts.push_back(member_for(part, member.parts.size()));
    if (field.type.id() != TypeId::row) member.parts.back().name = field.name;
  }
  return member;
}

void JsonRowReader::read_members(JsonScanner& json, std::span<const Member> members, std::span<Column> columns,
                                 std::size_t row) {
  std::vector<bool> found;
  if (rules_.needs_all_fields) found.resize(members.size());
  // Members mostly come in the order of the fields, so the next one is tried first.
  std::size_t next = 0;
  json.for_each('{', '}', [&] {
    std::size_t index = next;
    if (index == members.size() || json.peek() != '"' || !json.accept_exactly(members[index].label))
      index = static_cast<std::size_t>(std::ranges::find(members, json.name(room_), &Member::name) - members.begin());
    if (index < members.size()) next = index + 1;
    if (index < found.size()) found[index] = true;
    if (index < members.size() && members[index].column)
      read_at(json, members[index], columns[*members[index].column], row);
    else json.skip();
  });
  if (const auto missing = std::ranges::find(found, false); missing != found.end())
    throw ValueError{"the field " + quote(members[static_cast<std::size_t>(missing - found.begin())].name) +
                     " is missing"};
}

/// For NULL it leaves the column short. Of two values for one row, the later stands.
void JsonRowReader::read_at(JsonScanner& json, const Member& member, Column& column, std::size_t row) {
  if (column.size() > row) column.truncate(row);
  if (json.peek() == 'n' && json.accept_exactly("null")) return;
  column.pad_with_nulls(row);
  try {
    read_value(json, member, column);
  } catch (const NotJson&) {
    throw;
  } catch (const ValueError& error) {
    if (!rules_.ignores_errors) throw ValueError{quote(member.name) + ' ' + error.cause};
    nulled_.push_back(quote(member.name) + ' ' + error.cause);
    column.truncate(row);
  }
}

/// Unless it throws NotJson, it has then gone past the value.
void JsonRowReader::read_value(JsonScanner& json, const Member& member, Column& column) {
  const DataType& type = column.type();
  if (type.is_nested()) return read_nested(json, member, column);
  const char first = json.peek();
  std::string_view text;
  if (first == '"') {
    text = json.string(room_);
  } else if (first == '{' || first == '[') {
    text = without_blanks(json.skip(), room_);
  } else {
    text = json.bare_value();
    if (is_integer(type) && first <= '9' && has_fraction(text))
      text = room_ = fmt::format("{:.0f}", std::trunc(text_to_real(text, DataType::float64())) + 0.0);
  }
  if (!append_parsed(text, column, rules_.time_separator))
    nulled_.push_back(quote(member.name) + ' ' + decimal_overflow(text, type));
}

void JsonRowReader::read_nested(JsonScanner& json, const Member& member, Column& column) {
  const TypeId id = column.type().id();
  if (json.peek() != (id == TypeId::array ? '[' : '{'))
    throw ValueError{fmt::format("is no JSON {}: {}", id == TypeId::array ? "array" : "object", quote(json.skip()))};
  if (id == TypeId::row) {
    read_members(json, member.parts, column.children(), column.size());
    for (Column& field : column.children()) field.pad_with_nulls(column.size() + 1);
    return column.finish_row();
  }
  if (id != TypeId::array) return read_map(json, member, column);
  Column& items = column.child(0);
  json.for_each('[', ']', [&] {
    const std::size_t place = items.size();
    read_at(json, member.parts[0], items, place);
    items.pad_with_nulls(place + 1);
  });
  column.finish_list();
}

void JsonRowReader::read_map(JsonScanner& json, const Member& member, Column& column) {
  // A key that comes again replaces its value, so the values are read only when all keys are known.
  std::vector<std::pair<std::string, std::string_view>> entries;
  std::map<std::string, std::size_t> places;
  json.for_each('{', '}', [&] {
    const auto [place, added] = places.emplace(json.name(room_), entries.size());
    if (added) entries.emplace_back(place->first, "");
    entries[place->second].second = json.skip();
  });
  for (const auto& [key, value] : entries) {
    const std::size_t place = column.child(0).size();
    append_parsed(key, column.child(0));
    JsonScanner scanner{value};
    read_at(scanner, member.parts[1], column.child(1), place);
    if (column.type().id() == TypeId::multiset && column.child(1).size() == place)
      throw ValueError{"has a count that is NULL"};
    column.child(1).pad_with_nulls(place + 1);
  }
  column.finish_list();
}

RowWriter json_row_writer(const FormatFields& fields, JsonRules rules) {
  std::vector<std::pair<std::string, std::size_t>> labelled;
  for (const auto& [field, column, declared] : fields) labelled.emplace_back(json_label(field.name), *column);
  return [labelled, rules](std::string& out, const ColumnBatch& rows, std::size_t row) {
    char sign = '{';
    for (const auto& [label, column] : labelled) {
      if (rules.omits_nulls && rows.column(column).is_null(row)) continue;
      (out += std::exchange(sign, ',')) += label;
      if (rules.time_separator == 'T') write_iso_json(out, rows.column(column), row);
      else write_json(out, rows.column(column), row);
    }
    out += sign == '{' ? "{}" : "}";
    return true;
  };
}

RowWriter json_row_writer(const Schema& schema) {
  FormatFields fields;
  for (const Field& field : schema.fields()) fields.push_back({field, fields.size()});
  return json_row_writer(fields, {});
}

RowWriter changelog_writer(const Schema& schema) {
  return [write = json_row_writer(schema)](std::string& out, const ColumnBatch& rows, std::size_t row) {
    write(out.append(R"({"op":")").append(sign_of(rows.kinds()[row])).append(R"(","row":)"), rows, row);
    out += '}';
    return true;
  };
}

RowFormat json_format(OptionReader& options, const std::string& prefix) {
  const JsonRules rules = JsonRules::of(options, prefix);
  if (rules.ignores_errors && rules.needs_all_fields)
    throw options.mistake(prefix + "ignore-parse-errors", "this cannot be true together with 'fail-on-missing-field'.");
  RowFormat format{
      .extension = ".jsonl", .ignores_errors = rules.ignores_errors, .reads_parts_of_rows = !rules.needs_all_fields};
  format.make_parser = [rules](const FormatFields& fields, const auto&) {
    return std::make_unique<JsonParserOfRows>(fields, rules);
  };
  format.make_writer = [rules](const FormatFields& fields) { return json_row_writer(fields, rules); };
  return format;
}

}  // namespace weir::detail::query
