#include <fmt/format.h>

#include "format.hpp"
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

bool has_fractions(element value) {
  if (value.is_array()) {
    for (const element item : simdjson::dom::array(value)) {
      if (has_fractions(item)) return true;
    }
  } else if (value.is_object()) {
    for (const auto field : simdjson::dom::object{value}) {
      if (has_fractions(field.value)) return true;
    }
  }
  return value.type() == JsonType::DOUBLE;
}

/// Puts JSON texts into a struct's fields. See JsonDecoder.
///
/// It has two ways, which give the same: by the layout that it has learnt from earlier texts, and else by the parser.
class StructJsonStore {
public:
  StructJsonStore(const RecordType& type, const TextFormat& spelling)
      : type_{*type.info},
        append_default_{type.append_default},
        values_{spelling},
        null_is_empty_string_{spelling.null_is_empty_string} {
    if (type_.kind != Kind::record) return;
    for (const auto& field : type_.fields) {
      const auto renamed = spelling.columns.find(std::string{field.name});
      if (field.name == spelling.whole_row) whole_row_ = &field;
      else if (renamed == spelling.columns.end()) wanted_.push_back({.name = std::string{field.name}, .field = &field});
      else if (!renamed->second.empty()) wanted_.push_back({.name = renamed->second, .field = &field, .awaited = true});
    }
  }

  void append(std::string_view padded_text, Batch& batch) {
    try {
      fill(padded_text, append_default_(batch));
    } catch (const DigitsLost&) {
      // Other texts will be like this one.
      keep_all_digits();
      batch.truncate(batch.size() - 1);
      fill(padded_text, append_default_(batch));
    }
  }

  void keep_all_digits() { all_digits_ = true; }
  void ask_about_names(const Decoder::HasExactName& has_exact_name) { has_exact_name_ = has_exact_name; }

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
    bool occurs_exactly = false;
    bool asked_about = false;
  };

  /// The parser made a double of a number whose digits are needed.
  struct DigitsLost {};

  /// A name that occurs exactly is never matched in another letter case, since that is then another field.
  std::optional<element> find_wanted(simdjson::dom::object object, Wanted& wanted) const {
    if (const auto exact = find_exact_field(object, wanted.name)) {
      wanted.occurs_exactly = true;
      return exact;
    }
    const auto in_other_case = wanted.occurs_exactly ? std::nullopt : find_field(object, wanted.name);
    if (in_other_case && has_exact_name_ && !wanted.asked_about) {
      wanted.asked_about = true;
      wanted.occurs_exactly = has_exact_name_(wanted.name);
    }
    return wanted.occurs_exactly ? std::nullopt : in_other_case;
  }

  /// The values of the fields that a name like "Date,Time" stands for, with spaces between them.
  static std::optional<std::string> find_joined(simdjson::dom::object object, std::string_view name) {
    std::optional<std::string> text;
    for (const auto& part : joined_names(name)) {
      const auto value = find_field(object, part);
      if (!value) return std::nullopt;
      const auto piece =
          value->is_string() ? std::string{value->get_string().value_unsafe()} : simdjson::minify(*value);
      text = text ? *text + ' ' + piece : piece;
    }
    return text;
  }

  static simdjson::dom::object as_object(element value) {
    if (!value.is_object()) throw mismatch("a JSON object", value);
    return value.get_object().value_unsafe();
  }

  /// Returns whether `object` has the field. `value` is what it has under that name.
  bool read_field(element object, std::string_view name, std::optional<element> value, const FieldInfo& field,
                  void* record) const {
    const auto joined = !value && is_time(*field.type) ? find_joined(as_object(object), name) : std::nullopt;
    if (!value && !joined && field.type->kind != Kind::optional) throw missing_field(object, name);
    try {
      if (value) read(*value, *field.type, field_at(record, field.offset));
      else if (joined) values_.parse(*joined, *field.type, field_at(record, field.offset));
    } catch (const ValueError& error) {
      throw ValueError{fmt::format("has a field {} that {}", quote(name), error.cause)};
    }
    return value || joined;
  }

  void read_items(element value, const TypeInfo& container, void* target) const {
    const TypeInfo& item = *container.element;
    if (container.kind == Kind::map && value.is_object()) {
      for (const auto field : simdjson::dom::object{value}) {
        container.add(target, [&](void* pair) {
          parser_.check_characters(field.key);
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

  bool is_marked_number(element value) const {
    return parser_.rewrote_text() && value.is_string() && value.get_string().value_unsafe().starts_with(number_mark);
  }

  void read(element value, const TypeInfo& as, void* target) const {
    switch (as.kind) {
      case Kind::json:
        if (!parser_.rewrote_text() && has_fractions(value)) throw DigitsLost{};
        static_cast<Json*>(target)->text = unmark_numbers(simdjson::minify(value));
        parser_.check_characters(static_cast<Json*>(target)->text);
        return;
      case Kind::list:
      case Kind::map: return read_items(value, as, target);
      case Kind::tuple: return read_tuple(value, as, target);
      case Kind::record:
        for (const auto& field : as.fields)
          read_field(value, field.name, find_field(as_object(value), field.name), field, target);
        return;
      case Kind::optional:
        if (value.is_null()) return;
        // The value parser knows the other spellings of null.
        if (value.is_string() && !is_marked_number(value) && as.element->kind != Kind::text) break;
        if ((value.is_number() || is_marked_number(value)) && as.element->kind != Kind::json) break;
        return as.add(target, [&](void* inner) { read(value, *as.element, inner); });
      default: break;
    }
    switch (value.type()) {
      case JsonType::STRING: {
        const std::string_view text = value.get_string().value_unsafe();
        if (is_marked_number(value)) return values_.store_digits(text.substr(number_mark.size()), as, target);
        parser_.check_characters(text);
        return values_.parse(text, as, target);
      }
      case JsonType::INT64: return values_.store(Number::of(value.get_int64().value_unsafe()), as, target);
      case JsonType::DOUBLE:
        if (needs_digits(as)) throw DigitsLost{};
        return values_.store(Number::of(value.get_double().value_unsafe()), as, target);
      case JsonType::UINT64:
      case JsonType::BOOL: return values_.parse(simdjson::minify(value), as, target);
      case JsonType::NULL_VALUE:
        if (as.kind != Kind::text || !null_is_empty_string_) throw ValueError{"is null"};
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
      const bool single = (kind <= Kind::duration || kind == Kind::number || holds_decimals(*one.field->type)) &&
                          one.field->type->kind != Kind::list;
      if (place < keys.size() && single) places_.emplace_back(place, one.field);
      else if (keys.empty() || !joined_names(one.name).empty() || find_field(simdjson::dom::object{root}, one.name))
        return layout_.forget();
    }
  }

  void store(const JsonLayout::Value& value, const TypeInfo& as, void* target) const {
    if (value.kind == JsonLayout::Value::Kind::number) {
      if (!value.number.whole && needs_digits(as)) values_.store_digits(value.text, as, target);
      else if (!value.number.whole || !values_.store_quickly(value.number.integer, as, target))
        values_.store(value.number, as, target);
    } else if (value.kind == JsonLayout::Value::Kind::text && as.kind == Kind::text) {
      *static_cast<std::string*>(target) = value.text;
    } else if (value.kind == JsonLayout::Value::Kind::null) {
      const bool takes_null = as.kind == Kind::optional || (as.kind == Kind::text && null_is_empty_string_);
      if (!takes_null) throw ValueError{};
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
    const element root = parser_.parse_marked(text, all_digits_);
    try {
      if (type_.kind != Kind::record) return read(root, type_, record);
      for (auto& one : wanted_) {
        if (read_field(root, one.name, find_wanted(as_object(root), one), *one.field, record)) one.awaited = false;
      }
    } catch (const ValueError& error) {
      throw ValueError{"the record " + error.cause};
    }
    ++misses_;
    if (misses_ % misses_per_lesson == 0) learn(text, root);
  }

  const TypeInfo& type_;
  void* (*append_default_)(Batch& batch);
  ValueParser values_;
  bool null_is_empty_string_;
  bool all_digits_ = false;
  Decoder::HasExactName has_exact_name_;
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

bool json_lines_have_field(std::string_view lines, const std::string& name) {
  const std::string ending = name.substr(name.rfind('.') + 1) + '"';
  JsonParser parser;
  for (auto at = lines.find(ending); at != npos; at = lines.find(ending, lines.find('\n', at))) {
    const auto start = lines.rfind('\n', at) + 1;
    const simdjson::padded_string line{lines.substr(start, lines.find('\n', at) - start)};
    try {
      const element root = parser.parse(line);
      if (root.is_object() && find_exact_field(simdjson::dom::object{root}, name)) return true;
    } catch (const ValueError&) {
      // It is reported when its turn comes.
    }
  }
  return false;
}

void read_json(std::string_view text, const TypeInfo& type, void* value) {
  const simdjson::padded_string padded{text};
  try {
    StructJsonStore store{{.info = &type}, {}};
    store.keep_all_digits();
    store.fill(padded, value);
  } catch (const ValueError& error) {
    throw Error{error.cause};
  }
}

}  // namespace weir::detail
