#include "json_long_integers.hpp"

#include <charconv>
#include <cstdint>

#include "text.hpp"

namespace weir::detail {
namespace {

template <class T>
bool overflows(std::string_view token) {
  T number{};
  const char* const end = token.data() + token.size();
  return std::from_chars(token.data(), end, number) == std::from_chars_result{end, std::errc::result_out_of_range};
}

bool is_long_integer(std::string_view token) {
  if (token.starts_with('0') || token.starts_with("-0")) return false;
  return token.starts_with('-') ? overflows<std::int64_t>(token) : overflows<std::uint64_t>(token);
}

/// Of the string, bare word or other character that `json` starts with.
std::size_t token_length(std::string_view json) {
  if (json.front() != '"') return std::max<std::size_t>(json.find_first_of("\",:[]{} \t\r\n"), 1);
  std::size_t last = 1;
  while (last < json.size() && json[last] != '"') last += json[last] == '\\' ? 2 : 1;
  return last + 1;
}

}  // namespace

std::string quote_long_integers(std::string_view json) {
  std::string quoted;
  while (!json.empty()) {
    const auto token = json.substr(0, token_length(json));
    json.remove_prefix(token.size());
    const auto names_a_field = [&] {
      const auto next = json.find_first_not_of(" \t\r\n");
      return next != std::string_view::npos && json[next] == ':';
    };
    const std::string_view quote = is_long_integer(token) && !names_a_field() ? "\"" : "";
    quoted.append(quote).append(token).append(quote);
  }
  return quoted;
}

void quote_fractions(std::string_view json, std::string& quoted) {
  quoted.clear();
  while (!json.empty()) {
    const auto token = json.substr(0, token_length(json));
    json.remove_prefix(token.size());
    const bool number = token.front() == '-' || is_digit(token.front());
    if (number && token.find_first_of(".eE") != npos) quoted.append(1, '"').append(token).append(1, '"');
    else quoted.append(token);
  }
}

}  // namespace weir::detail
