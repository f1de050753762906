// What a window or a key's records add up to: the built-in aggregates, and how to write your own.
//
// An aggregate is a copyable object with
//
//   using Accumulator = ...;                               // Encodable; Accumulator{} means "no records"
//   void add(Accumulator&, const Record&) const;
//   void merge(Accumulator&, const Accumulator&) const;    // optional; sessions need it
//   Result result(const Accumulator&) const;
//
// Sliding windows merge parts in any order. An aggregate for which order matters says
// `static constexpr bool commutative = false`, or has no merge, and is then kept once per window.
#pragma once

#include <functional>

#include "weir/detail/folds.hpp"

namespace weir {

/// The number of records.
inline detail::Count count() { return {}; }

/// The sum of a field or function of the record: in 64 bits for integers, where overflow fails the job. Floating-point
/// numbers are summed exactly and rounded once, so their order does not matter.
/// This and the next three leave out empty optionals, and give an empty one if there was no value.
template <class Field = std::identity>
detail::OverField<detail::SumOf, Field> sum(Field field = {}) {
  return {std::move(field)};
}
template <class Field = std::identity>
detail::OverField<detail::MinOf, Field> min(Field field = {}) {
  return {std::move(field)};
}
template <class Field = std::identity>
detail::OverField<detail::MaxOf, Field> max(Field field = {}) {
  return {std::move(field)};
}
template <class Field = std::identity>
detail::OverField<detail::MeanOf, Field> mean(Field field = {}) {
  return {std::move(field)};
}

/// The `count` records with the largest `by`, largest first. Put a tie-breaker into `by` if ties must be repeatable.
template <class By = std::identity>
detail::Top<By> top(std::size_t count, By by = {}) {
  return {count, std::move(by)};
}

/// Several aggregates at once. The result is a tuple of theirs.
template <class... Aggregates>
detail::Several<Aggregates...> all_of(Aggregates... aggregates) {
  return {{std::move(aggregates)...}};
}

}  // namespace weir
