#pragma once

#include "weir/detail/keyed_part.hpp"
#include "weir/detail/slot_index.hpp"
#include "weir/detail/timer_wheel.hpp"

namespace weir::detail {

/// Keys to wake, by time. Only the earliest need be in memory; the rest wait in the store, in order.
///
/// An entry is a reminder, and may be stale or repeated: what is really due is in the key's own state (see Alarm).
/// So moving a deadline later, or cancelling it, costs nothing here.
template <class K>
class TimerQueue final : public KeyedPart {
public:
  using Key = K;
  using Value = None;

  explicit TimerQueue(PartContext context) : context_{context} {}

  void push(Millis time, KeyRef<K> key) { add({time, key.key, key.tag}); }

  /// The earliest time, if there is any entry.
  std::optional<Millis> next() {
    if (unloaded_ && (wheel_.empty() || unloaded_time_ < wheel_.earliest())) [[unlikely]]
      load();
    return wheel_.empty() ? std::nullopt : std::optional{wheel_.earliest()};
  }

  /// The earliest time as far as memory knows, without reading the store; `max_time` if there is none.
  Millis peek() const { return std::min(wheel_.earliest(), unloaded_ ? unloaded_time_ : max_time); }

  /// Whether any entry is at or before `time`.
  bool due(Millis time) {
    const auto earliest = next();
    return earliest && *earliest <= time;
  }

  /// Calls `wake(time, KeyRef)` for up to `limit` entries at or before `until`, earliest first, while `go_on()`.
  /// `wake` may push. Returns whether nothing is due any more.
  template <class Ahead, class GoOn, class Wake>
  bool drain(Millis until, std::size_t limit, Ahead&& prefetch, GoOn&& go_on, Wake&& wake) {
    for (; due(until); --limit) {
      if (limit == 0 || !go_on()) return false;
      const Entry entry = wheel_.pop();
      if (const Entry* later = wheel_.ahead(prefetch_distance)) prefetch(later->tag & ~slot_flag::all);
      heap_bytes_ -= heap_bytes(entry.key);
      if ((entry.tag & slot_flag::stored) != 0) context_.changes.erase(context_.id, entry.time, entry.key);
      wake(entry.time, KeyRef<K>{entry.key, entry.tag & ~slot_flag::all});
    }
    return true;
  }

  /// The entries in memory.
  std::size_t resident() const { return wheel_.size(); }

  void write_back() override {
    wheel_.for_each([&](Entry& entry) {
      if ((entry.tag & slot_flag::stored) == 0) context_.changes.put(context_.id, entry.time, entry.key, None{});
      entry.tag |= slot_flag::stored;
    });
  }

  void evict() override {
    if (!wheel_.empty() && (!unloaded_ || wheel_.earliest() <= unloaded_time_)) spill_from(wheel_.earliest());
    wheel_ = {};
    heap_bytes_ = 0;
  }

  bool spilled() const override { return unloaded_.has_value(); }

  void adopt(const Address& address, std::string_view, bool fits) override {
    if (unloaded_) return;
    if (fits) add_stored(address);
    else spill_from(address.space);
  }

  std::size_t memory_bytes(bool) override { return wheel_.bytes() + heap_bytes_; }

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

  void add_stored(const Address& address) {
    add({address.space, from_bytes<K>(address.key), address.tag | slot_flag::stored});
  }

  void spill_from(Millis time) {
    unloaded_ = Address::bound(context_.id, time);
    unloaded_time_ = time;
  }

  [[gnu::noinline]] void load() {
    const std::string from = std::move(*unloaded_);
    unloaded_.reset();
    std::size_t left = 1024;
    context_.store.scan(from, Address::end_of(context_.id, max_time), [&](std::string_view key, std::string_view) {
      const auto address = Address::parse(key);
      if (left-- > 0) {
        add_stored(address);
        return true;
      }
      unloaded_ = key;
      unloaded_time_ = address.space;
      return false;
    });
  }

  PartContext context_;
  TimerWheel<Entry> wheel_;
  std::size_t heap_bytes_ = 0;
  /// The first address in the store that may not be in memory.
  std::optional<std::string> unloaded_;
  Millis unloaded_time_ = 0;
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
