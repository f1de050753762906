#pragma once

#include <optional>

#include "formats/src/csv_splitter.hpp"

namespace weir::detail {

/// A column that the job reads.
struct WantedColumn {
  std::string name;
  /// If so, a row that lacks the name is not the header.
  bool required = true;
  /// If no column has its name, that may be several with commas between them.
  bool may_be_joined = false;
};

/// What a header says of the rows under it.
struct CsvHeader {
  CsvDialect dialect;
  std::vector<std::string> names;
  /// For each wanted column, which cell holds it, if any does.
  std::vector<std::optional<std::size_t>> cells;
  /// For each wanted column that is joined from several: the cells after its first.
  std::vector<std::vector<std::size_t>> further_cells;
  std::vector<WantedColumn> wanted;
  /// The length of the text up to the header's end, with any titles above it.
  std::size_t length = 0;

  /// Throws ValueError unless a row of `count` cells, of which those after `used` are empty, fits.
  void check_width(std::size_t count, std::size_t used) const;
  /// Whether a row is the header once more, as when exports are joined. Throws ValueError if it is another header,
  /// under which the wanted columns are elsewhere.
  bool is_repeated_by(std::string_view row) const;
};

struct CsvHeaderSearch {
  std::span<const WantedColumn> wanted;
  /// A zero delimiter means whichever of comma, semicolon, tab and bar fits best.
  CsvDialect dialect{.delimiter = 0};
  /// Whether no more text will come.
  bool complete = false;
};

/// Finds the header among the first rows of `text`: the first that has every required column. Gives nothing if more
/// text could bring it. Throws ValueError if a column is missing.
std::optional<CsvHeader> find_csv_header(std::string_view text, const CsvHeaderSearch& search);

/// For rows that have no header, and whose columns the user has named. Throws ValueError if one is missing.
CsvHeader given_csv_header(std::string_view text, const std::vector<std::string>& names, const CsvHeaderSearch& search);

/// For rows that have no header, and hold just the wanted columns, in order.
CsvHeader implied_csv_header(CsvDialect dialect, std::span<const WantedColumn> wanted);

}  // namespace weir::detail
