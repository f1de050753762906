#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// JSON as text, before the parser sees it: where its values end, and how to get past what the parser would refuse or
// round.
namespace weir::detail {

/// Characters that Unicode keeps for a program's own use. The first starts a string that was a number, and the second
/// stands for half a surrogate pair.
inline constexpr std::string_view number_mark = "\uFDD1";
inline constexpr std::string_view broken_character = "\uFDD0";

bool is_json_number(std::string_view text);

/// `json` with quotes around NaN, Infinity and each integer that does not fit in 64 bits, and with `broken_character`
/// for each half of a surrogate pair.
std::string quote_what_the_parser_refuses(std::string_view json);
/// The same for every number with a point or an exponent too, and with `number_mark` inside the quotes.
void mark_numbers(std::string_view json, std::string& marked);
/// Undoes that, in text that the parser wrote.
std::string unmark_numbers(std::string json);
/// Sets `quoted` to `json` with quotes around each number that has a point or an exponent.
void quote_fractions(std::string_view json, std::string& quoted);

/// The objects of a text in which at least two follow each other with nothing but blanks between. The last may be
/// unfinished. None for any other text.
std::vector<std::string_view> split_glued_objects(std::string_view text);
/// Where the last of those starts, or 0.
std::size_t glued_objects_length(std::string_view text);
/// The items of an array of objects. Nothing for any other text.
std::optional<std::vector<std::string_view>> split_array_of_objects(std::string_view text);

}  // namespace weir::detail
