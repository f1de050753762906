#include "passwords.hpp"

#include "place.hpp"

namespace weir::detail::query {
namespace {

constexpr std::string_view blanks = " \t\r\n";
constexpr std::size_t longest_name_or_login = 200;

/// Where the value lies, if `rest` starts within the name of `'name' = 'value'`, or of `?name=value` in an address.
std::string_view value_after(std::string_view rest) {
  const auto skip = [&](std::string_view mark) {
    rest.remove_prefix(std::min(rest.find_first_not_of(blanks), rest.size()));
    if (!rest.starts_with(mark)) return false;
    rest.remove_prefix(mark.size());
    return true;
  };
  const std::size_t name_end = rest.substr(0, longest_name_or_login).find_first_of("'= \t\r\n");
  if (name_end == std::string_view::npos) return {};
  rest.remove_prefix(name_end);
  if (rest.starts_with('=')) return rest.substr(1, rest.find_first_of("&;' \t\r\n") - 1);
  if (!rest.starts_with('\'') || !skip("'") || !skip("=") || !skip("'")) return {};
  std::size_t end = rest.find('\'');
  while (end != std::string_view::npos && rest.substr(end).starts_with("''")) end = rest.find('\'', end + 2);
  return rest.substr(0, end);
}

/// The same for `rest` after the scheme of `scheme://user:password@host`.
std::string_view password_of_login(std::string_view rest) {
  rest = rest.substr(0, longest_name_or_login);
  const std::string_view address = rest.substr(0, rest.find_first_of("'\r\n"));
  const std::size_t colon = address.find(':');
  const std::size_t at = address.rfind('@');
  return colon < at && at != std::string_view::npos ? address.substr(colon + 1, at - colon - 1) : std::string_view{};
}

}  // namespace

std::string without_passwords(std::string_view script) {
  const std::string capitals = in_capitals(script);
  std::string shown{script};
  const auto hide_after_each = [&](std::string_view mark, auto find_value) {
    for (auto at = capitals.find(mark); at != std::string::npos; at = capitals.find(mark, at)) {
      at += mark.size();
      const std::string_view value = find_value(script.substr(at));
      if (value.empty()) continue;
      const auto start = static_cast<std::size_t>(value.data() - script.data());
      const bool is_a_variable = value.starts_with("${env:") && value.find('}') + 1 == value.size();
      if (!is_a_variable) shown.replace(start, value.size(), value.size(), '*');
      at = start + value.size();
    }
  };
  for (const auto* word : {"PASSWORD", "SECRET", "TOKEN", "JAAS.CONFIG", "USER-INFO", "USER.INFO", "KEY.PEM"})
    hide_after_each(word, value_after);
  hide_after_each("://", password_of_login);
  return shown;
}

}  // namespace weir::detail::query
