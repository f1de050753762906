#pragma once

#include <boost/describe/enumerators.hpp>
#include <boost/describe/members.hpp>
#include <boost/mp11/algorithm.hpp>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>

#include "weir/decimal.hpp"
#include "weir/time.hpp"

// What kind of type a record or field is, and how its fields are walked, at compile time.
namespace weir::detail {

template <class T>
concept Described = boost::describe::has_describe_members<T>::value;
template <class T>
concept Scalar = (std::is_arithmetic_v<T> && sizeof(T) <= 8) || std::is_enum_v<T> || std::same_as<T, Timestamp> ||
                 std::same_as<T, Duration> || std::same_as<T, Decimal>;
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

/// Stands for any field in a struct's braces. Never called.
template <std::size_t>
struct AnyField {
  template <class Field>
  operator Field&() const&&;
};

template <class T>
struct AnyBaseOf {
  template <class Base>
    requires std::derived_from<T, Base> && (!std::same_as<T, Base>)
  operator Base() const;
};

template <class T, std::size_t... I>
constexpr bool takes_initializers(std::index_sequence<I...>) {
  return requires { T{AnyField<I>{}...}; };
}

/// Whether a plain struct has more fields than its description names. False for any other type, where that cannot be
/// told.
template <class T>
constexpr bool has_undescribed_fields() {
  if constexpr (!Described<T> || !std::is_aggregate_v<T> || requires { T{AnyBaseOf<T>{}}; }) return false;
  else return takes_initializers<T>(std::make_index_sequence<boost::mp11::mp_size<Members<T>>::value + 1>{});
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

template <class T>
constexpr void require_description() {
  constexpr bool described = IsEncodable<T>::value;
  static_assert(described,
                "weir: this type, or one of its fields, has no description. Add WEIR_RECORD(Type, field, ...) after "
                "its definition.");
}

}  // namespace weir::detail
