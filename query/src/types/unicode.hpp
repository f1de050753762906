#pragma once

#include <string>
#include <string_view>
#include <vector>

// UTF-8 text by its characters. Bytes that are not UTF-8 are safe, and count as characters in some way.
namespace weir::detail::query {

std::int64_t count_characters(std::string_view text);
/// Where the character at `index` starts, or the text's size if it has no more.
std::size_t character_offset(std::string_view text, std::int64_t index);
inline std::string_view first_characters(std::string_view text, std::int64_t count) {
  return text.substr(0, character_offset(text, count));
}
std::vector<std::string_view> characters_of(std::string_view text);

/// How many columns of a terminal it takes.
std::size_t width_on_screen(std::string_view text);

std::string upper_case(std::string_view text);
std::string lower_case(std::string_view text);
void append_code_point(std::string& out, std::int32_t code);

std::string to_base64(std::string_view bytes);
/// Throws ValueError.
std::string from_base64(std::string_view text);

}  // namespace weir::detail::query
