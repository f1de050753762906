#pragma once

#include <span>

#include "weir/detail/recent_records.hpp"
#include "weir/detail/upcoming_records.hpp"

// The typed loops under IntervalJoin (operators/src/interval_join.hpp), which has the rules.
//
// A key's records are either all in the table, or all among the recent ones, which cost less while they are few.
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
};

/// When a key is next swept. Sweeps are put off to the points of a grid, so that a key's records share them.
struct JoinSweeps {
  /// A power of two.
  Millis grid = 1;

  Millis first_after(Millis expiry) const { return saturating_add(expiry, 2 * grid) | (grid - 1); }
  /// A key that has proved busy waits longer, as its own records free those before them.
  Millis next_after(Millis expiry) const { return saturating_add(expiry, 8 * grid) | (grid - 1); }
};

class JoinKernel {
public:
  virtual ~JoinKernel();

  virtual TableBase& keys() = 0;
  virtual TimerQueueBase& timers() = 0;
  virtual std::size_t recent_count() const = 0;
  /// Moves the recent records into the table, which a snapshot holds.
  virtual void store_recent() = 0;

  /// Takes one record from `from` on for each of `times`, or fewer if the output fills, and returns how many. It emits
  /// the record's pairs and then buffers it. Buffered records whose expiry is `expired_until` or less are passed over.
  virtual std::size_t join(JoinSide side, Batch& batch, std::size_t from, std::span<const JoinTimes> times,
                           Millis expired_until) = 0;
  /// Whether the last record that it took has more pairs than the output had room for. Nothing else may be done until
  /// `resume` has emitted them, as far as there is room each time.
  virtual bool halfway() const = 0;
  virtual void resume() = 0;
  /// As Operator::fire: frees what has expired of the keys that are due.
  virtual bool sweep(std::size_t limit) = 0;

  void sweep_by(JoinSweeps sweeps) { sweeps_ = sweeps; }

protected:
  JoinSweeps sweeps_;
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
        backing_{context.state.backing()},
        fn_{std::move(fn)},
        table_{context.state.table<K, Buffers>("buffers")},
        keys_{table_.space()},
        timers_{context.state.timers<K>("timers")},
        left_{context.state, "left", std::move(left_key)},
        right_{context.state, "right", std::move(right_key)} {}

  TableBase& keys() override { return table_; }
  TimerQueueBase& timers() override { return timers_; }
  std::size_t recent_count() const override { return left_.recent.size() + right_.recent.size(); }

  [[gnu::noinline]] void store_recent() override {
    store_recent_of(left_);
    store_recent_of(right_);
    count_recent_bytes();
  }

  std::size_t join(JoinSide side, Batch& batch, std::size_t from, std::span<const JoinTimes> times,
                   Millis expired_until) override {
    forget_expired(expired_until);
    if (!has_room_for_recent() && recent_count() > 0) store_recent();
    const std::size_t taken = side == JoinSide::left ? join_side(left_, right_, batch, from, times, expired_until)
                                                     : join_side(right_, left_, batch, from, times, expired_until);
    count_recent_bytes();
    return taken;
  }

  bool halfway() const override { return !left_.under_way.empty() || !right_.under_way.empty(); }

  void resume() override {
    if (!left_.under_way.empty()) resume_side(left_, right_);
    else resume_side(right_, left_);
  }

  bool sweep(std::size_t limit) override {
    const Millis watermark = context_.watermark;
    forget_expired(watermark);
    left_.recent.give_back_memory();
    right_.recent.give_back_memory();
    count_recent_bytes();
    return timers_.drain(
        watermark, limit, [&](Tag tag) { keys_.prefetch(tag); }, [] { return true; },
        [&](Millis time, KeyRef<K> key) {
          Buffers* buffers = keys_.edit(key);
          if (buffers == nullptr || !buffers->alarm.rings(time)) return;
          const Millis last_expiry =
              std::max(prune(left_, *buffers, key, watermark), prune(right_, *buffers, key, watermark));
          if (last_expiry == min_time) keys_.erase(key);
          else buffers->alarm.set(timers_, key, sweeps_.next_after(last_expiry));
        });
  }

private:
  /// With more records than this in a bucket, the table's search by time is quicker.
  static constexpr std::size_t longest_chain = 32;
  /// A barrier waits until they are stored.
  static constexpr std::size_t most_recent_bytes = 32 << 20;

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
    RecentRecords<Held<T>> recent;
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
    const bool keeps_recent = has_room_for_recent();
    const std::size_t last = batch.size() - 1;
    std::size_t index = from;
    for (const JoinTimes& times : all_times) {
      const auto tag_ahead = [&](std::size_t distance) { return tags[std::min(index + distance, last)]; };
      const bool table_in_use = keys_.resident() > 0;
      if (table_in_use) keys_.prefetch(tag_ahead(prefetch_distance));
      own.recent.prefetch_bucket(tag_ahead(prefetch_distance));
      other.recent.prefetch_bucket(tag_ahead(prefetch_distance));
      other.recent.prefetch_newest(tag_ahead(prefetch_distance * 2 / 3));
      other.recent.prefetch_second(tag_ahead(prefetch_distance / 3));

      const T& record = values[index];
      const Millis time = batch.times()[index];
      const auto& value = std::invoke(std::as_const(own.key_of), record);
      const KeyRef<K> key{value, tags[index]};
      const bool may_be_recent = keeps_recent && !(table_in_use && keys_.find(key) != nullptr);
      if (may_be_recent && pair_with_recent<Own>(other, key, record, time, times, expired_until))
        own.recent.push(key.tag, {time, times.expiry, record});
      else join_in_table(own, other, key, record, time, times, expired_until);
      ++index;
      if (out_.full()) break;
    }
    return index - from;
  }

  /// False if the key has too many, and is in the table from now on.
  template <class Own, class Other>
  [[gnu::always_inline]] bool pair_with_recent(Other& other, KeyRef<K> key, const typename Own::T& record, Millis time,
                                               const JoinTimes& times, Millis expired_until) {
    using Partner = Held<typename Other::T>;
    std::array<const Partner*, longest_chain> partners;
    std::size_t count = 0;
    const bool are_few = other.recent.visit_bucket(key.tag, longest_chain, [&](Tag tag, const Partner& held) {
      partners[count] = &held;
      count += static_cast<std::size_t>(tag == key.tag) & static_cast<std::size_t>(held.time >= times.earliest) &
               static_cast<std::size_t>(held.time <= times.latest) &
               static_cast<std::size_t>(held.expiry > expired_until);
    });
    if (!are_few) [[unlikely]] {
      store_recent();
      return false;
    }
    // As from the table, pairs come in order of time, and then of arrival.
    for (; count > 0; --count) {
      std::size_t first = count - 1;
      for (std::size_t i = first; i-- > 0;) first = partners[i]->time < partners[first]->time ? i : first;
      const Partner& held = *partners[first];
      for (; first + 1 < count; ++first) partners[first] = partners[first + 1];
      const K& its_key = std::invoke(std::as_const(other.key_of), held.record);
      if (same_key(its_key, key.key)) emit_pair<Own>(record, time, held);
    }
    return true;
  }

  template <class Own, class Other>
  void join_in_table(Own& own, Other& other, KeyRef<K> key, const typename Own::T& record, Millis time,
                     const JoinTimes& times, Millis expired_until) {
    Buffers& buffers = keys_[key];
    const auto others = other.list(buffers, key);
    const std::size_t first = others.partition_point([&](TimeAndExpiry held) { return held.time < times.earliest; });
    if (const auto next = emit_pairs<Own>(record, time, times.latest, expired_until, others, first)) [[unlikely]]
      own.under_way.push_back({record, time, times.latest, expired_until, *next});
    // Pruning moves the rest, so a longer list waits until a fair part of it can go. One with pages waits for a sweep.
    const auto& tail = own.slot(buffers).tail;
    if (!tail.empty() && tail[tail.size() <= 4 ? 0 : tail.size() / 4].expiry <= expired_until)
      prune(own, buffers, key, expired_until);
    buffer(own, buffers, key, {time, times.expiry, record});
  }

  template <class Own>
  [[gnu::always_inline]] void buffer(Own& own, Buffers& buffers, KeyRef<K> key, Held<typename Own::T>&& held) {
    buffers.alarm.set(timers_, key, sweeps_.first_after(held.expiry));
    const auto& tail = own.slot(buffers).tail;
    if (tail.empty() || tail.back().time <= held.time) own.list(buffers, key).push_back(std::move(held));
    else insert_by_time(own.list(buffers, key), std::move(held));
  }

  template <class Own>
  void store_recent_of(Own& own) {
    own.recent.take_all([&](Tag tag, Held<typename Own::T>&& held) {
      const K value = std::invoke(std::as_const(own.key_of), std::as_const(held.record));
      const KeyRef<K> key{value, tag};
      keys_.count_heap(heap_bytes(held.record));
      buffer(own, keys_[key], key, std::move(held));
    });
  }

  void forget_expired(Millis expired_until) {
    left_.recent.forget_expired(expired_until);
    right_.recent.forget_expired(expired_until);
  }

  /// They cannot be evicted, so they get only a small part of the memory.
  bool has_room_for_recent() const {
    return !table_.spilled() && backing_.unevictable_bytes < std::min(most_recent_bytes, backing_.memory_share / 4);
  }
  void count_recent_bytes() { backing_.unevictable_bytes = left_.recent.bytes() + right_.recent.bytes(); }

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
      if (held.expiry > expired_until) emit_pair<Own>(record, time, held);
      return true;
    });
    return next;
  }

  template <class Own>
  [[gnu::always_inline]] void emit_pair(const typename Own::T& record, Millis time, const auto& held) {
    if constexpr (Own::is_left) out_.push(std::invoke(fn_, record, held.record), std::max(time, held.time));
    else out_.push(std::invoke(fn_, held.record, record), std::max(time, held.time));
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
  StateBacking& backing_;
  Fn fn_;
  Table<K, Buffers>& table_;
  Space<K, Buffers>& keys_;
  TimerQueue<K>& timers_;
  Side<JoinSide::left, L, LeftKey> left_;
  Side<JoinSide::right, R, RightKey> right_;
  Output<Out> out_{context_.ports[0]};
};

}  // namespace weir::detail
