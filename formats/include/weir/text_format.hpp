// How records are spelled as text: the options that sources of CSV and JSON take, and JSON for single values.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "weir/detail/json.hpp"

namespace weir {

/// What a time that is a plain number counts, from the start of 1970 in UTC.
enum class TimeUnit : std::uint8_t { seconds, milliseconds, microseconds, nanoseconds };

/// What stands between a number's whole part and its decimals.
enum class DecimalMark : std::uint8_t {
  unstated,  ///< A point; a number whose comma could mean either is refused.
  point,
  comma,
};

/// How records are spelled in CSV or JSON. The defaults read most files.
struct TextFormat {
  /// Of times that are numbers.
  TimeUnit time_unit = TimeUnit::milliseconds;
  /// Of times without an offset, such as "Europe/Berlin". Empty means UTC.
  std::string time_zone;
  /// A strptime pattern, such as "%d/%m/%Y %H:%M", for times that are not read otherwise.
  std::string time_format;
  /// CSV's separator. Zero means whichever of comma, semicolon, tab and bar the header has.
  char delimiter = 0;
  DecimalMark decimal_mark = DecimalMark::unstated;
  /// For a field that is not named like its column: the column's name or dotted path, or empty to read nothing.
  /// A time may be joined from several, as in "Date,Time".
  std::map<std::string, std::string> columns;
  /// Names a weir::Json field that gets the whole row, with all its columns.
  std::string whole_row;

  /// What encloses a CSV cell. Zero means that nothing does, and quotes are text.
  char quote = '"';
  /// What takes away the meaning of the next character in CSV, such as a backslash. Zero means none.
  char escape = 0;
  /// What starts a CSV line that is to be skipped, such as '#'. Zero means none.
  char comment = 0;
  /// The columns' names, for CSV that has no header.
  std::vector<std::string> header;
  /// Of a file that is not in UTF-8, by iconv's name for it, such as "windows-1252".
  std::string encoding;
  /// More ways to write that an optional field has no value, such as "-".
  std::vector<std::string> nulls;
  /// Whether JSON's null is an empty std::string. Otherwise that is a bad row.
  bool null_is_empty_string = false;
};

/// Appends `value` to `out` as one line of JSON, without the line break.
template <class T>
void append_json(std::string& out, const T& value) {
  detail::write_json(out, detail::type_info<T>(), &value);
}

/// `value` as one line of JSON, without the line break.
template <class T>
std::string to_json(const T& value) {
  std::string text;
  append_json(text, value);
  return text;
}

/// Reads one JSON value. Throws an Error that names the field if `text` is not a T.
template <class T>
T from_json(std::string_view text) {
  T value{};
  detail::read_json(text, detail::type_info<T>(), &value);
  return value;
}

}  // namespace weir
