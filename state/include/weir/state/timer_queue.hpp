#pragma once

#include <array>
#include <map>
#include <vector>

#include "weir/state/keyed_part.hpp"
#include "weir/state/slot_index.hpp"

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

  struct Entry {
    K key;
    Tag tag;
    bool stored;
    KeyRef<K> ref() const { return {key, tag}; }
  };

  explicit TimerQueue(PartContext context) : context_{context} {}

  void push(Millis time, KeyRef<K> key) { add(time, {key.key, key.tag, false}); }

  /// The earliest time, if there is any entry.
  std::optional<Millis> next() {
    if (unloaded_ && (buckets_.empty() || unloaded_time_ < buckets_.begin()->first)) [[unlikely]]
      load();
    return buckets_.empty() ? std::nullopt : std::optional{buckets_.begin()->first};
  }

  /// The earliest time as far as memory knows, without reading the store; `max_time` if there is none.
  Millis peek() const {
    return std::min(buckets_.empty() ? max_time : buckets_.begin()->first, unloaded_ ? unloaded_time_ : max_time);
  }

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
      const auto first = buckets_.begin();
      const Millis time = first->first;
      Bucket& bucket = first->second;
      if (bucket.size() > look_ahead) prefetch(bucket[bucket.size() - 1 - look_ahead].tag);
      const Entry entry = std::move(bucket.back());
      bucket.pop_back();
      --size_;
      heap_bytes_ -= heap_bytes(entry.key);
      if (bucket.empty()) {
        close_first();
        if (!buckets_.empty()) {
          const Bucket& following = buckets_.begin()->second;
          for (std::size_t i = 0; i < std::min(following.size(), look_ahead); ++i)
            prefetch(following[following.size() - 1 - i].tag);
        }
      }
      if (entry.stored) context_.changes.erase(context_.id, time, entry.key);
      wake(time, entry.ref());
    }
    return true;
  }

  /// The entries in memory.
  std::size_t resident() const { return size_; }

  void write_back() override {
    for (auto& [time, bucket] : buckets_) {
      for (Entry& entry : bucket) {
        if (!std::exchange(entry.stored, true)) context_.changes.put(context_.id, time, entry.key, None{});
      }
    }
  }

  void evict() override {
    if (buckets_.empty()) return;
    if (!unloaded_ || buckets_.begin()->first <= unloaded_time_) spill_from(buckets_.begin()->first);
    buckets_.clear();
    recent_.fill({});
    size_ = 0;
    heap_bytes_ = 0;
  }

  bool spilled() const override { return unloaded_.has_value(); }

  void adopt(const Address& address, std::string_view, bool fits) override {
    if (unloaded_) return;
    if (fits) add_stored(address);
    else spill_from(address.space);
  }

  std::size_t memory_bytes(bool) override {
    constexpr std::size_t bucket_overhead = 96;
    return size_ * sizeof(Entry) * 3 / 2 + buckets_.size() * bucket_overhead + heap_bytes_;
  }

private:
  using Bucket = std::vector<Entry>;
  struct Recent {
    Millis time = 0;
    Bucket* bucket = nullptr;
  };
  static constexpr std::size_t look_ahead = 8;

  Recent& recent(Millis time) { return recent_[static_cast<std::size_t>(time) % recent_.size()]; }

  void add(Millis time, Entry entry) {
    Recent& cached = recent(time);
    if (cached.bucket == nullptr || cached.time != time) {
      cached = {time, &buckets_[time]};
      if (cached.bucket->empty()) cached.bucket->swap(spare_);
    }
    const Entry& added = cached.bucket->emplace_back(std::move(entry));
    // Thousands of buckets grow at once, too many for the processor to see each as a stream.
    prefetch_line(&added + 1);
    heap_bytes_ += heap_bytes(added.key);
    ++size_;
  }

  void add_stored(const Address& address) { add(address.space, {from_bytes<K>(address.key), address.tag, true}); }

  void close_first() {
    const auto first = buckets_.begin();
    if (recent(first->first).bucket == &first->second) recent(first->first) = {};
    if (first->second.capacity() <= 256) spare_.swap(first->second);
    buckets_.erase(first);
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
  std::map<Millis, Bucket> buckets_;
  std::array<Recent, 4096> recent_{};
  Bucket spare_;
  std::size_t size_ = 0;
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
