#pragma once

#include <span>

#include "weir/detail/operator.hpp"
#include "weir/detail/short_list.hpp"

// The typed loops under IntervalJoin (operators/src/interval_join.hpp), which has the rules.
namespace weir::detail {

/// Also the number of the operator's input.
enum class JoinSide : std::uint8_t { left, right };

/// What the engine has worked out for one record.
struct JoinTimes {
  /// It pairs with the other side's records from `earliest` to `latest`.
  Millis earliest;
  Millis latest;
  /// The watermark from which it pairs no more.
  Millis expiry;
  /// The watermark by which its key should be swept.
  Millis sweep;
};

class JoinKernel {
public:
  virtual ~JoinKernel();

  virtual TableBase& keys() = 0;
  virtual TimerQueueBase& timers() = 0;

  /// Takes one record from `from` on for each of `times`, or fewer if the output fills, and returns how many. It emits
  /// the record's pairs and then buffers it. Buffered records whose expiry is `expired_until` or less are passed over.
  virtual std::size_t join(JoinSide side, Batch& batch, std::size_t from, std::span<const JoinTimes> times,
                           Millis expired_until) = 0;
  /// As Operator::fire: frees what has expired of the keys that are due. `next_sweep` is given the last expiry of a key
  /// that keeps some records.
  virtual bool sweep(std::size_t limit, FunctionRef<Millis(Millis last_expiry)> next_sweep) = 0;
};

using MakeJoinKernel = std::function<std::unique_ptr<JoinKernel>(OperatorContext&)>;

template <class L, class R, class LeftKey, class RightKey, class Fn>
class JoinKernelOf final : public JoinKernel {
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

  JoinKernelOf(OperatorContext& context, LeftKey left_key, RightKey right_key, Fn fn)
      : context_{context},
        left_key_{std::move(left_key)},
        right_key_{std::move(right_key)},
        fn_{std::move(fn)},
        table_{context.state.table<K, Buffers>("buffers")},
        keys_{table_.space()},
        timers_{context.state.timers<K>("timers")} {}

  TableBase& keys() override { return table_; }
  TimerQueueBase& timers() override { return timers_; }

  std::size_t join(JoinSide side, Batch& batch, std::size_t from, std::span<const JoinTimes> times,
                   Millis expired_until) override {
    if (side == JoinSide::left) {
      const auto pair = [this](const L& left, const R& right) -> decltype(auto) {
        return std::invoke(fn_, left, right);
      };
      return join_side<L, &Buffers::left, &Buffers::right>(batch, from, times, expired_until, left_key_, pair);
    }
    const auto pair = [this](const R& right, const L& left) -> decltype(auto) { return std::invoke(fn_, left, right); };
    return join_side<R, &Buffers::right, &Buffers::left>(batch, from, times, expired_until, right_key_, pair);
  }

  bool sweep(std::size_t limit, FunctionRef<Millis(Millis)> next_sweep) override {
    const Millis watermark = context_.watermark;
    return timers_.drain(
        watermark, limit, [&](Tag tag) { keys_.prefetch(tag); }, [] { return true; },
        [&](Millis time, KeyRef<K> key) {
          Buffers* buffers = keys_.edit(key);
          if (buffers == nullptr || !buffers->alarm.rings(time)) return;
          const Millis last_expiry = std::max(prune(buffers->left, watermark), prune(buffers->right, watermark));
          if (last_expiry == min_time) keys_.erase(key);
          else buffers->alarm.set(timers_, key, next_sweep(last_expiry));
        });
  }

private:
  template <class T, auto OwnSide, auto OtherSide, class KeyFn, class Pair>
  std::size_t join_side(Batch& batch, std::size_t from, std::span<const JoinTimes> all_times, Millis expired_until,
                        const KeyFn& key_of, Pair pair) {
    const T* const values = values_of<T>(batch);
    const Tag* const tags = batch.tags();
    std::size_t index = from;
    for (const JoinTimes& times : all_times) {
      if (index + prefetch_distance < batch.size()) keys_.prefetch(tags[index + prefetch_distance]);
      const T& record = values[index];
      const Millis time = batch.times()[index];
      const auto& value = std::invoke(key_of, record);
      const KeyRef<K> key{value, tags[index]};
      Buffers& buffers = keys_[key];

      const auto& others = buffers.*OtherSide;
      auto other = std::partition_point(others.begin(), others.end(),
                                        [&](const auto& held) { return held.time < times.earliest; });
      for (; other != others.end() && other->time <= times.latest; ++other) {
        if (other->expiry > expired_until) out_.push(pair(record, other->record), std::max(time, other->time));
      }
      hold(buffers.*OwnSide, record, time, times.expiry, expired_until);
      buffers.alarm.set(timers_, key, times.sweep);
      ++index;
      if (out_.full()) break;
    }
    return index - from;
  }

  template <class T>
  static void hold(auto& side, const T& record, Millis time, Millis expiry, Millis expired_until) {
    // Pruning moves the rest, so a long list waits until it would have to grow, and a fair part of it can go.
    if (!side.empty() && side.front().expiry <= expired_until) {
      const bool worth_it =
          side.size() <= 4 || (side.size() == side.capacity() && side[side.size() / 4].expiry <= expired_until);
      if (worth_it) prune(side, expired_until);
    }
    if (side.empty() || side.back().time <= time) return side.push_back({time, expiry, record});
    const auto place =
        std::partition_point(side.begin(), side.end(), [&](const auto& held) { return held.time <= time; });
    side.insert(place, Held<T>{time, expiry, record});
  }

  /// Frees what has expired, and returns when the rest will have.
  static Millis prune(auto& side, Millis expired_until) {
    const auto kept =
        std::find_if(side.begin(), side.end(), [&](const auto& held) { return held.expiry > expired_until; });
    side.erase(side.begin(), kept);
    bring_home(side);
    return side.empty() ? min_time : side.back().expiry;
  }

  OperatorContext& context_;
  LeftKey left_key_;
  RightKey right_key_;
  Fn fn_;
  Table<K, Buffers>& table_;
  Space<K, Buffers>& keys_;
  TimerQueue<K>& timers_;
  Output<Out> out_{context_.ports[0]};
};

}  // namespace weir::detail
