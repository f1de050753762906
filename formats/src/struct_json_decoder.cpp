#include <fmt/format.h>

#include "json_decoder.hpp"
#include "json_layout.hpp"
#include "json_parser.hpp"
#include "struct_formats.hpp"
#include "value_parser.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

using simdjson::dom::element;
using JsonType = simdjson::dom::element_type;

void* field_at(void* value, std::size_t offset) { return static_cast<char*>(value) + offset; }

/// Puts JSON texts into a struct's fields. See JsonDecoder.
///
/// It has two ways, which give the same: by the layout that it has learnt from earlier texts, and else by the parser.
class StructJsonStore {
public:
  StructJsonStore(const RecordType& type, const TextFormat& spelling)
      : type_{*type.info}, append_default_{type.append_default}, values_{spelling} {
    if (type_.kind != Kind::record) return;
    for (const auto& field : type_.fields) {
      const auto renamed = spelling.columns.find(std::string{field.name});
      if (field.name == spelling.whole_row) whole_row_ = &field;
      else if (renamed == spelling.columns.end()) wanted_.push_back({.name = std::string{field.name}, .field = &field});
      else if (!renamed->second.empty()) wanted_.push_back({.name = renamed->second, .field = &field, .awaited = true});
    }
  }

  void append(std::string_view padded_text, Batch& batch) { fill(padded_text, append_default_(batch)); }

  /// `record` is default-constructed.
  void fill(std::string_view padded_text, void* record) {
    if (!read_by_layout(padded_text, record)) read_by_parser(padded_text, record);
    if (whole_row_ != nullptr) static_cast<Json*>(field_at(record, whole_row_->offset))->text = trim(padded_text);
  }

  std::vector<std::string> never_seen() const {
    std::vector<std::string> names;
    for (const auto& one : wanted_) {
      if (one.awaited) names.push_back(one.name);
    }
    return names;
  }

  std::vector<std::string> last_names() const { return parser_.last_names(); }

private:
  struct Wanted {
    std::string name;
    const FieldInfo* field = nullptr;
    /// The format names it, and no text has had it yet.
    bool awaited = false;
  };

  bool read_field(element object, std::string_view name, const FieldInfo& field, void* record) const {
    if (!object.is_object()) throw mismatch("a JSON object", object);
    const auto value = find_field(object.get_object().value_unsafe(), name);
    if (!value && field.type->kind != Kind::optional) throw missing_field(object, name);
    try {
      if (value) read(*value, *field.type, field_at(record, field.offset));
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
          values_.parse(field.key, *item.fields[0].type, field_at(pair, item.fields[0].offset));
          read(field.value, *item.fields[1].type, field_at(pair, item.fields[1].offset));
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
      read(inner, *part->type, field_at(target, part->offset));
      ++part;
    }
  }

  void read(element value, const TypeInfo& as, void* target) const {
    switch (as.kind) {
      case Kind::json:
        // Its long integers could not be told from strings any more.
        if (parser_.has_long_integers())
          throw ValueError{"cannot be kept as JSON in a record with an integer beyond 64 bits"};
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
      case JsonType::STRING: return values_.parse(value.get_string().value_unsafe(), as, target);
      case JsonType::INT64: return values_.store(Number::of(value.get_int64().value_unsafe()), as, target);
      case JsonType::DOUBLE: return values_.store(Number::of(value.get_double().value_unsafe()), as, target);
      case JsonType::UINT64:
      case JsonType::BOOL: return values_.parse(simdjson::minify(value), as, target);
      case JsonType::NULL_VALUE:
        if (as.kind != Kind::text) throw ValueError{"is null"};
        return;
      default: throw mismatch("a single value", value);
    }
  }

  /// Keeps the layout of a text that was just read, if each field in it was found by its exact name.
  void learn(std::string_view text, element root) {
    const auto keys = layout_.learn(text);
    places_.clear();
    for (const auto& one : wanted_) {
      const auto place = static_cast<std::size_t>(std::ranges::find(keys, one.name) - keys.begin());
      const auto kind = (one.field->type->element != nullptr ? one.field->type->element : one.field->type)->kind;
      const bool single = (kind <= Kind::duration || kind == Kind::number) && one.field->type->kind != Kind::list;
      if (place < keys.size() && single) places_.emplace_back(place, one.field);
      else if (keys.empty() || find_field(simdjson::dom::object{root}, one.name)) return layout_.forget();
    }
  }

  void store(const JsonLayout::Value& value, const TypeInfo& as, void* target) const {
    if (value.kind == JsonLayout::Value::Kind::number) {
      if (!value.number.whole || !values_.store_quickly(value.number.integer, as, target))
        values_.store(value.number, as, target);
    } else if (value.kind == JsonLayout::Value::Kind::text && as.kind == Kind::text) {
      *static_cast<std::string*>(target) = value.text;
    } else if (value.kind == JsonLayout::Value::Kind::null) {
      if (as.kind != Kind::optional && as.kind != Kind::text) throw ValueError{};
    } else if (as.kind == Kind::optional && as.element->kind == Kind::text) {
      as.add(target, [&](void* inner) { values_.parse(value.text, *as.element, inner); });
    } else {
      values_.parse(value.text, as, target);
    }
  }

  /// False if the text needs the full parser, which then also words any error.
  bool read_by_layout(std::string_view text, void* record) {
    if (!layout_.match(text)) return false;
    try {
      for (const auto& [place, field] : places_)
        store(layout_.values()[place], *field->type, field_at(record, field->offset));
      return true;
    } catch (const ValueError&) {
      return false;
    }
  }

  void read_by_parser(std::string_view text, void* record) {
    constexpr std::uint64_t misses_per_lesson = 16;
    const element root = parser_.parse(text);
    try {
      if (type_.kind != Kind::record) return read(root, type_, record);
      for (auto& one : wanted_) {
        if (read_field(root, one.name, *one.field, record)) one.awaited = false;
      }
    } catch (const ValueError& error) {
      throw ValueError{"the record " + error.cause};
    }
    if (parser_.has_long_integers()) return;
    ++misses_;
    if (misses_ % misses_per_lesson == 0) learn(text, root);
  }

  const TypeInfo& type_;
  void* (*append_default_)(Batch& batch);
  ValueParser values_;
  std::vector<Wanted> wanted_;
  const FieldInfo* whole_row_ = nullptr;
  JsonParser parser_;
  JsonLayout layout_;
  /// Which of the layout's values each field takes.
  std::vector<std::pair<std::size_t, const FieldInfo*>> places_;
  /// How many texts did not match the layout.
  std::uint64_t misses_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> make_struct_json_decoder(const RecordType& type, const TextFormat& spelling, char newline) {
  return std::make_unique<JsonDecoder<StructJsonStore>>(type, spelling, newline);
}

void read_json(std::string_view text, const TypeInfo& type, void* value) {
  const simdjson::padded_string padded{text};
  try {
    StructJsonStore{{.info = &type}, {}}.fill(padded, value);
  } catch (const ValueError& error) {
    throw Error{error.cause};
  }
}

}  // namespace weir::detail
