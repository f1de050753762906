#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

// SQL's types, for rows whose type is known only at run time.
#include "weir/decimal.hpp"

namespace weir::detail {

/// A type without its parameters. The comments say what one value is in a `Column`.
enum class TypeId : std::uint8_t {
  null,
  boolean,
  tinyint,
  smallint,
  integer,
  bigint,
  float32,
  float64,
  decimal,    ///< An Int128: the number times ten to the scale.
  character,  ///< UTF-8, as is `varchar`.
  varchar,
  binary,
  varbinary,
  date,                 ///< 32 bits of days since 1970-01-01.
  time,                 ///< Ticks since midnight: 32 bits of milliseconds, or else 64 bits.
  timestamp,            ///< 64 bits of ticks since 1970 on a wall clock of no zone.
  timestamp_ltz,        ///< 64 bits of ticks since 1970 in UTC.
  interval_year_month,  ///< 32 bits of months.
  interval_day_time,    ///< 64 bits of milliseconds.
  array,
  map,
  multiset,  ///< A map from each element to its count.
  row,
};

/// How a type's values lie in memory. Each is one of Arrow's layouts.
enum class Layout : std::uint8_t {
  none,    ///< All values are NULL.
  bits,    ///< One bit each.
  fixed,   ///< `DataType::width` bytes each.
  text,    ///< A `TextView` each.
  list,    ///< A run of items each: offsets into one child column, or into two for keys and values.
  fields,  ///< A child column for each field.
};

inline constexpr std::array<Int128, 39> powers_of_ten = [] {
  std::array<Int128, 39> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

/// For exponents from 0 to 38.
constexpr Int128 power_of_ten(int exponent) { return powers_of_ten[exponent]; }

struct Field;

/// One SQL type. It is immutable, cheap to copy, and nullable unless `not_null` made it.
/// What makes one throws UsageError for parameters that SQL does not allow.
class DataType {
public:
  static constexpr int longest = std::numeric_limits<std::int32_t>::max();
  static constexpr int most_decimal_digits = 38;
  /// Code walks types by recursion, so their nesting has a limit.
  static constexpr int deepest = 64;

  static DataType null() { return DataType{TypeId::null}; }
  static DataType boolean() { return DataType{TypeId::boolean}; }
  static DataType tinyint() { return DataType{TypeId::tinyint}; }
  static DataType smallint() { return DataType{TypeId::smallint}; }
  static DataType integer() { return DataType{TypeId::integer}; }
  static DataType bigint() { return DataType{TypeId::bigint}; }
  static DataType float32() { return DataType{TypeId::float32}; }
  static DataType float64() { return DataType{TypeId::float64}; }
  static DataType decimal(int precision, int scale);
  static DataType character(int length);
  static DataType varchar(int length);
  static DataType string() { return varchar(longest); }
  static DataType binary(int length);
  static DataType varbinary(int length);
  static DataType bytes() { return varbinary(longest); }
  static DataType date() { return DataType{TypeId::date}; }
  static DataType time(int precision);
  /// Past a precision of 6, 64 bits reach only from the year 1677 to 2262.
  static DataType timestamp(int precision);
  static DataType timestamp_ltz(int precision);
  static DataType interval_year_month() { return DataType{TypeId::interval_year_month}; }
  static DataType interval_day_time() { return DataType{TypeId::interval_day_time}; }
  static DataType array(DataType element);
  static DataType map(DataType key, DataType value);
  static DataType multiset(DataType element);
  static DataType row(std::vector<Field> fields);

  DataType not_null() const;
  DataType or_null() const;

  TypeId id() const { return id_; }
  bool nullable() const { return nullable_; }
  /// The digits of a DECIMAL, or the fractional digits of a time's seconds.
  int precision() const { return precision_; }
  int scale() const { return scale_; }
  /// The declared length of a string of characters or bytes. As in Flink, only a cast pads or cuts a value to it.
  int length() const { return length_; }
  /// A ROW's fields; an ARRAY's element; a MAP's key and value; a MULTISET's element and count.
  std::span<const Field> fields() const;

  bool holds_characters() const { return id_ == TypeId::character || id_ == TypeId::varchar; }
  bool is_timestamp() const { return id_ == TypeId::timestamp || id_ == TypeId::timestamp_ltz; }
  bool is_nested() const { return fields_ != nullptr; }

  Layout layout() const;
  /// The bytes that each value takes in its column's own buffer, for the fixed and text layouts. Else 0.
  std::size_t width() const;
  /// Of a TIME or a timestamp: a tick is a millisecond up to a precision of 3, a microsecond up to 6, else a
  /// nanosecond.
  std::int64_t ticks_per_second() const;

  /// As SQL spells it, such as "ARRAY<DECIMAL(10, 2) NOT NULL>". Checkpoints compare these texts, so they never change.
  std::string text() const;

  friend bool operator==(const DataType& a, const DataType& b);

private:
  explicit DataType(TypeId id) : id_{id} {}
  static DataType with_length(TypeId id, int length);
  static DataType with_fraction(TypeId id, int precision);
  static DataType with_fields(TypeId id, std::vector<Field> fields);
  std::string text_without_nullability() const;

  TypeId id_;
  bool nullable_ = true;
  std::uint8_t precision_ = 0;
  std::uint8_t scale_ = 0;
  std::uint8_t depth_ = 0;
  std::int32_t length_ = 0;
  std::shared_ptr<const std::vector<Field>> fields_;
};

struct Field {
  std::string name;
  DataType type;
  friend bool operator==(const Field&, const Field&) = default;
};

/// The names and types of a stream's columns. It may have none, as the input of COUNT(*) needs none.
class Schema {
public:
  /// Throws UsageError if two fields have one name.
  explicit Schema(std::vector<Field> fields) : row_{DataType::row(std::move(fields)).not_null()} {}

  std::span<const Field> fields() const { return row_.fields(); }
  std::optional<std::size_t> find(std::string_view name) const;
  /// The type of a whole row.
  const DataType& row_type() const { return row_; }
  /// Such as "ROW<`id` BIGINT NOT NULL, `name` STRING>".
  std::string text() const { return row_.or_null().text(); }

  friend bool operator==(const Schema&, const Schema&) = default;

private:
  DataType row_;
};

using SchemaPtr = std::shared_ptr<const Schema>;

SchemaPtr make_schema(std::vector<Field> fields);

}  // namespace weir::detail
