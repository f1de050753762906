#pragma once

#include <variant>

#include "core/src/column.hpp"
#include "formats/src/value_error.hpp"

namespace weir::detail::query {

/// One SQL value outside a column, for constants and for functions that take any type. Its type is kept beside it.
///
/// Integers, dates, times and intervals are the number that their column holds, and so is a decimal. A FLOAT is a
/// double. An array or row is a list, and a map is a list of pairs.
class Value {
public:
  using List = std::vector<Value>;

  Value() = default;
  template <std::same_as<bool> Bool>
  Value(Bool boolean) : held_{boolean} {}
  Value(int integer) : held_{std::int64_t{integer}} {}
  Value(std::int64_t integer) : held_{integer} {}
  Value(double real) : held_{real} {}
  Value(Int128 decimal) : held_{decimal} {}
  Value(std::string text) : held_{std::move(text)} {}
  Value(List items) : held_{std::move(items)} {}
  template <class T>
  Value(std::optional<T> maybe) : Value{maybe ? Value(std::move(*maybe)) : Value{}} {}

  bool is_null() const { return held_.index() == 0; }
  bool boolean() const { return std::get<bool>(held_); }
  std::int64_t integer() const { return std::get<std::int64_t>(held_); }
  double real() const { return std::get<double>(held_); }
  Int128 decimal() const { return std::get<Int128>(held_); }
  const std::string& text() const { return std::get<std::string>(held_); }
  const List& items() const { return std::get<List>(held_); }

  /// For values of one type. NULL is the lowest, and NaN the highest.
  friend int compare(const Value& a, const Value& b);
  friend bool operator==(const Value& a, const Value& b) { return compare(a, b) == 0; }
  friend bool operator<(const Value& a, const Value& b) { return compare(a, b) < 0; }

private:
  std::variant<std::monostate, bool, std::int64_t, double, Int128, std::string, List> held_;
};

Value value_at(const Column& column, std::size_t row);
void append_value(Column& column, const Value& value);

/// Appends bytes that sort as the value does. None is the start of another.
void append_sort_key(std::string& out, const Column& column, std::size_t row, bool descending = false,
                     bool nulls_first = true);
void append_sort_key(std::string& out, std::int64_t number);

}  // namespace weir::detail::query
