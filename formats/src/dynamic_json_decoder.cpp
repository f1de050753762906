#include <fmt/format.h>

#include <charconv>

#include "dynamic_formats.hpp"
#include "dynamic_text.hpp"
#include "json_decoder.hpp"
#include "json_layout.hpp"
#include "json_parser.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

/// Puts JSON texts into DynamicRows. See JsonDecoder.
///
/// It has two ways, which give the same: by the layout that it has learnt from earlier texts, and else by the parser.
class DynamicJsonStore {
public:
  DynamicJsonStore(const RecordType& type, const TextFormat& spelling)
      : reading_{type.reading}, spelling_{spelling}, values_{spelling}, in_json_{with_decimal_point(spelling)} {}

  void append(std::string_view padded_text, Batch& batch) {
    DynamicRow& row = static_cast<BatchOf<DynamicRow>&>(batch).push_default();
    if (!read_by_layout(padded_text, row)) read_by_parser(padded_text, row = {});
    if (!reading_->key.empty()) make_key(row.key);
  }

  static std::vector<std::string> never_seen() { return {}; }
  std::vector<std::string> last_names() const { return parser_.last_names(); }

private:
  using Element = simdjson::dom::element;
  using Simple = JsonLayout::Value;

  /// One of the layout's values.
  struct Place {
    Dynamic name;
    std::optional<DynamicType> type_of_text;
    std::optional<DynamicType> type_of_number;
  };

  static TextFormat with_decimal_point(TextFormat spelling) {
    spelling.decimal_mark = DecimalMark::point;
    return spelling;
  }

  bool read_by_layout(std::string_view text, DynamicRow& row) {
    if (!layout_.match(text)) return false;
    try {
      if (time_place_) row.time = time_of(layout_.values()[*time_place_]);
      if (key_place_) add_from_layout(row.key, *key_place_);
      if (value_place_) add_from_layout(row.value, *value_place_);
      if (!reading_->whole_record) return true;
      record_.bytes.clear();
      const std::size_t opened = record_.open(DynamicType::map);
      for (std::size_t place = 0; place < places_.size(); ++place) {
        record_.bytes += places_[place].name.bytes;
        add_from_layout(record_, place);
      }
      record_.close(opened);
      row.record = record_;
      return true;
    } catch (const ValueError&) {
      // The parser's way words the error.
      return false;
    }
  }

  Millis time_of(const Simple& value) const {
    if (value.kind == Simple::Kind::null) throw ValueError{};
    if (value.kind == Simple::Kind::text) return values_.parse_time(value.text);
    return values_.time_of(value.number);
  }

  void add_from_layout(Dynamic& out, std::size_t place) const {
    const Simple& value = layout_.values()[place];
    if (value.kind == Simple::Kind::null) {
      out.add_none();
    } else if (value.kind == Simple::Kind::text) {
      // The layout gives true and false as text too, but no quote follows those.
      const bool quoted = *(value.text.data() + value.text.size()) == '"';
      if (const auto type = places_[place].type_of_text) add_parsed(out, value.text, *type, values_, spelling_);
      else if (quoted) out.add_text(value.text);
      else out.add_boolean(value.text == "true");
    } else if (const auto type = places_[place].type_of_number) {
      add_parsed(out, value.number.whole ? std::to_string(value.number.integer) : std::string{value.text}, *type,
                 in_json_, spelling_);
    } else if (value.number.whole) {
      out.add_integer(value.number.integer);
    } else {
      out.add_real(value.number.real);
    }
  }

  /// Keeps the layout of a text that was just read, if it has each named field once and by its exact name.
  void learn(std::string_view text) {
    const auto keys = layout_.learn(text);
    bool has_all = std::ranges::all_of(reading_->types,
                                       [&](const auto& type) { return std::ranges::count(keys, type.first) == 1; });
    const auto place_of = [&](const std::string& name) -> std::optional<std::size_t> {
      if (name.empty()) return std::nullopt;
      has_all = has_all && std::ranges::count(keys, name) == 1;
      return std::ranges::find(keys, name) - keys.begin();
    };
    time_place_ = place_of(reading_->time);
    key_place_ = place_of(reading_->key);
    value_place_ = place_of(reading_->value);
    if (!has_all) return layout_.forget();
    places_.clear();
    for (const std::string_view key : keys) {
      places_.push_back({{}, reading_->type_of(key, /*is_number=*/false), reading_->type_of(key, /*is_number=*/true)});
      places_.back().name.add_text(key);
    }
  }

  void read_by_parser(std::string_view text, DynamicRow& row) {
    constexpr std::uint64_t misses_per_lesson = 16;
    const Element root = parser_.parse_marked(text, /*all_digits=*/!reading_->types.empty());
    try {
      record_.bytes.clear();
      if (root.is_object()) add_record(root);
      else add_element(root);
      if (!reading_->time.empty()) row.time = time_in(record_.view());
      if (!reading_->key.empty()) row.key.add(field_of(record_.view(), reading_->key));
      if (!reading_->value.empty()) row.value.add(field_of(record_.view(), reading_->value));
      if (reading_->whole_record) row.record = record_;
    } catch (const ValueError& error) {
      throw ValueError{"the record " + error.cause};
    }
    if (++misses_ % misses_per_lesson == 0) learn(text);
  }

  Millis time_in(DynamicView record) const {
    const std::string& name = reading_->time;
    const bool joined = !find_field(record, name) && !joined_names(name).empty();
    std::string text;
    for (const std::string& part : joined ? joined_names(name) : std::vector{name}) {
      const DynamicView value = field_of(record, part);
      if (const auto time = millis_of(value); time && !joined) return *time;
      if (value.is_none()) throw ValueError{fmt::format("has a field {} that is null", quote(part))};
      if (!text.empty()) text += ' ';
      write_text(text, value);
    }
    return in_field(name, [&] { return in_json_.parse_time(text); });
  }

  template <class Read>
  static std::invoke_result_t<Read> in_field(std::string_view name, Read read) {
    try {
      return read();
    } catch (const ValueError& error) {
      throw ValueError{fmt::format("has a field {} that {}", quote(name), error.cause)};
    }
  }

  void add_record(Element root) {
    const simdjson::dom::object object{root};
    const std::size_t opened = record_.open(DynamicType::map);
    for (const auto field : object) {
      record_.add_text(field.key);
      in_field(field.key, [&] { add_field(field.key, field.value); });
    }
    for (const auto& [name, type] : reading_->types) {
      if (object[name].error() == simdjson::SUCCESS) continue;
      record_.add_text(name);
      record_.add_none();
    }
    record_.close(opened);
  }

  /// The digits of a number that the parser would have refused or rounded.
  std::optional<std::string_view> marked_number(Element value) const {
    if (!parser_.rewrote_text() || !value.is_string()) return std::nullopt;
    const std::string_view text = value.get_string().value_unsafe();
    return text.starts_with(number_mark) ? std::optional{text.substr(number_mark.size())} : std::nullopt;
  }

  void add_field(std::string_view name, Element value) {
    const auto digits = marked_number(value);
    const auto type = reading_->type_of(name, value.is_number() || digits);
    if (!type || value.is_null()) add_element(value);
    else if (digits) add_parsed(record_, *digits, *type, in_json_, spelling_);
    else if (value.is_string()) add_parsed(record_, value.get_string().value_unsafe(), *type, values_, spelling_);
    else add_parsed(record_, unmark_numbers(simdjson::minify(value)), *type, in_json_, spelling_);
  }

  void add_digits(std::string_view digits) {
    if (digits.find_first_not_of("-0123456789") == npos) return record_.add_whole_number(digits);
    double real = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), real).ec != std::errc{})
      throw ValueError{"is a number that no float holds: " + quote(digits)};
    record_.add_real(real);
  }

  void add_element(Element value) {
    using simdjson::dom::element_type;
    if (const auto digits = marked_number(value)) return add_digits(*digits);
    switch (value.type()) {
      case element_type::NULL_VALUE: return record_.add_none();
      case element_type::BOOL: return record_.add_boolean(value.get_bool().value_unsafe());
      case element_type::INT64: return record_.add_integer(value.get_int64().value_unsafe());
      case element_type::UINT64: return record_.add_whole_number(simdjson::minify(value));
      case element_type::DOUBLE: return record_.add_real(value.get_double().value_unsafe());
      case element_type::STRING:
        parser_.check_characters(value.get_string().value_unsafe());
        return record_.add_text(value.get_string().value_unsafe());
      case element_type::ARRAY: {
        const std::size_t opened = record_.open(DynamicType::list);
        for (const Element item : simdjson::dom::array(value)) add_element(item);
        return record_.close(opened);
      }
      case element_type::OBJECT: {
        const std::size_t opened = record_.open(DynamicType::map);
        for (const auto field : simdjson::dom::object{value}) {
          record_.add_text(field.key);
          add_element(field.value);
        }
        return record_.close(opened);
      }
    }
  }

  std::shared_ptr<const DynamicReading> reading_;
  TextFormat spelling_;
  ValueParser values_;
  /// For JSON's own numbers, which have a point however the strings spell theirs.
  ValueParser in_json_;
  JsonParser parser_;
  /// Where a record is built, so that its own memory is allocated once.
  Dynamic record_;

  JsonLayout layout_;
  std::vector<Place> places_;
  std::optional<std::size_t> time_place_, key_place_, value_place_;
  /// How many texts did not match the layout.
  std::uint64_t misses_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> make_dynamic_json_decoder(const RecordType& type, const TextFormat& spelling, char newline) {
  return std::make_unique<JsonDecoder<DynamicJsonStore>>(type, spelling, newline);
}

}  // namespace weir::detail
