#pragma once

#include "weir/detail/collector.hpp"
#include "weir/detail/short_list.hpp"

namespace weir {

/// How far a right record's time may lie from a left one's: left + lower <= right <= left + upper.
class Interval {
public:
  Interval(Duration lower, Duration upper) : lower_{lower}, upper_{upper} {
    constexpr Duration longest{std::int64_t{1} << 58};
    if (lower > upper || lower < -longest || upper > longest)
      throw UsageError{"an interval's lower bound must not be above its upper bound, and neither may be endless."};
  }

  [[nodiscard]] Interval exclude_lower() const { return shifted(1, 0); }
  [[nodiscard]] Interval exclude_upper() const { return shifted(0, -1); }
  Duration lower() const { return lower_; }
  Duration upper() const { return upper_; }

private:
  Interval shifted(int lower, int upper) const {
    Interval changed = *this;
    changed.lower_ += Duration{lower};
    changed.upper_ += Duration{upper};
    return changed;
  }

  Duration lower_;
  Duration upper_;
};

inline Interval between(Duration lower, Duration upper) { return {lower, upper}; }

namespace detail {

/// Port 0 takes the pairs, and ports 1 and 2 the late records of the left and right.
///
/// Each record knows when it expires, and is passed over from then on. So one alarm per key is enough to free them.
template <class L, class R, class LeftKey, class RightKey, class Fn>
class IntervalJoin final : public Operator {
  using K = ResultOf<LeftKey, L>;

public:
  using Out = std::remove_cvref_t<std::invoke_result_t<Fn&, const L&, const R&>>;

  template <class T>
  struct Held {
    Millis time = 0;
    Millis expiry = 0;
    T record{};
    WEIR_FIELDS(Held, time, expiry, record)
  };
  /// Each side in order of time.
  struct Buffers {
    Alarm alarm;
    ShortList<Held<L>, sizeof(L) <= 16 ? 2 : 1> left;
    ShortList<Held<R>, sizeof(R) <= 16 ? 2 : 1> right;
    WEIR_FIELDS(Buffers, alarm, left, right)
  };

  IntervalJoin(OperatorContext& context, Interval interval, LeftKey left_key, RightKey right_key, Fn fn)
      : Operator{context},
        lower_{interval.lower().count()},
        upper_{interval.upper().count()},
        left_key_{std::move(left_key)},
        right_key_{std::move(right_key)},
        fn_{std::move(fn)},
        keys_{context.state.table<K, Buffers>("buffers").space()},
        timers_{context.state.timers<K>("timers")} {}

  std::size_t process(std::size_t input, Batch& batch, std::size_t from, std::size_t to) override {
    do {
      if (from + prefetch_distance < batch.size()) keys_.prefetch(batch.tags()[from + prefetch_distance]);
      if (input == 0) add<true>(values_of<L>(batch)[from], batch.times()[from], batch.tags()[from], left_key_);
      else add<false>(values_of<R>(batch)[from], batch.times()[from], batch.tags()[from], right_key_);
    } while (++from < to && !out_.full());
    return from;
  }

  bool fire(std::size_t limit) override {
    return timers_.drain(
        context_.watermark, limit, [&](Tag tag) { keys_.prefetch(tag); }, [] { return true; },
        [&](Millis time, KeyRef<K> key) {
          Buffers* buffers = keys_.edit(key);
          if (buffers == nullptr || !buffers->alarm.rings(time)) return;
          const Millis last_expiry = std::max(prune(buffers->left), prune(buffers->right));
          if (last_expiry == min_time) keys_.erase(key);
          else buffers->alarm.set(timers_, key, sweep_after(last_expiry, 8));
        });
  }

  void report() override {
    context_.metrics.open_windows = keys_.resident();
    context_.metrics.timers = timers_.resident();
  }

private:
  /// Some steps later on a coarse grid. A key that has proved busy gets more, as its own records free those before
  /// them.
  Millis sweep_after(Millis expiry, Millis steps) const {
    const auto grid =
        static_cast<Millis>(std::bit_floor(static_cast<std::uint64_t>(std::max<Millis>(upper_ - lower_, 1))));
    return saturating_add(expiry, steps * grid) | (grid - 1);
  }

  /// Frees what has expired, and returns when the rest will have.
  Millis prune(auto& side) const {
    side.erase(side.begin(), std::find_if(side.begin(), side.end(),
                                          [&](const auto& held) { return held.expiry > context_.watermark; }));
    bring_home(side);
    return side.empty() ? min_time : side.back().expiry;
  }

  template <bool IsLeft, class T, class KeyFn>
  void add(const T& record, Millis time, Tag tag, const KeyFn& key_of) {
    const Millis watermark = context_.watermark;
    if (time < watermark) [[unlikely]] {
      ++context_.metrics.records.late;
      context_.metrics.lateness.observe(saturating_add(watermark, -std::max(time, -max_time)));
      if (const Output<T> late{context_.ports[IsLeft ? 1 : 2]}; late.connected()) late.push(record, time);
      return;
    }
    const auto& key_value = std::invoke(key_of, record);
    const KeyRef<K> key{key_value, tag};
    Buffers& buffers = keys_[key];
    auto& own = std::get < IsLeft ? 0 : 1 > (std::tie(buffers.left, buffers.right));
    auto& others = std::get < IsLeft ? 1 : 0 > (std::tie(buffers.left, buffers.right));
    const Millis earliest = saturating_add(time, IsLeft ? lower_ : -upper_);
    const Millis latest = saturating_add(time, IsLeft ? upper_ : -lower_);
    auto other =
        std::partition_point(others.begin(), others.end(), [&](const auto& held) { return held.time < earliest; });
    for (; other != others.end() && other->time <= latest; ++other) {
      if (other->expiry <= watermark && watermark != max_time) continue;
      if constexpr (IsLeft)
        out_.push(std::invoke(fn_, record, std::as_const(other->record)), std::max(time, other->time));
      else out_.push(std::invoke(fn_, std::as_const(other->record), record), std::max(time, other->time));
    }
    // As in Flink, a record that is due on arrival stays until the watermark next rises.
    const Millis expiry = std::max({time, latest, saturating_add(watermark, 1)});
    if (!own.empty() && own.front().expiry <= watermark && watermark != max_time &&
        (own.size() == own.capacity() || own.size() <= 4))
      prune(own);
    if (own.empty() || own.back().time <= time) {
      own.push_back({time, expiry, record});
    } else {
      own.insert(std::partition_point(own.begin(), own.end(), [&](const auto& held) { return held.time <= time; }),
                 Held<T>{time, expiry, record});
    }
    buffers.alarm.set(timers_, key, sweep_after(expiry, 2));
  }

  Millis lower_;
  Millis upper_;
  LeftKey left_key_;
  RightKey right_key_;
  Fn fn_;
  Space<K, Buffers>& keys_;
  TimerQueue<K>& timers_;
  Output<Out> out_{context_.ports[0]};
};

}  // namespace detail
}  // namespace weir
