#pragma once

#include "formats/src/nested_types.hpp"

// Flink's rules for the types of results.
namespace weir::detail::query {

inline bool is_integer(const DataType& type) { return type.id() >= TypeId::tinyint && type.id() <= TypeId::bigint; }
inline bool is_floating(const DataType& type) { return type.id() == TypeId::float32 || type.id() == TypeId::float64; }
inline bool is_decimal(const DataType& type) { return type.id() == TypeId::decimal; }
inline bool is_numeric(const DataType& type) { return is_integer(type) || is_floating(type) || is_decimal(type); }
inline bool is_binary(const DataType& type) { return type.id() == TypeId::binary || type.id() == TypeId::varbinary; }
inline bool is_moment(const DataType& type) { return type.id() >= TypeId::date && type.id() <= TypeId::timestamp_ltz; }
inline bool is_interval(const DataType& type) {
  return type.id() == TypeId::interval_year_month || type.id() == TypeId::interval_day_time;
}
inline bool is_map(const DataType& type) { return type.id() == TypeId::map || type.id() == TypeId::multiset; }

/// The DECIMAL that holds every value of an integer type. A DECIMAL stays as it is.
DataType as_decimal(const DataType& type);

/// The narrowest type that holds the values of both, if there is one.
std::optional<DataType> common_type(const DataType& a, const DataType& b);

/// Of `+`, `-`, `*`, `/` or `%` on two numbers.
DataType arithmetic_type(char sign, const DataType& a, const DataType& b);

/// Whether values may go into a column of a table without a CAST.
bool is_assignable(const DataType& from, const DataType& to);

/// The same type with every part nullable, as all types are within a query.
DataType all_nullable(const DataType& type);

}  // namespace weir::detail::query
