#pragma once

#include <functional>

#include "weir/detail/batch.hpp"

// A user's functions as SQL calls them, through the descriptions of their types.
namespace weir::detail {

using TakeValue = FunctionRef<void(const void* value)>;

struct ErasedFunction {
  /// A tuple.
  const TypeInfo* arguments;
  const TypeInfo* result_type;
  std::function<void(FunctionRef<void(void* arguments)> fill, TakeValue take)> call;
};

template <class Result, class... Parameters>
ErasedFunction erase_function(std::function<Result(Parameters...)> function) {
  using Arguments = std::tuple<std::remove_cvref_t<Parameters>...>;
  const auto call = [function = std::move(function)](FunctionRef<void(void*)> fill, TakeValue take) {
    Arguments arguments{};
    fill(&arguments);
    const Result& result = std::apply(function, std::move(arguments));
    take(&result);
  };
  return {&type_info<Arguments>(), &type_info<std::remove_cvref_t<Result>>(), call};
}

/// Its state is the encoded accumulator, or empty for a new one.
struct ErasedAggregate {
  const TypeInfo* record;
  const TypeInfo* result_type;
  std::string accumulator_shape;
  std::function<void(std::string& state, std::size_t count, FunctionRef<void(std::size_t, void* record)> fill)> add;
  std::function<void(std::string_view state, TakeValue take)> result;
};

template <class T, class Aggregate>
ErasedAggregate erase_aggregate(const Aggregate& aggregate) {
  using Accumulator = typename Aggregate::Accumulator;
  using Result = std::remove_cvref_t<decltype(aggregate.result(std::declval<const Accumulator&>()))>;
  static constexpr auto load = [](std::string_view state) {
    return state.empty() ? Accumulator{} : from_bytes<Accumulator>(state);
  };
  const auto add = [aggregate](std::string& state, std::size_t count, FunctionRef<void(std::size_t, void*)> fill) {
    Accumulator accumulator = load(state);
    for (std::size_t i = 0; i < count; ++i) {
      T record{};
      fill(i, &record);
      aggregate.add(accumulator, record);
    }
    state = to_bytes(accumulator);
  };
  const auto result = [aggregate](std::string_view state, TakeValue take) {
    const Accumulator accumulator = load(state);
    const Result& value = aggregate.result(accumulator);
    take(&value);
  };
  return {&type_info<T>(), &type_info<Result>(), described_record_type<Accumulator>().text(), add, result};
}

}  // namespace weir::detail
