#pragma once

#include <deque>

#include "weir/text_format.hpp"

namespace weir::detail {

inline constexpr auto npos = std::string_view::npos;

inline constexpr std::size_t most_columns = 16'384;

/// Cuts CSV text into rows and cells, by RFC 4180. Blanks around a cell are dropped unless they are in quotes.
class CsvSplitter {
public:
  CsvSplitter(char delimiter, char newline) : delimiter_{delimiter}, newline_{newline} {}

  /// Where the first row ends, before its line break; npos if it is not complete.
  std::size_t row_end(std::string_view text) const;
  /// The cells are valid until the next call. Throws ValueError.
  const std::vector<std::string_view>& split(std::string_view row);

  char delimiter() const { return delimiter_; }
  /// Whether the last row is known to be ASCII.
  bool ascii() const { return ascii_; }

private:
  bool split_unquoted(std::string_view row);
  std::string_view take_quoted(std::string_view& rest);

  char delimiter_;
  char newline_;
  bool ascii_ = false;
  std::vector<std::string_view> cells_;
  std::deque<std::string> unescaped_;
};

/// Reads CSV rows into records of one type, by the names in a header.
class CsvDecoder {
public:
  /// Finds the header among the first rows of `text`, and says how long the text up to its end is.
  /// Gives nothing if more text could bring it, unless `complete`. Throws ValueError if a column is missing.
  static std::optional<CsvDecoder> from_header(std::string_view text, bool complete, char newline, const TypeInfo& type,
                                               const TextFormat& format, std::size_t& length);

  const CsvSplitter& splitter() const { return splitter_; }

  /// Fills a default-constructed record; false for an empty row. Throws ValueError with a whole clause.
  bool decode(std::string_view row, void* record);

private:
  struct Binding {
    std::size_t cell;
    LeafField column;
    bool numeric = false;
  };

  CsvDecoder(CsvSplitter splitter, const TextFormat& format)
      : splitter_{std::move(splitter)}, values_{format}, decimal_mark_{format.decimal_mark} {}

  /// Returns the columns that the header lacks.
  std::vector<std::string> bind(const TypeInfo& type, const TextFormat& format);
  void write_whole_row(const std::vector<std::string_view>& cells, std::string& json) const;

  CsvSplitter splitter_;
  ValueParser values_;
  DecimalMark decimal_mark_;
  std::vector<std::string> header_;
  std::vector<Binding> bindings_;
  std::optional<std::size_t> whole_row_offset_;
};

}  // namespace weir::detail
