#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weir::detail {

inline constexpr auto npos = std::string_view::npos;

inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Without the spaces, no-break spaces, tabs and line breaks at either end.
std::string_view trim(std::string_view text);

/// Whether two column names are the same but for letter case and padding.
bool same_name(std::string_view a, std::string_view b);

/// The parts of "Date,Time". None if `name` has no comma.
std::vector<std::string> joined_names(std::string_view name);

/// Names for a message, quoted and cut short if they are many.
std::string list_names(const std::vector<std::string>& names);

}  // namespace weir::detail
