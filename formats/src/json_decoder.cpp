#include "json_decoder.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include "json_layout.hpp"
#include "json_long_integers.hpp"
#include "weir/detail/json.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

// The DOM parser, because On-Demand lets malformed text pass in the fields that it skips.
using simdjson::dom::element;
using Type = simdjson::dom::element_type;

static_assert(text_padding >= simdjson::SIMDJSON_PADDING);

void* at(void* value, std::size_t offset) { return static_cast<char*>(value) + offset; }

/// Finds a field by its exact name, else in any letter case, else by following its dots.
std::optional<element> find_field(simdjson::dom::object object, std::string_view name, bool loosely) {
  for (const auto field : object) {
    if (loosely ? same_name(field.key, name) : field.key == name) return field.value;
  }
  for (auto dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.', dot + 1)) {
    const auto outer = find_field(object, name.substr(0, dot), loosely);
    if (outer && outer->is_null()) return outer;
    if (outer && outer->is_object())
      return find_field(outer->get_object().value_unsafe(), name.substr(dot + 1), loosely);
  }
  return std::nullopt;
}

std::optional<element> find_field(simdjson::dom::object object, std::string_view name) {
  const auto exact = find_field(object, name, false);
  return exact ? exact : find_field(object, name, true);
}

void add_names(element value, const std::string& prefix, std::vector<std::string>& names) {
  if (!value.is_object()) return;
  for (const auto field : simdjson::dom::object{value}) {
    if (field.value.is_object()) add_names(field.value, prefix + std::string{field.key} + '.', names);
    else names.push_back(prefix + std::string{field.key});
  }
}

ValueError mismatch(std::string_view expected, element value) {
  return {fmt::format("is not {}: {}", expected, quote(simdjson::minify(value)))};
}

std::string explain(simdjson::error_code error, std::string_view text) {
  if (error == simdjson::UTF8_ERROR) return "it is not valid UTF-8";
  if (error == simdjson::DEPTH_ERROR)
    return fmt::format("it is nested more than {} deep, which is the limit", deepest_json);
  if (error == simdjson::NUMBER_ERROR) return "a number in it is malformed, or too large for a double";
  // Python's json module writes these unless it is told not to.
  for (const std::string_view word : {":NaN", ": NaN", ":Infinity", ": Infinity", ":-Infinity", ": -Infinity"}) {
    if (text.find(word) != std::string_view::npos) return "JSON has no NaN or Infinity. Write null instead";
  }
  return "it is not one whole, valid JSON value: " + quote(trim(text));
}

}  // namespace

struct JsonDecoder::Parts {
  struct Wanted {
    std::string name;
    const FieldInfo* field;
    bool awaited;
  };

  Parts(const TypeInfo& record, const TextFormat& format) : type{record}, values{format} {
    if (parser.allocate(4096, deepest_json + 1) != simdjson::SUCCESS) throw std::bad_alloc{};
    if (record.kind != Kind::record) return;
    for (const auto& field : record.fields) {
      const auto renamed = format.columns.find(std::string{field.name});
      if (field.name == format.whole_row) whole_row = &field;
      else if (renamed == format.columns.end()) wanted.push_back({std::string{field.name}, &field, false});
      else if (!renamed->second.empty()) wanted.push_back({renamed->second, &field, true});
    }
  }

  bool read_field(element object, std::string_view name, const FieldInfo& field, void* record) const {
    if (!object.is_object()) throw mismatch("a JSON object", object);
    const auto value = find_field(object.get_object().value_unsafe(), name);
    if (!value && field.type->kind != Kind::optional) {
      std::vector<std::string> names;
      add_names(object, "", names);
      throw ValueError{
          fmt::format("has no field {}; it has {}", quote(name), names.empty() ? "none" : list_names(names))};
    }
    try {
      if (value) read(*value, *field.type, at(record, field.offset));
    } catch (const ValueError& error) {
      throw ValueError{fmt::format("has a field {} that {}", quote(name), error.cause)};
    }
    return value.has_value();
  }

  void read_items(element value, const TypeInfo& container, void* target) const {
    const TypeInfo& item = *container.element;
    if (container.kind == Kind::map && value.is_object()) {
      for (const auto field : simdjson::dom::object{value}) {
        container.add(target, [&](void* pair) {
          values.parse(field.key, *item.fields[0].type, at(pair, item.fields[0].offset));
          read(field.value, *item.fields[1].type, at(pair, item.fields[1].offset));
        });
      }
      return;
    }
    if (!value.is_array()) throw mismatch("a list", value);
    for (const element inner : simdjson::dom::array(value))
      container.add(target, [&](void* added) { read(inner, item, added); });
  }

  void read_tuple(element value, const TypeInfo& tuple, void* target) const {
    if (!value.is_array() || simdjson::dom::array(value).size() != tuple.fields.size())
      throw mismatch(fmt::format("a list of {}", tuple.fields.size()), value);
    const FieldInfo* part = tuple.fields.data();
    for (const element inner : simdjson::dom::array(value)) {
      read(inner, *part->type, at(target, part->offset));
      ++part;
    }
  }

  void read(element value, const TypeInfo& as, void* target) const {
    switch (as.kind) {
      case Kind::json:
        // Its long integers could not be told from strings any more.
        if (has_long_integers) throw ValueError{"cannot be kept as JSON in a record with an integer beyond 64 bits"};
        static_cast<Json*>(target)->text = simdjson::minify(value);
        return;
      case Kind::list:
      case Kind::map: return read_items(value, as, target);
      case Kind::tuple: return read_tuple(value, as, target);
      case Kind::record:
        for (const auto& field : as.fields) read_field(value, field.name, field, target);
        return;
      case Kind::optional:
        if (value.is_null()) return;
        if (value.is_string() && as.element->kind != Kind::text) break;
        return as.add(target, [&](void* inner) { read(value, *as.element, inner); });
      default: break;
    }
    switch (value.type()) {
      case Type::STRING: return values.parse(value.get_string().value_unsafe(), as, target);
      case Type::INT64: return values.store(Number::of(value.get_int64().value_unsafe()), as, target);
      case Type::DOUBLE: return values.store(Number::of(value.get_double().value_unsafe()), as, target);
      case Type::UINT64:
      case Type::BOOL: return values.parse(simdjson::minify(value), as, target);
      case Type::NULL_VALUE:
        if (as.kind != Kind::text) throw ValueError{"is null"};
        return;
      default: throw mismatch("a single value", value);
    }
  }

  /// Keeps the layout of a text that was just read, if each field in it was found by its exact name.
  void learn(std::string_view text, element root) {
    const auto keys = layout.learn(text);
    places.clear();
    for (const auto& one : wanted) {
      const auto place = static_cast<std::size_t>(std::ranges::find(keys, one.name) - keys.begin());
      const auto kind = (one.field->type->element != nullptr ? one.field->type->element : one.field->type)->kind;
      const bool single = (kind <= Kind::duration || kind == Kind::number) && one.field->type->kind != Kind::list;
      if (place < keys.size() && single) places.emplace_back(place, one.field);
      else if (keys.empty() || find_field(simdjson::dom::object{root}, one.name)) return layout.forget();
    }
  }

  void store(const JsonLayout::Value& value, const TypeInfo& as, void* target) const {
    if (value.kind == JsonLayout::Value::Kind::number) {
      if (!value.number.whole || !values.store_quickly(value.number.integer, as, target))
        values.store(value.number, as, target);
    } else if (value.kind == JsonLayout::Value::Kind::text && as.kind == Kind::text) {
      *static_cast<std::string*>(target) = value.text;
    } else if (value.kind == JsonLayout::Value::Kind::null) {
      if (as.kind != Kind::optional && as.kind != Kind::text) throw ValueError{};
    } else if (as.kind == Kind::optional && as.element->kind == Kind::text) {
      as.add(target, [&](void* inner) { values.parse(value.text, *as.element, inner); });
    } else {
      values.parse(value.text, as, target);
    }
  }

  /// False if the text needs the full parser, which then also words any error.
  bool read_by_layout(std::string_view text, void* record) {
    if (!layout.match(text)) return false;
    try {
      for (const auto& [place, field] : places) store(layout.values()[place], *field->type, at(record, field->offset));
      return true;
    } catch (const ValueError&) {
      return false;
    }
  }

  void read_by_parser(std::string_view text, void* record) {
    constexpr std::uint64_t misses_per_lesson = 16;
    element root;
    last.reset();
    auto failure = parser.parse(text.data(), text.size(), false).get(root);
    has_long_integers = failure == simdjson::NUMBER_ERROR;
    if (has_long_integers) failure = parser.parse(quote_long_integers(text)).get(root);
    if (failure != simdjson::SUCCESS) throw ValueError{"the record cannot be read: " + explain(failure, text)};
    last = root;
    try {
      if (type.kind != Kind::record) return read(root, type, record);
      for (auto& one : wanted) {
        if (read_field(root, one.name, *one.field, record)) one.awaited = false;
      }
    } catch (const ValueError& error) {
      throw ValueError{"the record " + error.cause};
    }
    if (!has_long_integers && ++misses % misses_per_lesson == 0) learn(text, root);
  }

  JsonLayout layout;
  std::vector<std::pair<std::size_t, const FieldInfo*>> places;
  std::uint64_t misses = 0;
  bool has_long_integers = false;
  const TypeInfo& type;
  ValueParser values;
  std::vector<Wanted> wanted;
  const FieldInfo* whole_row = nullptr;
  simdjson::dom::parser parser;
  std::optional<element> last;
};

JsonDecoder::JsonDecoder(const TypeInfo& type, const TextFormat& format)
    : parts_{std::make_unique<Parts>(type, format)} {}
JsonDecoder::~JsonDecoder() = default;

void JsonDecoder::decode(std::string_view padded_text, void* record) {
  auto& parts = *parts_;
  if (!parts.read_by_layout(padded_text, record)) parts.read_by_parser(padded_text, record);
  if (parts.whole_row != nullptr) static_cast<Json*>(at(record, parts.whole_row->offset))->text = trim(padded_text);
}

std::vector<std::string> JsonDecoder::never_seen() const {
  std::vector<std::string> names;
  for (const auto& wanted : parts_->wanted) {
    if (wanted.awaited) names.push_back(wanted.name);
  }
  return names;
}

std::vector<std::string> JsonDecoder::last_names() const {
  std::vector<std::string> names;
  if (parts_->last) add_names(*parts_->last, "", names);
  return names;
}

void read_json(std::string_view text, const TypeInfo& type, void* value) {
  const simdjson::padded_string padded{text};
  try {
    JsonDecoder{type, {}}.decode(padded, value);
  } catch (const ValueError& error) {
    throw Error{error.cause};
  }
}

}  // namespace weir::detail
