#pragma once

#include "weir/process.hpp"

namespace weir {

/// A key's running aggregate after one more record.
template <class K, class V>
struct KeyedValue {
  K key{};
  V value{};

  friend bool operator==(const KeyedValue&, const KeyedValue&) = default;
  WEIR_FIELDS(KeyedValue, key, value)
};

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
    if (last != nullptr && time < saturating_add(millis(*last), horizon.count()) &&
        millis(*last) < saturating_add(time, horizon.count()))
      return context.count_filtered();
    if (last == nullptr || *last < context.time()) kept.set(context, context.time());
    context.emit(record);
  }
};

}  // namespace detail
}  // namespace weir
