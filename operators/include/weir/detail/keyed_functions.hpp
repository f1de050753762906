#pragma once

#include "weir/process.hpp"

namespace weir {

template <class K, class V>
struct KeyedValue;
template <class L, class R>
struct Either;

namespace detail {

template <class K, class Aggregate>
struct RunningAggregate {
  using Out = KeyedValue<K, AggregateResult<Aggregate>>;
  Aggregate aggregate;
  std::optional<Ttl> ttl;
  ValueState<typename Aggregate::Accumulator> totals{};

  void open(KeyedSetup<K>& setup) {
    totals = setup.template value_state<typename Aggregate::Accumulator>("totals", ttl);
  }

  template <class T>
  void on_record(const T& record, KeyedContext<K, Out>& context) {
    auto& total = totals.edit(context);
    aggregate.add(total, record);
    context.emit({context.key(), aggregate.result(total)});
  }
};

template <class K, class T>
struct Deduplicate {
  Duration horizon;
  ValueState<Timestamp> kept{};

  void open(KeyedSetup<K>& setup) {
    kept = setup.template value_state<Timestamp>("last kept", Ttl{horizon, TimeDomain::event});
  }

  void on_record(const T& record, KeyedContext<K, T>& context) {
    const Timestamp* last = kept.get(context);
    const Millis time = millis(context.time());
    if (last != nullptr && within_horizon(time, millis(*last))) return context.count_filtered();
    if (last == nullptr || *last < context.time()) kept.set(context, context.time());
    context.emit(record);
  }

  bool within_horizon(Millis a, Millis b) const {
    return std::max(a, b) < saturating_add(std::min(a, b), horizon.count());
  }
};

/// The aggregate of a window join or cogroup.
template <class L, class R>
struct KeepBothSides {
  using Accumulator = std::pair<std::vector<L>, std::vector<R>>;
  static constexpr bool commutative = false;

  static void add(Accumulator& sides, const Either<L, R>& record) {
    if (record.left) sides.first.push_back(*record.left);
    if (record.right) sides.second.push_back(*record.right);
  }
  static void merge(Accumulator& sides, const Accumulator& other) {
    KeepRecords<L>{}.merge(sides.first, other.first);
    KeepRecords<R>{}.merge(sides.second, other.second);
  }
  static const Accumulator& result(const Accumulator& sides) { return sides; }
};

}  // namespace detail
}  // namespace weir
