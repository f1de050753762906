#pragma once

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>
#include <boost/describe/enumerators.hpp>
#include <boost/describe/members.hpp>
#include <boost/mp11/algorithm.hpp>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>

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

  static Number of(std::int64_t value) { return {true, value, static_cast<double>(value)}; }
  static Number of(double value) { return {false, 0, value}; }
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

namespace detail {

template <class T>
concept Described = boost::describe::has_describe_members<T>::value;
template <class T>
concept Scalar = (std::is_arithmetic_v<T> && sizeof(T) <= 8) || std::is_enum_v<T> || std::same_as<T, Timestamp> ||
                 std::same_as<T, Duration>;
template <class T>
concept Text = std::same_as<T, std::string>;
template <class T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;
template <class T>
concept TupleLike = requires { std::tuple_size<T>::value; };
template <class T>
concept Composite = Described<T> || TupleLike<T>;
template <class T>
concept Container = !Text<T> && !Composite<T> && requires(T& c, typename T::value_type v) {
  c.insert(c.end(), std::move(v));
  c.size();
};
template <class T>
concept Map = Container<T> && requires { typename T::mapped_type; };

template <class T>
struct ElementOf {
  using type = typename T::value_type;
};
template <Map T>
struct ElementOf<T> {
  using type = std::pair<typename T::key_type, typename T::mapped_type>;
};
template <class T>
using Element = typename ElementOf<T>::type;

template <class T>
using Members = boost::describe::describe_members<T, boost::describe::mod_public>;

/// Calls `visit(name, field)` for each field of a record, or with an empty name for each part of a tuple.
template <class T, class Visit>
constexpr void for_each_field(T& value, Visit&& visit) {
  using Plain = std::remove_const_t<T>;
  if constexpr (Described<Plain>) {
    [&]<template <class...> class List, class... Member>(List<Member...>) {
      (visit(Member::name, value.*Member::pointer), ...);
    }(Members<Plain>{});
  } else {
    std::apply([&](auto&... part) { (visit("", part), ...); }, value);
  }
}

/// Whether `Test<F>::value` holds for the type F of every field.
template <class T, template <class> class Test>
constexpr bool all_fields() {
  if constexpr (Described<T>) {
    return []<template <class...> class List, class... Member>(List<Member...>) {
      return (Test<std::remove_cvref_t<decltype(std::declval<T&>().*Member::pointer)>>::value && ...);
    }(Members<T>{});
  } else {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (Test<std::tuple_element_t<I, T>>::value && ...);
    }(std::make_index_sequence<std::tuple_size_v<T>>{});
  }
}

template <class T>
struct IsEncodable {
  static constexpr bool value = [] {
    if constexpr (Scalar<T> || Text<T>) return true;
    else if constexpr (Optional<T> || Container<T>) return IsEncodable<Element<T>>::value;
    else if constexpr (Composite<T>) return std::is_default_constructible_v<T> && all_fields<T, IsEncodable>();
    else return false;
  }();
};

}  // namespace detail

/// A type that Weir can read, write and keep: a number, string, time, optional, container, tuple or WEIR_RECORD of
/// such.
template <class T>
concept Encodable = detail::IsEncodable<T>::value;

namespace detail {

template <class T>
constexpr void require_description() {
  static_assert(Encodable<T>,
                "weir: this type, or one of its fields, has no description. Add WEIR_RECORD(Type, field, ...) after "
                "its definition.");
}

}  // namespace detail
}  // namespace weir
