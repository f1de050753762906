#pragma once

#include <algorithm>
#include <boost/callable_traits/args.hpp>
#include <boost/callable_traits/return_type.hpp>

#include "expression.hpp"

// Makes a kernel of a function for one row.
namespace weir::detail::query {

/// Values of a known type. A loop holds one of these in registers, where it would read a Column's pointers anew.
template <class T>
class TypedValues {
public:
  explicit TypedValues(const Values& values)
      : values_{values},
        data_{std::same_as<T, bool> ? values.column->parts().booleans.data() : values.column->parts().values.data()} {}

  [[gnu::always_inline]] T operator[](std::size_t row) const {
    if constexpr (std::same_as<T, std::string_view>)
      return values_.column->parts().blocks.text_of(reinterpret_cast<const TextView*>(data_)[values_.at(row)]);
    else if constexpr (std::same_as<T, bool>) return Bitmap::bit_at(data_, values_.at(row));
    else return reinterpret_cast<const T*>(data_)[values_.at(row)];
  }

private:
  Values values_;
  const char* data_;
};

template <class T>
[[gnu::always_inline]] inline T read_as(const Values& values, std::size_t row) {
  return TypedValues<T>{values}[row];
}

template <class T>
[[gnu::always_inline]] inline void append_result(Column& out, const T& result) {
  if constexpr (requires { result.has_value(); }) {
    if (result) append_result(out, *result);
    else out.append_null();
  } else if constexpr (std::convertible_to<T, std::string_view>) {
    out.append_text(result);
  } else if constexpr (std::same_as<T, bool>) {
    out.append_boolean(result);
  } else if constexpr (std::same_as<T, Value>) {
    append_value(out, result);
  } else if constexpr (std::ranges::range<T>) {
    for (const auto& item : result) append_result(out.child(0), item);
    out.finish_list();
  } else {
    out.append(result);
  }
}

/// Appends `compute(row)` for each row, or NULL where an argument is.
template <class Compute>
[[gnu::always_inline]] inline void for_rows_without_nulls(KernelCall& call, Compute compute) {
  const auto may_be_null = [](const Values& values) { return values.column->may_have_nulls(); };
  const bool checked = std::ranges::any_of(call.arguments, may_be_null);
  using Result = decltype(compute(0));
  if constexpr (std::same_as<Result, bool>) {
    if (!checked) return call.out.append_booleans(call.rows, compute);
  } else if constexpr (std::is_arithmetic_v<Result> || std::same_as<Result, Int128>) {
    if (!checked) {
      std::size_t row = 0;
      for (Result& result : call.out.extend<Result>(call.rows)) result = compute(row++);
      return;
    }
  }
  std::size_t row = 0;
  if constexpr (std::same_as<Result, std::optional<std::int64_t>>) {
    // Mostly there is no NULL, so all up to the first go the quick way.
    const std::span<std::int64_t> results = call.out.extend<std::int64_t>(checked ? 0 : call.rows);
    for (Result result; row < results.size() && (result = compute(row)); ++row) results[row] = *result;
    if (row < results.size()) {
      call.out.truncate(call.out.size() - results.size() + row++);
      call.out.append_null();
    }
  }
  for (; row < call.rows; ++row) {
    const auto is_null = [row](const Values& values) { return values.is_null(row); };
    if (checked && std::ranges::any_of(call.arguments, is_null)) call.out.append_null();
    else append_result(call.out, compute(row));
  }
}

template <class Function, class... Arguments, std::size_t... Index>
Kernel kernel_with(Function function, const std::tuple<Arguments...>* /*types*/, std::index_sequence<Index...>) {
  return [function = std::move(function)](KernelCall& call) mutable {
    [[maybe_unused]] const std::tuple<TypedValues<Arguments>...> arguments{
        TypedValues<Arguments>{call.arguments[Index]}...};
    for_rows_without_nulls(
        call, [&]([[maybe_unused]] std::size_t row) { return function(std::get<Index>(arguments)[row]...); });
  };
}

/// The function's parameters are what its arguments' columns hold. An optional result may be NULL.
template <class Function>
Kernel typed_kernel(Function function) {
  using Parameters = boost::callable_traits::args_t<Function>;
  return kernel_with(std::move(function), static_cast<const Parameters*>(nullptr),
                     std::make_index_sequence<std::tuple_size_v<Parameters>>{});
}

/// For arguments of any type.
using ValueFunction = std::function<Value(const Value::List& arguments)>;
enum class OnNull : std::uint8_t { give_null, call };
Kernel value_kernel(ValueFunction function, OnNull on_null = OnNull::give_null);

}  // namespace weir::detail::query
