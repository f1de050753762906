#pragma once

#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weir {
struct TextFormat;
}

namespace weir::detail {

inline constexpr std::size_t most_columns = 16'384;

/// Where CSV's rows end, by RFC 4180 unless it says otherwise. Zero stands for no such character.
struct CsvDialect {
  char delimiter = ',';
  char newline = '\n';
  char quote = '"';
  char escape = 0;
  char comment = 0;

  /// With a comma, unless `spelling` names the delimiter.
  static CsvDialect of(const TextFormat& spelling, char newline);

  bool is_comment(std::string_view row) const { return comment != 0 && row.starts_with(comment); }
  /// If not, each line of `text` is a row.
  bool may_join_lines(std::string_view text) const;

  /// Where the first row ends, before its line break; npos if it is not complete.
  std::size_t row_end(std::string_view text) const;
  /// The first row of a text that is all there. A quote that is never closed spoils its own line, not all the rest.
  std::string_view first_row(std::string_view text) const;
  /// How many of the first bytes are complete rows.
  std::size_t whole_length(std::string_view text) const;
  /// The quote that closes a cell whose text starts at `from`; npos if there is none.
  std::size_t closing_quote(std::string_view text, std::size_t from) const;
  /// As `text.find`, but passes over what is escaped.
  std::size_t find_unescaped(std::string_view text, char wanted, std::size_t from = 0) const;
};

/// A cell's text without its escapes and, if it was in quotes, its doubled quotes. It is in `room` if it had any.
std::string_view unescape_cell(std::string_view cell, const CsvDialect& dialect, bool quoted, std::string& room);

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
  explicit CsvSplitter(CsvDialect dialect) : dialect_{dialect} {}

  /// The cells are valid until the next call. Throws ValueError.
  CsvRow split(std::string_view row) {
    if (dialect_.escape != 0 || !split_unquoted(row)) split_any(row);
    return {.cells = cells_, .known_ascii = ascii_};
  }

private:
  bool split_unquoted(std::string_view row);
  void split_any(std::string_view row);
  std::string_view take_quoted(std::string_view& rest);
  std::string_view unescape(std::string_view cell, bool quoted);

  CsvDialect dialect_;
  bool ascii_ = false;
  std::vector<std::string_view> cells_;
  std::deque<std::string> unescaped_;
};

}  // namespace weir::detail
