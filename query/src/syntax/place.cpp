#include "place.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <numeric>

#include "formats/src/text.hpp"
#include "passwords.hpp"

namespace weir::detail::query {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == b[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

std::size_t width_shown(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(printable(text), [](char c) { return (c & 0xC0) != 0x80; }));
}

}  // namespace

std::string_view Place::text() const { return script ? std::string_view{script->text}.substr(from, to - from) : ""; }

std::string Place::point_out(std::string_view message) const {
  if (!script) return std::string{message};
  constexpr std::size_t most_around = 100;
  const std::string_view all = script->text;
  const std::size_t line_start = all.substr(0, from).rfind('\n') + 1;
  const std::size_t start = std::max(line_start, from - std::min(from, most_around));
  const std::size_t end = std::min({all.find_first_of("\r\n", from), all.size(), from + most_around});
  // A password's name may lie well before what is shown.
  const std::size_t context = std::min<std::size_t>(start, 8192);
  std::string line =
      without_passwords(all.substr(start - context, end - start + context + most_around)).substr(context, end - start);
  std::ranges::replace(line, '\t', ' ');
  const std::size_t indent = width_shown(std::string_view{line}.substr(0, from - start));
  const std::size_t carets = width_shown(std::string_view{line}.substr(from - start, to - from));
  return fmt::format("{}{}: {}\n  {}\n  {}{}", script->name.empty() ? "line " : printable(script->name) + ':',
                     std::ranges::count(all.substr(0, from), '\n') + 1, message, printable(line),
                     std::string(indent, ' '), std::string(std::max<std::size_t>(carets, 1), '^'));
}

Mistake lacking(const Place& place, std::string_view feature) {
  return {place, fmt::format("Weir does not support {}.", feature)};
}

std::string suggest(std::string_view wrong, const std::vector<std::string>& names) {
  constexpr std::size_t longest_compared = 64;
  constexpr std::size_t most_listed = 20;
  if (names.empty()) return {};
  const auto distance = [&](std::string_view name) {
    const std::string a = in_capitals(wrong.substr(0, longest_compared));
    const std::string b = in_capitals(name.substr(0, longest_compared));
    const std::size_t edits = edit_distance(a, b);
    // Two letters that have changed places are one slip.
    return edits == 2 && std::ranges::is_permutation(a, b) ? 1 : edits;
  };
  const std::string& nearest = *std::ranges::min_element(names, {}, distance);
  if (distance(nearest) <= (std::min(wrong.size(), longest_compared) + 2) / 3)
    return " Did you mean " + quote(nearest) + '?';
  return names.size() <= most_listed ? " Choose from " + list_names(names) + '.' : "";
}

std::string in_capitals(std::string_view text) {
  return boost::to_upper_copy(std::string{text}, std::locale::classic());
}

}  // namespace weir::detail::query
