#include "csv_cells.hpp"

#include <simdjson.h>

#include <algorithm>

#include "text.hpp"
#include "value_error.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

/// Whether the text is a JSON number that reads back with the same spelling.
bool is_canonical_number(std::string_view text) {
  if (text.starts_with("-0") && !text.starts_with("-0.")) return false;
  if (text.starts_with('-')) text.remove_prefix(1);
  const auto point = text.find('.');
  const auto whole = text.substr(0, point);
  const auto digits = [](std::string_view part) {
    return !part.empty() && part.find_first_not_of("0123456789") == npos;
  };
  if (text.size() > 15 || !digits(whole) || (whole.size() > 1 && whole[0] == '0')) return false;
  return point == npos || (digits(text.substr(point + 1)) && !text.ends_with('0') && !text.starts_with("0.000"));
}

/// Whether the text is one to three digits, a point and three more.
bool point_may_group(std::string_view text) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const auto point = text.find_first_not_of("0123456789");
  const bool starts_as_group = point >= 1 && point <= 3 && text[0] != '0';
  if (!starts_as_group || text[point] != '.') return false;
  return text.size() == point + 4 && text.find_first_not_of("0123456789", point + 1) == npos;
}

/// `content` is the cell without the blanks around it.
bool looks_like_formula(std::string_view cell, std::string_view content) {
  if (content.empty()) return false;
  return std::string_view{"=+-@"}.find(content.front()) != npos || cell.front() == '\t' || cell.front() == '\r';
}

}  // namespace

void check_is_text(std::string_view bytes) {
  if (!simdjson::validate_utf8(bytes)) throw ValueError{"has bytes that are not UTF-8, which a string must be"};
}

void check_utf8(std::string_view cell) {
  if (!simdjson::validate_utf8(cell))
    throw ValueError{
        "is not valid UTF-8. Save the file as UTF-8, or name its encoding with --encoding, such as windows-1252 or "
        "GBK"};
}

void check_point(std::string_view cell) {
  if (!point_may_group(cell)) return;
  throw ValueError{"has a point that may mark decimals or thousands: " + quote(cell) +
                   ". Say which with --decimal-point or --decimal-comma"};
}

void write_row_as_json(std::string& json, const CsvHeader& header, const CsvRow& row, DecimalMark decimal_mark) {
  for (std::size_t i = 0; i < std::min(row.cells.size(), header.names.size()); ++i) {
    if (header.names[i].empty() && row.cells[i].empty()) continue;
    json += json.empty() ? '{' : ',';
    write_json_string(json, header.names[i]);
    json += ':';
    if (decimal_mark != DecimalMark::comma && is_canonical_number(row.cells[i])) json += row.cells[i];
    else write_json_string(json, row.cells[i]);
  }
  json += '}';
}

void write_csv_cell(std::string& out, std::string_view cell, CellContent content) {
  const auto trimmed = trim(cell);
  const bool formula = content == CellContent::text && looks_like_formula(cell, trimmed);
  // A spreadsheet may split at semicolons or tabs, so those are quoted too.
  const bool quoted = formula || trimmed.size() != cell.size() || cell.find_first_of("\",;\t\r\n") != npos;
  if (quoted) out += '"';
  if (formula) out += '\'';
  for (const char c : cell) out.append(c == '"' ? 2 : 1, c);
  if (quoted) out += '"';
}

}  // namespace weir::detail
