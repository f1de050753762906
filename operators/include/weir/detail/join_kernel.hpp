#pragma once

#include <span>

#include "weir/detail/upcoming_records.hpp"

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
  /// Whether the last record that it took has more pairs than the output had room for. Nothing else may be done until
  /// `resume` has emitted them, as far as there is room each time.
  virtual bool halfway() const = 0;
  virtual void resume() = 0;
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
  struct TimeAndExpiry {
    Millis time = 0;
    Millis expiry = 0;
    WEIR_FIELDS(TimeAndExpiry, time, expiry)
  };
  /// A side's records are in order of time, and so of expiry.
  template <class T>
  struct Traits : NothingDue {
    using Item = Held<T>;
    using Tail = ShortList<Item, sizeof(T) <= 16 ? 2 : 1>;
    using Order = TimeAndExpiry;
    static Order order_of(const Item& held) { return {held.time, held.expiry}; }
  };
  struct Buffers {
    Alarm alarm;
    Paged<typename Traits<L>::Tail> left;
    Paged<typename Traits<R>::Tail> right;
    WEIR_FIELDS(Buffers, alarm, left, right)
  };
  /// A record that is yet to be paired with the other side's from the index `next` on.
  template <class T>
  struct Probe {
    T record{};
    Millis time = 0;
    Millis latest = 0;
    Millis expired_until = 0;
    std::uint64_t next = 0;
    WEIR_FIELDS(Probe, record, time, latest, expired_until, next)
  };

  JoinKernelOf(OperatorContext& context, LeftKey left_key, RightKey right_key, Fn fn)
      : context_{context},
        fn_{std::move(fn)},
        table_{context.state.table<K, Buffers>("buffers")},
        keys_{table_.space()},
        timers_{context.state.timers<K>("timers")},
        left_{context.state, "left", std::move(left_key)},
        right_{context.state, "right", std::move(right_key)} {}

  TableBase& keys() override { return table_; }
  TimerQueueBase& timers() override { return timers_; }

  std::size_t join(JoinSide side, Batch& batch, std::size_t from, std::span<const JoinTimes> times,
                   Millis expired_until) override {
    if (side == JoinSide::left) return join_side(left_, right_, batch, from, times, expired_until);
    return join_side(right_, left_, batch, from, times, expired_until);
  }

  bool halfway() const override { return !left_.under_way.empty() || !right_.under_way.empty(); }

  void resume() override {
    if (!left_.under_way.empty()) resume_side(left_, right_);
    else resume_side(right_, left_);
  }

  bool sweep(std::size_t limit, FunctionRef<Millis(Millis)> next_sweep) override {
    const Millis watermark = context_.watermark;
    return timers_.drain(
        watermark, limit, [&](Tag tag) { keys_.prefetch(tag); }, [] { return true; },
        [&](Millis time, KeyRef<K> key) {
          Buffers* buffers = keys_.edit(key);
          if (buffers == nullptr || !buffers->alarm.rings(time)) return;
          const Millis last_expiry =
              std::max(prune(left_, *buffers, key, watermark), prune(right_, *buffers, key, watermark));
          if (last_expiry == min_time) keys_.erase(key);
          else buffers->alarm.set(timers_, key, next_sweep(last_expiry));
        });
  }

private:
  template <JoinSide Which, class Record, class KeyFn>
  struct Side {
    using T = Record;
    static constexpr bool is_left = Which == JoinSide::left;

    Side(InstanceState& state, const std::string& name, KeyFn key_fn)
        : key_of{std::move(key_fn)},
          pages{state.pages<K, Traits<T>>("buffers", name + " pages")},
          under_way{state.list<Probe<T>>(name + " record under way", Redistribution::split)} {}

    static auto& slot(Buffers& buffers) {
      if constexpr (is_left) return buffers.left;
      else return buffers.right;
    }
    PagedList<K, Traits<T>> list(Buffers& buffers, KeyRef<K> key) const { return {slot(buffers), pages, key}; }

    KeyFn key_of;
    Pages<K, Traits<T>>& pages;
    /// One at most. Only an unaligned checkpoint can hold it, so it is restored beside the same buffers.
    std::vector<Probe<T>>& under_way;
  };

  template <class Own, class Other>
  std::size_t join_side(Own& own, Other& other, Batch& batch, std::size_t from, std::span<const JoinTimes> all_times,
                        Millis expired_until) {
    using T = typename Own::T;
    const UpcomingRecords<T, decltype(own.key_of)> upcoming{context_, batch, from, own.key_of};
    const T* const values = values_of<T>(batch);
    const Tag* const tags = batch.tags();
    std::size_t index = from;
    for (const JoinTimes& times : all_times) {
      if (index + prefetch_distance < batch.size()) keys_.prefetch(tags[index + prefetch_distance]);
      const T& record = values[index];
      const Millis time = batch.times()[index];
      const auto& value = std::invoke(std::as_const(own.key_of), record);
      const KeyRef<K> key{value, tags[index]};
      Buffers& buffers = keys_[key];

      const auto others = other.list(buffers, key);
      const std::size_t first = others.partition_point([&](TimeAndExpiry held) { return held.time < times.earliest; });
      if (const auto next = emit_pairs<Own>(record, time, times.latest, expired_until, others, first)) [[unlikely]]
        own.under_way.push_back({record, time, times.latest, expired_until, *next});
      // Pruning moves the rest, so a longer list waits until a fair part of it can go. One with pages waits for a
      // sweep.
      const auto& tail = own.slot(buffers).tail;
      if (!tail.empty() && tail[tail.size() <= 4 ? 0 : tail.size() / 4].expiry <= expired_until)
        prune(own, buffers, key, expired_until);
      if (tail.empty() || tail.back().time <= time) own.list(buffers, key).push_back({time, times.expiry, record});
      else insert_by_time(own.list(buffers, key), {time, times.expiry, record});
      buffers.alarm.set(timers_, key, times.sweep);
      ++index;
      if (out_.full()) break;
    }
    return index - from;
  }

  template <class Own, class Other>
  void resume_side(Own& own, Other& other) {
    auto& probe = own.under_way.front();
    const auto& value = std::invoke(std::as_const(own.key_of), std::as_const(probe.record));
    const KeyRef<K> key{value, tag_of(hash_key(value))};
    const auto others = other.list(keys_[key], key);
    const auto next = emit_pairs<Own>(probe.record, probe.time, probe.latest, probe.expired_until, others, probe.next);
    if (next) probe.next = *next;
    else own.under_way.clear();
  }

  /// Returns where to go on, if the output has filled. It emits a pair first, so that it always gets further.
  template <class Own>
  [[gnu::always_inline]] std::optional<std::size_t> emit_pairs(const typename Own::T& record, Millis time,
                                                               Millis latest, Millis expired_until, const auto& others,
                                                               std::size_t first) {
    std::optional<std::size_t> next;
    others.visit(first, [&](std::size_t index, const auto& held) {
      if (held.time > latest) return false;
      if (index > first && out_.full()) [[unlikely]] {
        next = index;
        return false;
      }
      if (held.expiry <= expired_until) return true;
      if constexpr (Own::is_left) out_.push(std::invoke(fn_, record, held.record), std::max(time, held.time));
      else out_.push(std::invoke(fn_, held.record, record), std::max(time, held.time));
      return true;
    });
    return next;
  }

  template <class T>
  [[gnu::always_inline]] static void insert_by_time(PagedList<K, Traits<T>> list, Held<T>&& held) {
    list.insert(list.partition_point([&](TimeAndExpiry other) { return other.time <= held.time; }), std::move(held));
  }

  /// Frees what has expired, and returns when the rest will have.
  static Millis prune(auto& side, Buffers& buffers, KeyRef<K> key, Millis expired_until) {
    auto list = side.list(buffers, key);
    list.erase(0, list.partition_point([&](TimeAndExpiry held) { return held.expiry <= expired_until; }));
    return list.empty() ? min_time : side.slot(buffers).tail.back().expiry;
  }

  OperatorContext& context_;
  Fn fn_;
  Table<K, Buffers>& table_;
  Space<K, Buffers>& keys_;
  TimerQueue<K>& timers_;
  Side<JoinSide::left, L, LeftKey> left_;
  Side<JoinSide::right, R, RightKey> right_;
  Output<Out> out_{context_.ports[0]};
};

}  // namespace weir::detail
