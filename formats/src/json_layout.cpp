#include "json_layout.hpp"

#include <simdjson.h>

#include <charconv>
#include <cstring>

#include "decoder.hpp"
#include "text.hpp"
#include "weir/detail/text_words.hpp"

namespace weir::detail {
namespace {

using Value = JsonLayout::Value;

// Words are read eight bytes at a time, past the text's end if need be.
static_assert(text_padding >= sizeof(std::uint64_t));

const char* read_string(const char* at, const char* end, Value& value) {
  const char* const start = ++at;
  std::uint64_t seen = 0;
  for (; at < end; at += sizeof seen) {
    const auto word = word_at(at);
    const auto stops =
        first_below(word ^ in_each_byte('"'), 1) | first_below(word ^ in_each_byte('\\'), 1) | first_below(word, ' ');
    seen |= word;
    if (stops == 0) continue;
    at += std::countr_zero(stops) / 8;
    break;
  }
  if (at >= end || *at != '"') return nullptr;
  value.kind = Value::Kind::text;
  value.text = {start, at};
  return (seen & top_bits) == 0 || simdjson::validate_utf8(value.text) ? at + 1 : nullptr;
}

const char* read_number(const char* at, const char* end, Value& value) {
  constexpr std::ptrdiff_t most_safe_digits = 18;
  const char* const start = at;
  if (*at == '-') ++at;
  const char* const digits = at;
  std::uint64_t whole = 0;
  for (std::size_t count = 8; count == 8 && at < end; at += count) {
    static constexpr std::uint64_t powers[]{1, 10, 100, 1000, 10'000, 100'000, 1'000'000, 10'000'000, 100'000'000};
    const auto word = word_at(at);
    count = std::min<std::size_t>(std::countr_zero(first_non_digit(word)) / 8, end - at);
    if (count > 0) whole = whole * powers[count] + value_of_digits(word, count);
  }
  if (at == digits || at - digits > most_safe_digits || (*digits == '0' && at - digits > 1)) return nullptr;
  value.kind = Value::Kind::number;
  if (at == end || *at != '.') {
    value.number = Number::of(static_cast<std::int64_t>(digits == start ? whole : -whole));
    return at;
  }
  double real = 0;
  const auto [after, error] = std::from_chars(start, end, real);
  value.number = Number::of(real);
  value.text = {start, after};
  return error == std::errc{} && at + 1 < end && is_digit(at[1]) ? after : nullptr;
}

/// Returns where the value ends, or null if it is not a plain one.
const char* read_value(const char* at, const char* end, Value& value) {
  if (at == end) return nullptr;
  if (*at == '"') return read_string(at, end, value);
  if (*at <= '9') return read_number(at, end, value);
  for (const std::string_view word : {"null", "true", "false"}) {
    if (!std::string_view{at, end}.starts_with(word)) continue;
    value = {word == "null" ? Value::Kind::null : Value::Kind::text, word};
    return at + word.size();
  }
  return nullptr;
}

const char* skip_gap(const char* at, const char* end, const std::string& gap) {
  const std::size_t size = gap.size();
  if (static_cast<std::size_t>(end - at) < size) return nullptr;
  if (size < 8 || size > 16) return std::memcmp(at, gap.data(), size) == 0 ? at + size : nullptr;
  const bool same = word_at(at) == word_at(gap.data()) && word_at(at + size - 8) == word_at(gap.data() + size - 8);
  return same ? at + size : nullptr;
}

}  // namespace

std::vector<std::string_view> JsonLayout::learn(std::string_view text) {
  gaps_.clear();
  std::vector<std::string_view> keys;
  const char* const end = text.data() + text.size();
  const char* at = text.data();
  for (const char* quote = std::find(at, end, '"'); quote != end; quote = std::find(at, end, '"')) {
    Value part;
    const char* start = read_string(quote, end, part);
    keys.push_back(part.text);
    if (start != nullptr) start = std::find_if(start, end, [](char c) { return c > ' ' && c != ':'; });
    const char* const after = start != nullptr ? read_value(start, end, part) : nullptr;
    if (after == nullptr || *after == 'e' || *after == 'E') {
      forget();
      return {};
    }
    gaps_.emplace_back(at, start);
    at = after;
  }
  gaps_.emplace_back(at, end);
  values_.resize(keys.size());
  return keys;
}

[[gnu::flatten]] bool JsonLayout::match(std::string_view text) {
  if (gaps_.empty()) return false;
  const char* const end = text.data() + text.size();
  const char* at = text.data();
  for (std::size_t i = 0; i < values_.size(); ++i) {
    at = skip_gap(at, end, gaps_[i]);
    if (at != nullptr) at = read_value(at, end, values_[i]);
    if (at == nullptr) return false;
  }
  return skip_gap(at, end, gaps_.back()) == end;
}

}  // namespace weir::detail
