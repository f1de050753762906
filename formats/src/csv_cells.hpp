#pragma once

#include "formats/src/csv_header.hpp"
#include "weir/text_format.hpp"

// The rules for single cells of CSV, whatever kind of record they are read into or written from.
namespace weir::detail {

/// Throws ValueError with a predicate.
void check_utf8(std::string_view cell);
/// The same for a string that no other encoding could explain.
void check_is_text(std::string_view bytes);

/// Whether numbers need `check_point`. Spreadsheets write semicolons where the comma marks decimals.
inline bool has_doubtful_points(CsvDialect dialect, const TextFormat& spelling) {
  return dialect.delimiter == ';' && spelling.decimal_mark == DecimalMark::unstated;
}
/// Throws ValueError for a number like 1.234, which is over a thousand where the comma marks decimals.
void check_point(std::string_view cell);

/// Writes a row with all its columns as a JSON object, into an empty string.
void write_row_as_json(std::string& json, const CsvHeader& header, const CsvRow& row, DecimalMark decimal_mark);

enum class CellContent : std::uint8_t {
  text,  ///< It gets a leading apostrophe if a spreadsheet would run it as a formula.
  other,
};

/// Appends a cell, in quotes if it needs them.
void write_csv_cell(std::string& out, std::string_view cell, CellContent content);

}  // namespace weir::detail
