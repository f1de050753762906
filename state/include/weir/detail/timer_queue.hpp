#pragma once

#include "weir/detail/keyed_part.hpp"
#include "weir/detail/slot_index.hpp"
#include "weir/detail/timer_wheel.hpp"

namespace weir::detail {

/// Keys to wake, by time. Only the earliest need be in memory; the rest wait in the store, in order.
///
/// An entry is a reminder, and may be stale or repeated: what is really due is in the key's own state (see Alarm).
/// So moving a deadline later, or cancelling it, costs nothing here.
class TimerQueueBase : public KeyedPart {
public:
  explicit TimerQueueBase(PartContext context) : context_{context} {}
  ~TimerQueueBase() override;

  /// The earliest time, if there is any entry.
  virtual std::optional<Millis> next() = 0;
  /// The earliest time as far as memory knows, without reading the store; `max_time` if there is none.
  virtual Millis peek() const = 0;
  /// The entries in memory.
  virtual std::size_t resident() const = 0;

  bool spilled() const final { return unloaded_.has_value(); }
  void adopt_store(std::size_t bytes) final;

protected:
  virtual void add_stored(const Address& address) = 0;
  /// The entries from `time` on are in the store, and may not be in memory.
  void spill_from(Millis time);
  /// Reads the next of them.
  void load();
  Changes& changes() const { return context_.backing.changes; }

  PartContext context_;
  /// The first address in the store that may not be in memory.
  std::optional<std::string> unloaded_;
  Millis unloaded_time_ = 0;
};

template <class K>
class TimerQueue final : public TimerQueueBase {
public:
  using Key = K;
  using Value = None;
  using TimerQueueBase::TimerQueueBase;

  void push(Millis time, KeyRef<K> key) {
    if (direct_writes_left_ > 0) [[unlikely]]
      return push_and_write(time, key);
    all_stored_ = false;
    add({time, key.key, key.tag});
  }

  std::optional<Millis> next() override {
    if (unloaded_ && (wheel_.empty() || unloaded_time_ < wheel_.earliest())) [[unlikely]]
      load();
    return wheel_.empty() ? std::nullopt : std::optional{wheel_.earliest()};
  }

  Millis peek() const override { return std::min(wheel_.earliest(), unloaded_ ? unloaded_time_ : max_time); }

  /// Whether any entry is at or before `time`.
  bool due(Millis time) {
    const auto earliest = next();
    return earliest && *earliest <= time;
  }

  /// Calls `wake(time, KeyRef)` for up to `limit` entries at or before `until`, earliest first, while `go_on()`.
  /// `wake` may push. Returns whether nothing is due any more.
  template <class Ahead, class GoOn, class Wake>
  bool drain(Millis until, std::size_t limit, Ahead&& prefetch, GoOn&& go_on, Wake&& wake) {
    const auto list_upcoming = [&](SpaceBase&, Tag, UpcomingKeys::Visit visit) {
      wheel_.visit_next([&](const Entry& entry) { return visit(&entry.key, entry.tag & ~slot_flag::all); });
    };
    const UpcomingKeys upcoming{context_.backing, key_type_of<K>, list_upcoming};
    // A long key is copied into the changes and the output, and the task can make room only between steps.
    constexpr std::size_t most_key_bytes = 1 << 20;
    for (std::size_t key_bytes = 0; due(until); --limit) {
      if (limit == 0 || key_bytes > most_key_bytes || !go_on()) return false;
      const Entry entry = wheel_.pop();
      if (const Entry* later = wheel_.ahead(prefetch_distance)) prefetch(later->tag & ~slot_flag::all);
      heap_bytes_ -= heap_bytes(entry.key);
      key_bytes += heap_bytes(entry.key);
      if ((entry.tag & slot_flag::stored) != 0) changes().erase(context_.id, entry.time, entry.key);
      wake(entry.time, KeyRef<K>{entry.key, entry.tag & ~slot_flag::all});
    }
    return true;
  }

  std::size_t resident() const override { return wheel_.size(); }

  bool write_back(std::size_t most_bytes) override {
    direct_writes_left_ = wheel_.size() / 16;
    if (all_stored_) return true;
    wheel_.for_each([&](Entry& entry) {
      if (changes().bytes() < most_bytes) write(entry);
    });
    all_stored_ = changes().bytes() < most_bytes;
    return all_stored_;
  }

  /// The latest are the coldest.
  void evict(std::size_t bytes) override {
    if (bytes == 0) return;
    const std::size_t before = memory_bytes(Estimate::exact);
    std::size_t freed = 0;
    Millis earliest = max_time;
    wheel_.take_latest([&](Entry& entry) {
      write(entry);
      earliest = std::min(earliest, entry.time);
      heap_bytes_ -= heap_bytes(entry.key);
      freed += sizeof(Entry) + heap_bytes(entry.key);
      return freed < bytes || bytes >= before;
    });
    if (freed > 0 && (!unloaded_ || earliest <= unloaded_time_)) spill_from(earliest);
  }

  std::size_t memory_bytes(Estimate) override { return wheel_.bytes() + heap_bytes_; }

private:
  struct Entry {
    Millis time = 0;
    K key{};
    /// With the `stored` flag.
    Tag tag = 0;
  };

  void add(Entry entry) {
    heap_bytes_ += heap_bytes(entry.key);
    wheel_.add(std::move(entry));
  }

  void write(Entry& entry) {
    if ((entry.tag & slot_flag::stored) == 0) changes().put(context_.id, entry.time, entry.key, None{});
    entry.tag |= slot_flag::stored;
  }

  [[gnu::noinline]] void push_and_write(Millis time, KeyRef<K> key) {
    --direct_writes_left_;
    changes().put(context_.id, time, key.key, None{});
    add({time, key.key, key.tag | slot_flag::stored});
  }

  void add_stored(const Address& address) override {
    add({address.space, from_bytes<K>(address.key), address.tag | slot_flag::stored});
  }

  TimerWheel<Entry> wheel_;
  std::size_t heap_bytes_ = 0;
  /// The first few entries after a barrier go straight into the changes. If no more come, the next need not walk all.
  std::size_t direct_writes_left_ = 0;
  bool all_stored_ = true;
};

/// Kept in a key's state: the time of the one entry in the queue that counts.
struct Alarm {
  std::optional<Millis> at;

  /// Makes sure that the key wakes at `time` or earlier.
  template <class K>
  void set(TimerQueue<K>& queue, KeyRef<K> key, Millis time) {
    if (at && *at <= time) return;
    at = time;
    queue.push(time, key);
  }

  /// Whether an entry for `time` is the one that counts. If so, the alarm is spent.
  bool rings(Millis time) {
    if (at != time) return false;
    at.reset();
    return true;
  }
};
WEIR_RECORD(Alarm, at);

}  // namespace weir::detail
