#pragma once

#include <string>
#include <string_view>

#include "formats/src/value_error.hpp"
#include "weir/detail/text_words.hpp"

namespace weir::detail::query {

/// The text is no JSON, as against JSON with a value of the wrong type.
struct NotJson : ValueError {};

/// Goes through a JSON text once, a value at a time, and checks what it skips too. Numbers stay text, since Flink reads
/// a decimal by its digits, which a parser that builds a tree does not keep.
///
/// The text is followed by `text_padding` bytes. Throws NotJson.
class JsonScanner {
public:
  explicit JsonScanner(std::string_view text)
      : start_{text.data()}, at_{text.data()}, end_{text.data() + text.size()} {}

  /// The next character that is no blank, or zero at the end.
  char peek() {
    while (at_ < end_ && *at_ <= ' ' && is_blank(*at_)) ++at_;
    return at_ < end_ ? *at_ : '\0';
  }
  const char* position() const { return at_; }
  bool at_end() { return peek() == '\0' && at_ == end_; }

  bool accept(char sign) {
    if (peek() != sign) return false;
    ++at_;
    return true;
  }
  void expect(char sign) {
    if (!accept(sign)) fail();
  }
  /// Takes just these bytes, if they come next.
  bool accept_exactly(std::string_view bytes) {
    if (static_cast<std::size_t>(end_ - at_) < bytes.size() || std::memcmp(at_, bytes.data(), bytes.size()) != 0)
      return false;
    at_ += bytes.size();
    return true;
  }

  /// Calls `read_one` for each item or member between the brackets.
  template <class ReadOne>
  void for_each(char opening, char closing, const ReadOne& read_one) {
    expect(opening);
    if (accept(closing)) return;
    do read_one();
    while (accept(','));
    expect(closing);
  }

  /// A member's name, and the colon after it.
  std::string_view name(std::string& room) {
    const std::string_view text = string(room);
    expect(':');
    return text;
  }

  /// A string's content. It is in `room` if it has escapes.
  std::string_view string(std::string& room) {
    expect('"');
    const char* const first = at_;
    find_quote_or_escape();
    if (*at_ == '\\') return unescape(first, room);
    return {first, at_++};
  }

  /// A number, true, false or null, as it is spelled.
  std::string_view bare_value();
  /// Any value, as it is spelled.
  std::string_view skip(std::size_t depth = 0);

  [[noreturn]] void fail() const;

private:
  static bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; }

  void find_quote_or_escape() {
    for (; at_ < end_; at_ += sizeof(std::uint64_t)) {
      const auto word = word_at(at_);
      const auto stops = first_below(word ^ in_each_byte('"'), 1) | first_below(word ^ in_each_byte('\\'), 1);
      if (stops == 0) continue;
      at_ += std::countr_zero(stops) / 8;
      break;
    }
    if (at_ >= end_) fail();
  }
  std::string_view unescape(const char* first, std::string& room);
  std::int32_t code_unit();
  void skip_digits();

  const char* start_;
  const char* at_;
  const char* end_;
};

}  // namespace weir::detail::query
