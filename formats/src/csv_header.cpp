#include "csv_header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "text.hpp"
#include "value_error.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

constexpr int rows_searched_for_header = 30;

/// One row, cut at one delimiter, tried as the header.
struct HeaderCandidate {
  CsvHeader header;
  std::size_t columns_found = 0;
  std::vector<std::string> missing;

  bool fits() const { return missing.empty() && columns_found > 0; }
  bool beats(const std::optional<HeaderCandidate>& other) const { return !other || rank() > other->rank(); }
  std::pair<std::size_t, std::size_t> rank() const { return {columns_found, header.names.size()}; }
};

/// By its exact name, else in any letter case.
std::optional<std::size_t> find_column(const std::vector<std::string>& names, const std::string& wanted) {
  const bool exact = std::ranges::count(names, wanted) > 0;
  const auto matches = [&](const std::string& name) { return exact ? name == wanted : same_name(name, wanted); };
  if (std::ranges::count_if(names, matches) > 1)
    throw ValueError{fmt::format("the header has the column {} more than once. Rename one of them", quote(wanted))};
  const auto found = std::ranges::find_if(names, matches);
  if (found == names.end()) return std::nullopt;
  return found - names.begin();
}

/// Tries the row that starts at `offset`. Gives nothing if it cannot be cut with this dialect.
std::optional<HeaderCandidate> try_as_header(std::string_view text, std::size_t offset, CsvDialect dialect,
                                             std::span<const WantedColumn> wanted) {
  const auto rest = text.substr(offset);
  const auto end = dialect.row_end(rest);
  const auto row = rest.substr(0, end == npos ? rest.find(dialect.newline) : end);
  if (static_cast<std::size_t>(std::ranges::count(row, dialect.delimiter)) >= most_columns)
    throw ValueError{fmt::format("the header has more than {} columns, which is the limit", most_columns)};

  HeaderCandidate candidate{.header = {.dialect = dialect, .length = std::min(offset + row.size() + 1, text.size())}};
  try {
    CsvSplitter splitter{dialect};
    const CsvRow names = splitter.split(row);
    for (const auto name : names.cells) candidate.header.names.emplace_back(trim(name));
  } catch (const ValueError&) {
    return std::nullopt;
  }
  for (const auto& column : wanted) {
    const auto cell = find_column(candidate.header.names, column.name);
    candidate.header.cells.push_back(cell);
    if (cell) ++candidate.columns_found;
    else if (column.required) candidate.missing.push_back(column.name);
  }
  return candidate;
}

}  // namespace

void CsvHeader::check_width(std::size_t count, std::size_t used) const {
  // A delimiter at the end of each line, or of the header alone, adds nothing.
  const auto lacking = std::span{names}.subspan(std::min(count, names.size()));
  if (used <= names.size() && std::ranges::all_of(lacking, std::mem_fn(&std::string::empty))) return;
  throw ValueError{fmt::format("the row has {} cell{}, and the header {}", count, count == 1 ? "" : "s", names.size())};
}

std::optional<CsvHeader> find_csv_header(std::string_view text, const CsvHeaderSearch& search) {
  const std::string delimiters = search.delimiter != 0 ? std::string{search.delimiter} : ",;\t|";
  std::optional<HeaderCandidate> closest;
  int rows = 0;
  for (std::size_t offset = 0; rows < rows_searched_for_header && offset < text.size();) {
    const auto line_end = text.find(search.newline, offset);
    if (line_end == npos && !search.complete) return std::nullopt;
    std::optional<HeaderCandidate> fitting;
    for (const char delimiter : delimiters) {
      auto candidate = try_as_header(text, offset, {delimiter, search.newline}, search.wanted);
      if (!candidate) continue;
      auto& best = candidate->fits() ? fitting : closest;
      if (candidate->beats(best)) best = std::move(candidate);
    }
    if (fitting) return std::move(fitting->header);
    const auto line = text.substr(0, line_end).substr(offset);
    if (!trim(line).empty()) ++rows;
    offset += line.size() + 1;
  }
  if (!search.complete && rows < rows_searched_for_header) return std::nullopt;
  if (!closest) throw ValueError{"no row can be read as a CSV header"};
  const auto& names = closest->header.names;
  throw ValueError{fmt::format("there is no column {}. The columns are {}.\nUse one of those names{}",
                               list_names(closest->missing), list_names(names),
                               names.size() == 1 ? ", or name the separator with --delimiter" : "")};
}

CsvHeader implied_csv_header(CsvDialect dialect, std::span<const WantedColumn> wanted) {
  CsvHeader header{.dialect = dialect};
  for (const auto& column : wanted) {
    header.cells.emplace_back(header.names.size());
    header.names.push_back(column.name);
  }
  return header;
}

}  // namespace weir::detail
