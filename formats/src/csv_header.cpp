#include "csv_header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>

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

void find_wanted(HeaderCandidate& candidate, std::span<const WantedColumn> wanted) {
  CsvHeader& header = candidate.header;
  header.wanted.assign(wanted.begin(), wanted.end());
  header.further_cells.resize(wanted.size());
  for (const auto& column : wanted) {
    std::vector<std::string> parts{column.name};
    if (column.may_be_joined && !joined_names(column.name).empty() && !find_column(header.names, column.name))
      parts = joined_names(column.name);
    std::vector<std::size_t> cells;
    for (const auto& part : parts) {
      if (const auto cell = find_column(header.names, part)) cells.push_back(*cell);
      else if (column.required) candidate.missing.push_back(part);
    }
    const bool found = cells.size() == parts.size();
    if (found) header.further_cells[header.cells.size()].assign(cells.begin() + 1, cells.end());
    header.cells.push_back(found ? std::optional{cells.front()} : std::nullopt);
    if (found) ++candidate.columns_found;
  }
}

std::string delimiters_to_try(CsvDialect dialect) {
  return dialect.delimiter != 0 ? std::string{dialect.delimiter} : ",;\t|";
}

bool has_too_many_columns(std::string_view row, char delimiter) {
  return static_cast<std::size_t>(std::ranges::count(row, delimiter)) >= most_columns;
}

/// Tries the row that starts at `offset`. Gives nothing if it cannot be cut with this dialect.
std::optional<HeaderCandidate> try_as_header(std::string_view text, std::size_t offset, CsvDialect dialect,
                                             std::span<const WantedColumn> wanted) {
  const auto rest = text.substr(offset);
  const auto end = dialect.row_end(rest);
  const auto row = rest.substr(0, end == npos ? rest.find(dialect.newline) : end);
  if (has_too_many_columns(row, dialect.delimiter))
    throw ValueError{fmt::format("the header has more than {} columns, which is the limit", most_columns)};

  HeaderCandidate candidate{.header = {.dialect = dialect, .length = std::min(offset + row.size() + 1, text.size())}};
  try {
    CsvSplitter splitter{dialect};
    const CsvRow names = splitter.split(row);
    for (const auto name : names.cells) candidate.header.names.emplace_back(trim(name));
  } catch (const ValueError&) {
    return std::nullopt;
  }
  find_wanted(candidate, wanted);
  return candidate;
}

/// The first rows that hold anything, each cut at the dialect's delimiter.
std::vector<CsvHeader> first_rows(std::string_view text, const CsvDialect& dialect, bool complete) {
  std::vector<CsvHeader> rows;
  for (std::size_t offset = 0; std::ssize(rows) < rows_searched_for_header && offset < text.size();) {
    const auto line = text.substr(0, text.find(dialect.newline, offset)).substr(offset);
    if (offset + line.size() == text.size() && !complete) break;
    const bool is_blank = trim(line).empty() || dialect.is_comment(line);
    if (auto row = is_blank ? std::nullopt : try_as_header(text, offset, dialect, {}))
      rows.push_back(std::move(row->header));
    offset += line.size() + 1;
  }
  return rows;
}

struct TableFound {
  CsvHeader header;
  /// In the rows that have the usual width.
  std::size_t delimiters = 0;
};

/// A table has a usual width, and its header is the first row that fills most of that, which a title does not.
std::optional<TableFound> find_table(const std::vector<CsvHeader>& rows) {
  std::map<std::size_t, std::size_t> rows_by_width;
  for (const CsvHeader& row : rows) rows_by_width[row.names.size()] += row.names.size() > 1 ? 1 : 0;
  std::size_t width = 0;
  std::size_t count = 0;
  for (const auto& usual : rows_by_width) {
    if (usual.second >= count) std::tie(width, count) = usual;
  }
  const auto header = std::ranges::find_if(rows, [&](const CsvHeader& row) {
    const std::size_t filled = row.names.size() - static_cast<std::size_t>(std::ranges::count(row.names, ""));
    const bool starts_with_index = width == 2 && filled == 1 && row.names[0].empty();
    return starts_with_index || (filled > 1 && 2 * filled > width);
  });
  const auto from_header = static_cast<std::size_t>(rows.end() - header);
  if (count < 2 || from_header == 0 || 2 * count < from_header) return std::nullopt;
  return TableFound{*header, count * (width - 1)};
}

/// Where no column is wanted by name.
std::optional<CsvHeader> find_header_by_width(std::string_view text, const CsvHeaderSearch& search) {
  CsvDialect dialect = search.dialect;
  std::optional<TableFound> best;
  std::optional<CsvHeader> widest_first_row;
  bool has_seen_enough = search.complete;
  for (const char delimiter : delimiters_to_try(search.dialect)) {
    dialect.delimiter = delimiter;
    const auto rows = first_rows(text, dialect, search.complete);
    if (auto table = find_table(rows); table && (!best || table->delimiters > best->delimiters))
      best = std::move(table);
    if (!rows.empty() && (!widest_first_row || rows[0].names.size() > widest_first_row->names.size()))
      widest_first_row = rows[0];
    has_seen_enough = has_seen_enough || std::ssize(rows) == rows_searched_for_header;
  }
  if (best) return std::move(best->header);
  if (!has_seen_enough) return std::nullopt;
  if (!widest_first_row) throw ValueError{"no row can be read as a CSV header"};
  return widest_first_row;
}

/// So that it is known if it comes again.
CsvHeader wanting_all_columns(CsvHeader header) {
  std::vector<WantedColumn> all;
  for (const std::string& name : header.names) {
    if (!name.empty() && std::ranges::count(header.names, name) == 1) all.push_back({name});
  }
  HeaderCandidate candidate{std::move(header)};
  find_wanted(candidate, all);
  return std::move(candidate.header);
}

}  // namespace

void CsvHeader::check_width(std::size_t count, std::size_t used) const {
  // A delimiter at the end of each line, or of the header alone, adds nothing.
  const auto lacking = std::span{names}.subspan(std::min(count, names.size()));
  if (used <= names.size() && std::ranges::all_of(lacking, std::mem_fn(&std::string::empty))) return;
  throw ValueError{fmt::format("the row has {} cell{}, and the header {}", count, count == 1 ? "" : "s", names.size())};
}

std::optional<CsvHeader> find_csv_header(std::string_view text, const CsvHeaderSearch& search) {
  if (search.wanted.empty()) {
    const auto header = find_header_by_width(text, search);
    return header ? std::optional{wanting_all_columns(*header)} : std::nullopt;
  }
  CsvDialect dialect = search.dialect;
  std::optional<HeaderCandidate> closest;
  int rows = 0;
  for (std::size_t offset = 0; rows < rows_searched_for_header && offset < text.size();) {
    const auto line_end = text.find(dialect.newline, offset);
    if (line_end == npos && !search.complete) return std::nullopt;
    std::optional<HeaderCandidate> fitting;
    const bool comment = dialect.is_comment(text.substr(offset));
    for (const char delimiter : comment ? std::string{} : delimiters_to_try(search.dialect)) {
      dialect.delimiter = delimiter;
      auto candidate = try_as_header(text, offset, dialect, search.wanted);
      if (!candidate) continue;
      auto& best = candidate->fits() ? fitting : closest;
      if (candidate->beats(best)) best = std::move(candidate);
    }
    if (fitting) return std::move(fitting->header);
    const auto line = text.substr(0, line_end).substr(offset);
    if (!comment && !trim(line).empty()) ++rows;
    offset += line.size() + 1;
  }
  if (!search.complete && rows < rows_searched_for_header) return std::nullopt;
  if (!closest) throw ValueError{"no row can be read as a CSV header"};
  const auto& names = closest->header.names;
  throw ValueError{
      fmt::format("there is no column {}. The columns are {}.\nUse one of those names{}. If the file has no header, "
                  "name its columns with --header",
                  list_names(closest->missing), list_names(names),
                  names.size() == 1 ? ", or name the separator with --delimiter" : "")};
}

bool CsvHeader::is_repeated_by(std::string_view row) const {
  CsvDialect other = dialect;
  for (const char delimiter : dialect.delimiter + delimiters_to_try({.delimiter = 0})) {
    if (has_too_many_columns(row, delimiter)) continue;
    other.delimiter = delimiter;
    const auto candidate = try_as_header(row, 0, other, wanted);
    // One with a column renamed still has the others.
    if (!candidate || (!candidate->fits() && candidate->columns_found < 2)) continue;
    const CsvHeader& second = candidate->header;
    const bool same_places = second.cells == cells && second.further_cells == further_cells;
    if (same_places && delimiter == dialect.delimiter && second.names.size() == names.size()) return true;
    throw ValueError{
        .cause = fmt::format("this is a second header, {}, which {} the first, {}. Put the rows "
                             "under each into a file of their own",
                             list_names(second.names),
                             delimiter == dialect.delimiter ? "differs from" : "has another separator than",
                             list_names(names)),
        .spoils_the_rest = true};
  }
  return false;
}

CsvHeader given_csv_header(std::string_view text, const std::vector<std::string>& names,
                           const CsvHeaderSearch& search) {
  HeaderCandidate candidate{.header = {.dialect = search.dialect, .names = names}};
  CsvDialect& dialect = candidate.header.dialect;
  while (dialect.is_comment(text) && text.find(dialect.newline) != npos)
    text.remove_prefix(text.find(dialect.newline) + 1);
  const auto first_row = trim(text).substr(0, trim(text).find(dialect.newline));
  const auto misfit = [&](char delimiter) {
    return std::abs(std::ranges::count(first_row, delimiter) + 1 - std::ssize(names));
  };
  dialect.delimiter = std::ranges::min(delimiters_to_try(search.dialect), {}, misfit);
  find_wanted(candidate, search.wanted);
  if (candidate.missing.empty()) return std::move(candidate.header);
  throw ValueError{
      fmt::format("there is no column {}. --header names {}", list_names(candidate.missing), list_names(names))};
}

CsvHeader implied_csv_header(CsvDialect dialect, std::span<const WantedColumn> wanted) {
  CsvHeader header{.dialect = dialect};
  header.further_cells.resize(wanted.size());
  for (const auto& column : wanted) {
    header.cells.emplace_back(header.names.size());
    header.names.push_back(column.name);
  }
  return header;
}

}  // namespace weir::detail
