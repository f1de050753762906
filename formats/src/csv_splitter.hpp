#pragma once

#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weir::detail {

inline constexpr std::size_t most_columns = 16'384;

/// Where CSV's rows end, by RFC 4180.
struct CsvDialect {
  char delimiter = ',';
  char newline = '\n';

  /// Where the first row ends, before its line break; npos if it is not complete.
  std::size_t row_end(std::string_view text) const;
  /// The first row of a text that is all there. A quote that is never closed spoils its own line, not all the rest.
  std::string_view first_row(std::string_view text) const;
  /// How many of the first bytes are complete rows.
  std::size_t whole_length(std::string_view text) const;
};

/// What a cell that was written as "" points to, so that it can be told from one with nothing in it.
inline constexpr char quoted_empty_cell = 0;
inline bool is_quoted_empty(std::string_view cell) { return cell.data() == &quoted_empty_cell; }

struct CsvRow {
  std::span<const std::string_view> cells;
  /// If so, no cell needs a check of its UTF-8.
  bool known_ascii = false;

  /// How many cells there are up to the last that is not empty.
  std::size_t used_cells() const {
    std::size_t count = cells.size();
    while (count > 0 && cells[count - 1].empty()) --count;
    return count;
  }
};

/// Cuts a row into cells. Blanks around a cell are dropped unless they are in quotes.
class CsvSplitter {
public:
  explicit CsvSplitter(CsvDialect dialect) : delimiter_{dialect.delimiter} {}

  /// The cells are valid until the next call. Throws ValueError.
  CsvRow split(std::string_view row) {
    if (!split_unquoted(row)) split_any(row);
    return {.cells = cells_, .known_ascii = ascii_};
  }

private:
  bool split_unquoted(std::string_view row);
  void split_any(std::string_view row);
  std::string_view take_quoted(std::string_view& rest);

  char delimiter_;
  bool ascii_ = false;
  std::vector<std::string_view> cells_;
  std::deque<std::string> unescaped_;
};

}  // namespace weir::detail
