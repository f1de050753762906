#pragma once

#include "arrow_abi.hpp"
#include "schema.hpp"

namespace weir::detail {

/// How another library's array is laid out, and the SQL type that it is read as.
struct ArrowType {
  enum class Encoding : std::uint8_t {
    nulls,
    bits,
    /// Fixed-width values that are just as a column holds them.
    same_values,
    /// Integers of `width` bytes that need widening, or scaling by `multiplier` and `divisor`.
    signed_integers,
    unsigned_integers,
    /// Intervals as 32 bits each of days and milliseconds.
    days_and_millis,
    /// Intervals as 32 bits each of months and days, and 64 of nanoseconds.
    months_days_and_nanos,
    text_views,
    /// Strings or lists between offsets of `width` bytes.
    text_offsets,
    list_offsets,
    /// Strings of `width` bytes, or lists of `width` items.
    text_of_one_size,
    lists_of_one_size,
    fields,
    /// Integers, as the first child says, that index the values of the second.
    dictionary,
  };

  DataType type;
  Encoding encoding;
  std::size_t width = 0;
  std::int64_t multiplier = 1;
  std::int64_t divisor = 1;
  /// As Arrow has them: a map's one child is a struct of key and value.
  std::vector<ArrowType> children;
  /// For messages, such as "address.city".
  std::string path;
  /// Whether what `divisor` leaves over is dropped.
  bool cuts = false;
};

/// Reads the schema of a record batch. Throws UsageError, with the column's name, for a type that SQL cannot hold.
ArrowType read_arrow_schema(const ArrowSchema& schema);

}  // namespace weir::detail
