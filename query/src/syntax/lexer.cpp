#include "lexer.hpp"

#include <fmt/format.h>
#include <simdjson.h>
#include <utf8proc.h>

#include <array>
#include <boost/algorithm/hex.hpp>
#include <charconv>

#include "formats/src/text.hpp"

namespace weir::detail::query {
namespace {

bool is_name_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' || (c & 0x80) != 0;
}

class Lexer {
public:
  explicit Lexer(std::shared_ptr<const ScriptText> script) : script_{std::move(script)}, text_{script_->text} {
    if (text_.starts_with(byte_order_mark)) at_ = byte_order_mark.size();
  }

  Token next() {
    skip_blanks();
    start_ = at_;
    Token token = read();
    token.from = start_;
    token.to = at_;
    return token;
  }

private:
  using Kind = Token::Kind;

  char peek(std::size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  bool looking_at(std::string_view start) const { return text_.substr(at_).starts_with(start); }
  Mistake mistake(std::string_view message) const { return {{script_, start_, start_ + 1}, message}; }

  void skip_blanks() {
    for (;;) {
      start_ = at_;
      if (std::string_view{" \t\r\n\f"}.find(peek()) != npos) {
        ++at_;
      } else if (looking_at("\xc2\xa0")) {
        at_ += 2;
      } else if (looking_at("--") || looking_at("//")) {
        at_ = std::min(text_.find('\n', at_), text_.size());
      } else if (looking_at("/*") && peek(2) != '+') {
        const std::size_t end = text_.find("*/", at_ + 2);
        if (end == npos) throw mistake("this comment is never closed.");
        at_ = end + 2;
      } else {
        return;
      }
    }
  }

  Token read() {
    if (at_ == text_.size()) return {};
    if (peek() == '\'') return {Kind::text, between_quotes()};
    if (peek() == '`') return {Kind::quoted_name, between_quotes()};
    if (peek() == '"') throw mistake("write text in 'single quotes', and a name in `backticks`.");
    if (looking_at("U&'") || looking_at("u&'")) return {Kind::text, unicode_text()};
    if (looking_at("X'") || looking_at("x'")) return {Kind::bytes, hex_bytes()};
    if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) return {Kind::number, number()};
    if (is_name_letter(peek())) {
      while (is_name_letter(peek()) || is_digit(peek())) ++at_;
      return {Kind::word, in_capitals(text_.substr(start_, at_ - start_))};
    }
    return {Kind::symbol, symbol()};
  }

  std::string between_quotes() {
    const char mark = text_[at_++];
    for (std::string value;; value += text_[at_++]) {
      const std::size_t end = text_.find(mark, at_);
      if (end == npos) throw mistake("this quote is never closed.");
      value += text_.substr(at_, end - at_);
      at_ = end + 1;
      if (peek() != mark) return value;
    }
  }

  std::string unicode_text() {
    at_ += 2;
    const std::string written = between_quotes();
    std::string value;
    for (std::size_t i = 0; i < written.size();) {
      if (written[i] != '\\' || written[i + 1] == '\\') {
        value += written[i];
        i += written[i] == '\\' ? 2 : 1;
        continue;
      }
      const bool long_form = written[i + 1] == '+';
      const std::size_t length = long_form ? 6 : 4;
      const std::string_view digits = std::string_view{written}.substr(i + (long_form ? 2 : 1), length);
      std::int32_t code = 0;
      const bool read = std::from_chars(digits.begin(), digits.end(), code, 16).ptr == digits.end();
      if (!read || digits.size() < length || !utf8proc_codepoint_valid(code))
        throw mistake("a backslash in this text needs a character's number, such as \\00e9 or \\+01f600.");
      std::array<std::uint8_t, 4> bytes{};
      value.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(code, bytes.data()));
      i += length + (long_form ? 2 : 1);
    }
    return value;
  }

  std::string hex_bytes() {
    ++at_;
    try {
      return boost::algorithm::unhex(between_quotes());
    } catch (const boost::algorithm::hex_decode_error&) {
      throw mistake("bytes are written as pairs of hexadecimal digits.");
    }
  }

  std::string number() {
    const auto skip_digits = [&] {
      while (is_digit(peek())) ++at_;
    };
    skip_digits();
    if (peek() == '.') ++at_;
    skip_digits();
    const bool signed_exponent = (peek(1) == '-' || peek(1) == '+') && is_digit(peek(2));
    if ((peek() == 'e' || peek() == 'E') && (is_digit(peek(1)) || signed_exponent)) at_ += 2;
    skip_digits();
    return std::string{text_.substr(start_, at_ - start_)};
  }

  std::string symbol() {
    for (const std::string_view several : {"/*+", "*/", "<>", "!=", "<=", ">=", "||", "=>"}) {
      if (!looking_at(several)) continue;
      at_ += several.size();
      return several == "!=" ? "<>" : std::string{several};
    }
    if (std::string_view{"()[]{},.;+-*/%<>=?|^"}.find(peek()) == npos)
      throw mistake(fmt::format("the character {} has no meaning here.", quote(text_.substr(at_, 1))));
    return {text_[at_++]};
  }

  std::shared_ptr<const ScriptText> script_;
  std::string_view text_;
  std::size_t start_ = 0;
  std::size_t at_ = 0;
};

}  // namespace

std::vector<Token> tokenize(const std::shared_ptr<const ScriptText>& script) {
  if (script->text.size() > longest_script)
    throw UsageError{fmt::format("the script is longer than {} MiB, which is the limit.", longest_script >> 20)};
  if (!simdjson::validate_utf8(script->text)) throw UsageError{"the script is not UTF-8 text. Save it as that."};
  Lexer lexer{script};
  std::vector<Token> tokens;
  do tokens.push_back(lexer.next());
  while (tokens.back().kind != Token::Kind::end);
  return tokens;
}

}  // namespace weir::detail::query
