#include "type_guess.hpp"

#include <charconv>

#include "formats/src/csv_splitter.hpp"
#include "formats/src/text.hpp"

namespace weir::detail::query {

void TypeGuess::become(Sort sort) {
  if (sort_ == Sort::unknown || sort_ == sort) sort_ = sort;
  else sort_ = std::minmax(sort_, sort) == std::minmax(Sort::date, Sort::timestamp) ? Sort::timestamp : Sort::text;
}

void TypeGuess::give_up(const ValueError& error) {
  if (error.cause.find("--") != npos) doubt_ = error.cause;
  sort_ = Sort::text;
}

void TypeGuess::see_number(std::string_view plain) {
  std::int64_t whole = 0;
  const bool too_large = std::from_chars(plain.begin(), plain.end(), whole).ec == std::errc::result_out_of_range;
  if (plain.starts_with('-') || plain.starts_with('+')) plain.remove_prefix(1);
  // A code such as 007 would lose its zeros.
  become(plain.size() > 1 && plain[0] == '0' && is_digit(plain[1]) ? Sort::text : Sort::number);
  const std::size_t point = std::min(plain.find('.'), plain.size());
  const std::size_t decimals = plain.size() - std::min(point + 1, plain.size());
  fixed_scale_ =
      fixed_scale_ && decimals_.value_or(decimals) == decimals && plain.find_first_not_of("0123456789.") == npos;
  decimals_ = decimals;
  whole_digits_ = std::max(whole_digits_, point);
  beyond_64_bits_ = beyond_64_bits_ || too_large;
}

void TypeGuess::see_time(std::string_view text, const ValueParser& parser) {
  if (text.find_first_not_of("0123456789.+-", 0) == npos && text.find('-', 1) == npos &&
      std::ranges::count(text, '.') < 2)
    return become(Sort::text);
  const auto time = parser.parse_precise_time(text);
  become(text.find(':') == npos && time.millis % 86'400'000 == 0 ? Sort::date : Sort::timestamp);
  if (time.nanos != 0) time_precision_ = std::max(time_precision_, time.nanos % 1000 == 0 ? 6 : 9);
}

void TypeGuess::see_cell(std::string_view text, const ValueParser& parser) {
  if (sort_ == Sort::text || spells_null(text)) return;
  if (same_name(text, "true") || same_name(text, "false")) return become(Sort::boolean);
  // A telephone number would lose its plus sign.
  if (text.size() > 8 && text[0] == '+' && std::ranges::all_of(text.substr(1), is_digit)) return become(Sort::text);
  try {
    if (sort_ == Sort::date || sort_ == Sort::timestamp) return see_time(text, parser);
    see_number(std::ranges::all_of(text, is_digit) ? std::string{text} : parser.plain_spelling(text));
  } catch (const ValueError& no_number) {
    if (sort_ != Sort::unknown) return give_up(no_number);
    try {
      see_time(text, parser);
    } catch (const ValueError& no_time) {
      const bool is_word =
          std::ranges::any_of(text, [](unsigned char c) { return c > ':'; }) || std::ranges::none_of(text, is_digit);
      give_up(is_word ? ValueError{} : no_number.cause.find("--") != npos ? no_number : no_time);
    }
  }
}

void TypeGuess::see_json(JsonScanner& json, const ValueParser& parser, std::size_t depth) {
  constexpr std::size_t deepest = 16;
  const char first = json.peek();
  std::string room;
  if (first == '{' || first == '[') become(depth == deepest ? Sort::text : first == '{' ? Sort::object : Sort::list);
  if (sort_ == Sort::text) {
    json.skip();
  } else if (first == '{') {
    json.for_each('{', '}', [&] {
      const auto [place, added] = places_.emplace(json.name(room), parts_.size());
      if (added) {
        names_.push_back(place->first);
        parts_.emplace_back();
      }
      parts_[place->second].see_json(json, parser, depth + 1);
    });
    // An object whose names are data is no ROW.
    if (parts_.size() > (depth == 0 ? most_columns : 256)) sort_ = Sort::text;
  } else if (first == '[') {
    parts_.resize(1);
    json.for_each('[', ']', [&] { parts_[0].see_json(json, parser, depth + 1); });
  } else if (first == '"') {
    const std::string_view text = json.string(room);
    try {
      if (!text.empty()) see_time(text, parser);
    } catch (const ValueError&) {
      sort_ = Sort::text;
    }
  } else if (const std::string_view word = json.bare_value(); word != "null") {
    if (first > '9') become(Sort::boolean);
    else see_number(word);
  }
}

std::vector<Field> TypeGuess::fields() const {
  std::vector<Field> all;
  for (std::size_t i = 0; sort_ == Sort::object && i < parts_.size(); ++i) {
    if (!names_[i].empty()) all.push_back({names_[i], parts_[i].type()});
  }
  return all;
}

DataType TypeGuess::type() const {
  switch (sort_) {
    case Sort::boolean: return DataType::boolean();
    case Sort::date: return DataType::date();
    case Sort::timestamp: return DataType::timestamp(time_precision_);
    case Sort::list: return DataType::array(parts_[0].type());
    case Sort::object: return fields().empty() ? DataType::string() : DataType::row(fields());
    case Sort::number: break;
    default: return DataType::string();
  }
  const std::size_t digits = whole_digits_ + *decimals_;
  if (!fixed_scale_ || digits > DataType::most_decimal_digits) return DataType::float64();
  if (decimals_ == 0U && !beyond_64_bits_) return DataType::bigint();
  // With room for larger values than it has seen.
  return DataType::decimal(static_cast<int>(std::clamp<std::size_t>(digits + 6, 18, DataType::most_decimal_digits)),
                           static_cast<int>(*decimals_));
}

}  // namespace weir::detail::query
