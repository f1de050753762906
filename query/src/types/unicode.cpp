#include "unicode.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <boost/beast/core/detail/base64.hpp>

#include "formats/src/value_error.hpp"
#include "weir/detail/text_words.hpp"
#include "weir/error.hpp"

namespace weir::detail::query {
namespace {

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

std::string change_case(std::string_view text, bool upper) {
  constexpr std::int32_t sharp_s = 0xDF;
  const auto is_ascii = [](char byte) { return (byte & 0x80) == 0; };
  const auto in_ascii = [first = upper ? 'a' : 'A'](char byte) {
    return static_cast<char>(byte ^ (static_cast<unsigned char>(byte - first) < 26 ? 0x20 : 0));
  };
  std::string changed{text.begin(), std::ranges::find_if_not(text, is_ascii)};
  std::ranges::transform(changed, changed.begin(), in_ascii);
  text.remove_prefix(changed.size());
  while (!text.empty()) {
    const char first = text[0];
    std::int32_t code = 0;
    const auto length =
        is_ascii(first) ? 0
                        : utf8proc_iterate(reinterpret_cast<const std::uint8_t*>(text.data()), std::ssize(text), &code);
    if (length <= 0) changed += in_ascii(first);
    else if (upper && code == sharp_s) changed += "SS";
    else append_code_point(changed, upper ? utf8proc_toupper(code) : utf8proc_tolower(code));
    text.remove_prefix(static_cast<std::size_t>(std::max<std::ptrdiff_t>(length, 1)));
  }
  return changed;
}

}  // namespace

std::int64_t count_characters(std::string_view text) {
  std::int64_t count = 0;
  for (; text.size() >= 8 && (word_at(text.data()) & top_bits) == 0; text.remove_prefix(8)) count += 8;
  return count + std::ranges::count_if(text, starts_character);
}

std::size_t character_offset(std::string_view text, std::int64_t index) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (starts_character(text[at]) && index-- <= 0) return at;
  }
  return text.size();
}

std::vector<std::string_view> characters_of(std::string_view text) {
  std::vector<std::string_view> characters;
  for (; !text.empty(); text.remove_prefix(characters.back().size())) characters.push_back(first_characters(text, 1));
  return characters;
}

std::size_t width_on_screen(std::string_view text) {
  std::size_t width = 0;
  for (const std::string_view character : characters_of(text)) {
    utf8proc_int32_t code = 0;
    const bool valid =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(character.data()), std::ssize(character), &code) > 0;
    width += valid ? static_cast<std::size_t>(utf8proc_charwidth(code)) : 1;
  }
  return width;
}

std::string upper_case(std::string_view text) { return change_case(text, /*upper=*/true); }
std::string lower_case(std::string_view text) { return change_case(text, /*upper=*/false); }

void append_code_point(std::string& out, std::int32_t code) {
  std::array<std::uint8_t, 4> bytes{};
  out.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(code, bytes.data()));
}

std::string to_base64(std::string_view bytes) {
  std::string text(boost::beast::detail::base64::encoded_size(bytes.size()), '\0');
  boost::beast::detail::base64::encode(text.data(), bytes.data(), bytes.size());
  return text;
}

std::string from_base64(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_last_not_of('=') + 1);
  std::string bytes(digits.size(), '\0');
  const auto [written, read] = boost::beast::detail::base64::decode(bytes.data(), digits.data(), digits.size());
  if (read != digits.size() || digits.size() % 4 == 1) throw ValueError{quote(text) + " is not Base64"};
  return bytes.erase(written);
}

}  // namespace weir::detail::query
