#pragma once

#include <cstring>
#include <map>
#include <string>

#include "weir/detail/time_zone.hpp"
#include "weir/detail/type_info.hpp"

namespace weir {

enum class TimeUnit : std::uint8_t { seconds, milliseconds, microseconds, nanoseconds };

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
  std::map<std::string, std::string> columns;
  /// Names a weir::Json field that gets the whole row, with all its columns.
  std::string whole_row;
};

namespace detail {

/// A value that cannot be read. The message is a predicate, such as "is not a number: ...".
struct ValueError {
  std::string cause;
};

/// Reads single values from text. Throws ValueError.
class ValueParser {
public:
  explicit ValueParser(const TextFormat& format);

  void parse(std::string_view text, const TypeInfo& type, void* value) const;
  /// Stores a number as whatever kind `type` is.
  void store(Number number, const TypeInfo& type, void* value) const;
  /// The same for the commonest kinds of number and field, without a call. False if it is not one of those.
  [[gnu::always_inline]] bool store_quickly(std::int64_t whole, const TypeInfo& type, void* value) const {
    if (type.kind == Kind::time) {
      if (time_unit_ != TimeUnit::milliseconds || !time_format_.empty() || whole >> 60 != 0) return false;
      *static_cast<Timestamp*>(value) = timestamp(whole);
    } else if (type.kind == Kind::signed_integer && type.width == sizeof whole) {
      std::memcpy(value, &whole, sizeof whole);
    } else if (type.kind == Kind::optional && type.element->kind == Kind::number) {
      *static_cast<std::optional<Number>*>(value) = Number::of(whole);
    } else {
      return false;
    }
    return true;
  }

  Number parse_number(std::string_view text) const;
  Millis parse_time(std::string_view text) const;

private:
  Number parse_spelled_number(std::string_view text) const;
  Millis epoch_time(Number number) const;

  TimeUnit time_unit_;
  TimeZone zone_;
  std::string time_format_;
  DecimalMark decimal_mark_;
};

std::string_view trim(std::string_view text);

/// Whether two column names are the same but for letter case and padding.
bool same_name(std::string_view a, std::string_view b);

/// Names for a message, quoted and cut short if they are many.
std::string list_names(const std::vector<std::string>& names);

/// Throws UsageError if `format` names a field that `type` lacks, or an unknown zone.
void check_format(const TextFormat& format, const TypeInfo& type);

}  // namespace detail
}  // namespace weir
