#include "json_scanner.hpp"

#include <fmt/format.h>

#include <charconv>

#include "formats/src/json_parser.hpp"
#include "formats/src/text.hpp"
#include "query/src/types/unicode.hpp"
#include "weir/error.hpp"

namespace weir::detail::query {

void JsonScanner::fail() const {
  if (at_ >= end_) throw NotJson{{"the JSON ends too early"}};
  throw NotJson{{fmt::format("this is no JSON, from byte {} on: {}", at_ - start_ + 1, quote({at_, end_}))}};
}

std::int32_t JsonScanner::code_unit() {
  std::uint16_t unit = 0;
  if (end_ - at_ < 4 || std::from_chars(at_, at_ + 4, unit, 16).ptr != at_ + 4) fail();
  at_ += 4;
  return unit;
}

std::string_view JsonScanner::unescape(const char* first, std::string& room) {
  constexpr std::string_view letters = "\"\\/bfnrt";
  constexpr std::string_view meanings = "\"\\/\b\f\n\r\t";
  room.assign(first, at_);
  while (*at_++ == '\\') {
    if (accept_exactly("u")) {
      std::int32_t code = code_unit();
      const bool low_half_follows = end_ - at_ >= 4 && std::string_view{"cdefCDEF"}.find(at_[3]) != npos;
      if (code >> 10 == 0xd800 >> 10 && low_half_follows && (at_[2] | 0x20) == 'd' && accept_exactly("\\u"))
        code = 0x10000 + ((code & 0x3ff) << 10 | (code_unit() & 0x3ff));
      // Java writes half of a surrogate pair as a question mark.
      append_code_point(room, code >> 11 == 0xd800 >> 11 ? '?' : code);
    } else {
      if (at_ == end_ || letters.find(*at_) == npos) fail();
      room += meanings[letters.find(*at_++)];
    }
    first = at_;
    find_quote_or_escape();
    room.append(first, at_);
  }
  return room;
}

void JsonScanner::skip_digits() {
  if (at_ == end_ || !is_digit(*at_)) fail();
  while (at_ < end_ && is_digit(*at_)) ++at_;
}

std::string_view JsonScanner::bare_value() {
  const char first = peek();
  const char* const start = at_;
  if (first > '9') {
    if (!accept_exactly("null") && !accept_exactly("true") && !accept_exactly("false")) fail();
    return {start, at_};
  }
  if (first == '-') ++at_;
  if (!accept_exactly("0")) skip_digits();
  if (accept_exactly(".")) skip_digits();
  if (at_ < end_ && (*at_ | 0x20) == 'e') {
    ++at_;
    if (!accept_exactly("-")) accept_exactly("+");
    skip_digits();
  }
  return {start, at_};
}

std::string_view JsonScanner::skip(std::size_t depth) {
  if (depth > deepest_json)
    throw NotJson{{fmt::format("the JSON is nested more than {} deep, which is the limit", deepest_json)}};
  const char first = peek();
  const char* const start = at_;
  std::string room;
  if (first == '"') {
    string(room);
  } else if (first == '[') {
    for_each('[', ']', [&] { skip(depth + 1); });
  } else if (first == '{') {
    for_each('{', '}', [&] {
      name(room);
      skip(depth + 1);
    });
  } else {
    bare_value();
  }
  return {start, at_};
}

}  // namespace weir::detail::query
