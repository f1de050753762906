#pragma once

#include "core/src/column.hpp"
#include "formats/src/value_parser.hpp"

namespace weir::detail {

/// Appends single values to columns that are not nested, in the spellings that ValueParser reads for structs.
/// Throws ValueError with a predicate, and has then appended nothing.
///
/// A number that does not fit its type is refused, never rounded. A time loses the digits past its type's precision.
class ColumnValueParser {
public:
  explicit ColumnValueParser(const TextFormat& spelling);

  /// Whether a fraction must reach a column of this type as digits, because a double would lose some.
  static bool needs_digits(const DataType& type);

  static void append_null(Column& column);
  /// Unless the column holds strings or bytes, the usual spellings of NULL are NULL.
  void append_text(std::string_view text, Column& column);
  void append_whole(std::int64_t number, Column& column) {
    if (takes_as_it_is(column.type(), number)) column.append(number);
    else append_number(Number::of(number), column);
  }
  void append_number(Number number, Column& column);
  /// A number as JSON spells it, for a type that `needs_digits`.
  void append_digits(std::string_view digits, Column& column);

private:
  bool takes_as_it_is(const DataType& type, std::int64_t number) const {
    if (type.id() == TypeId::bigint) return true;
    return type.is_timestamp() && type.precision() == 3 && epoch_digits_ == 6 && number >> 60 == 0;
  }

  void append_decimal(std::string_view text, Column& column) const;
  void append_floating(std::string_view text, Column& column);
  void append_date(std::string_view text, Column& column) const;
  void append_time_of_day(std::string_view text, Column& column);
  void append_timestamp(std::string_view text, Column& column) const;
  void append_bytes(std::string_view base64, Column& column);

  ValueParser values_;
  /// For dates and times of day, which no zone shifts. The second also tries TextFormat::time_format.
  ValueParser usual_times_;
  ValueParser patterned_times_;
  bool decimal_comma_;
  /// An epoch number times ten to this is nanoseconds. Unset if times follow a pattern.
  std::optional<int> epoch_digits_;
  std::string scratch_;
};

}  // namespace weir::detail
