#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <locale>

#include "weir/error.hpp"

namespace weir::detail {
namespace {

std::wstring lower_case(std::string_view text) {
  static const std::locale utf8{"C.UTF-8"};
  std::wstring wide(text.size(), L'\0');
  std::mbstate_t state{};
  const char* read = nullptr;
  wchar_t* written = nullptr;
  std::use_facet<std::codecvt<wchar_t, char, std::mbstate_t>>(utf8).in(
      state, text.data(), text.data() + text.size(), read, wide.data(), wide.data() + wide.size(), written);
  std::use_facet<std::ctype<wchar_t>>(utf8).tolower(wide.data(), written);
  return wide;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view no_break_space = "\xc2\xa0";
  const auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && (blank(text.front()) || text.starts_with(no_break_space)))
    text.remove_prefix(blank(text.front()) ? 1 : 2);
  while (!text.empty() && (blank(text.back()) || text.ends_with(no_break_space)))
    text.remove_suffix(blank(text.back()) ? 1 : 2);
  return text;
}

bool same_name(std::string_view a, std::string_view b) {
  a = trim(a);
  b = trim(b);
  return a == b || (a.size() == b.size() && lower_case(a) == lower_case(b));
}

std::vector<std::string> joined_names(std::string_view name) {
  std::vector<std::string> parts;
  if (name.find(',') == npos) return parts;
  for (std::size_t from = 0; from <= name.size();) {
    const auto part = name.substr(from, name.find(',', from) - from);
    parts.emplace_back(trim(part));
    from += part.size() + 1;
  }
  return parts;
}

std::string list_names(const std::vector<std::string>& names) {
  constexpr std::size_t shown = 40;
  std::string text;
  for (std::size_t i = 0; i < std::min(names.size(), shown); ++i) text += (i == 0 ? "" : ", ") + quote(names[i]);
  return names.size() > shown ? fmt::format("{} and {} more", text, names.size() - shown) : text;
}

}  // namespace weir::detail
