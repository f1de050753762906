// Describing your own types as records, so that Weir can read, write and save them.
#pragma once

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>
#include <cstdint>
#include <string>

#include "weir/decimal.hpp"
#include "weir/detail/reflection.hpp"
#include "weir/time.hpp"

/// Describes a struct's fields, after the struct and in its namespace. One description serves JSON, CSV and state.
#define WEIR_RECORD(Type, ...) BOOST_DESCRIBE_STRUCT(Type, (), (__VA_ARGS__))

/// The same from inside the struct, for templates and nested types.
#define WEIR_FIELDS(Type, ...) BOOST_DESCRIBE_CLASS(Type, (), (__VA_ARGS__), (), ())

/// Names an enum's values, so that they are read and written as text.
#define WEIR_ENUM(Type, ...) BOOST_DESCRIBE_ENUM(Type, __VA_ARGS__)

namespace weir {

/// A field that may hold a whole number or a fraction; whole numbers stay exact.
struct Number {
  bool whole = true;
  std::int64_t integer = 0;  ///< The value, if `whole`.
  double real = 0;           ///< The value, as near as a double gets.

  static Number of(std::int64_t value) { return {.whole = true, .integer = value, .real = static_cast<double>(value)}; }
  static Number of(double value) { return {.whole = false, .real = value}; }
  friend bool operator<(const Number& a, const Number& b) {
    return a.whole && b.whole ? a.integer < b.integer : a.real < b.real;
  }
  friend bool operator==(const Number&, const Number&) = default;
};
WEIR_RECORD(Number, whole, integer, real);

/// One line of valid JSON, read and written as it stands.
struct Json {
  std::string text;
};
WEIR_RECORD(Json, text);

/// No value: the key of a stream without one, or state that holds nothing.
struct None {
  friend bool operator==(None, None) = default;
};
WEIR_RECORD(None);

/// What Weir can read, write and keep: a number, string, time, optional, container, tuple or WEIR_RECORD of such.
template <class T>
concept Encodable = detail::IsEncodable<T>::value;

}  // namespace weir
