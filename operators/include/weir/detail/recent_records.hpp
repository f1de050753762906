#pragma once

#include <bit>
#include <vector>

#include "weir/detail/codec.hpp"
#include "weir/detail/slot_index.hpp"

namespace weir::detail {

/// Items in order of arrival, each linked to the last one before it in the same hash bucket. Nothing is kept for a key,
/// and forgetting the oldest item only moves a counter. An item has an `expiry`.
template <class Item>
class RecentRecords {
public:
  RecentRecords() { rebuild(least_capacity); }

  std::size_t size() const { return next_ - oldest_; }
  /// With the room that it may have spare.
  std::size_t bytes() const { return 2 * size() * (sizeof(Entry) + buckets_per_entry * sizeof(Number)) + heap_bytes_; }

  [[gnu::always_inline]] void prefetch_bucket(Tag tag) const { prefetch_line(&newest_[bucket_of(tag)]); }
  /// Some time after `prefetch_bucket`.
  [[gnu::always_inline]] void prefetch_newest(Tag tag) const { prefetch_entry(newest_[bucket_of(tag)]); }
  /// Some time after `prefetch_newest`.
  [[gnu::always_inline]] void prefetch_second(Tag tag) const {
    prefetch_entry(entry(live_or_oldest(newest_[bucket_of(tag)])).previous);
  }

  /// Calls `use(tag, item)` for the items in a tag's bucket, the newest first. False if there are more than `most`.
  template <class Use>
  [[gnu::always_inline]] bool visit_bucket(Tag tag, std::size_t most, Use use) const {
    for (Number number = newest_[bucket_of(tag)]; number >= oldest_; number = entry(number).previous) {
      if (most-- == 0) return false;
      use(entry(number).tag, entry(number).item);
    }
    return true;
  }

  [[gnu::always_inline]] void push(Tag tag, Item&& item) {
    if (size() > mask_ || next_ == std::numeric_limits<Number>::max()) [[unlikely]]
      rebuild(std::bit_ceil(std::max(size() + 1, least_capacity)));
    heap_bytes_ += heap_bytes(link(tag, std::move(item)));
  }

  /// An item that has expired stays until all older ones have too.
  void forget_expired(Millis expired_until) {
    while (size() > 0 && entry(oldest_).item.expiry <= expired_until) take_oldest();
  }

  /// Calls `take(tag, Item&&)` for all items, the oldest first.
  template <class Take>
  void take_all(Take take) {
    while (size() > 0) {
      const Tag tag = entry(oldest_).tag;
      take(tag, take_oldest());
    }
  }

  void give_back_memory() {
    if (entries_.size() > 8 * std::max(size(), least_capacity)) rebuild(2 * std::bit_ceil(size() + least_capacity));
  }

private:
  /// Counts the items from 1 on.
  using Number = std::uint32_t;
  struct Entry {
    Tag tag = 0;
    Number previous = 0;
    Item item;
  };
  static constexpr std::size_t least_capacity = 16;
  static constexpr std::size_t buckets_per_entry = 2;

  const Entry& entry(Number number) const { return entries_[number & mask_]; }
  Number live_or_oldest(Number number) const { return std::max(number, oldest_); }
  std::size_t bucket_of(Tag tag) const { return static_cast<Tag>(tag * 0x9E3779B1U) >> bucket_shift_; }

  [[gnu::always_inline]] void prefetch_entry(Number number) const {
    const Entry& wanted = entry(live_or_oldest(number));
    prefetch_line(&wanted);
    prefetch_line(reinterpret_cast<const char*>(&wanted) + std::min(sizeof(Entry), cache_line) - 1);
  }

  [[gnu::always_inline]] const Item& link(Tag tag, Item&& item) {
    Entry& added = entries_[next_ & mask_];
    added.tag = tag;
    added.previous = std::exchange(newest_[bucket_of(tag)], next_++);
    added.item = std::move(item);
    return added.item;
  }

  Item take_oldest() {
    Item& item = entries_[oldest_++ & mask_].item;
    heap_bytes_ -= std::min(heap_bytes_, heap_bytes(item));
    return std::move(item);
  }

  [[gnu::noinline]] void rebuild(std::size_t capacity) {
    std::vector<Entry> former = std::exchange(entries_, std::vector<Entry>(capacity));
    const std::size_t former_mask = std::exchange(mask_, capacity - 1);
    newest_ = std::vector<Number>(buckets_per_entry * capacity);
    bucket_shift_ = 32 - static_cast<unsigned>(std::countr_zero(newest_.size()));
    const Number end = std::exchange(next_, 1);
    for (Number number = std::exchange(oldest_, 1); number < end; ++number)
      link(former[number & former_mask].tag, std::move(former[number & former_mask].item));
  }

  std::vector<Entry> entries_;
  std::size_t mask_ = 0;
  /// For each bucket. A number below `oldest_` ends a chain.
  std::vector<Number> newest_;
  unsigned bucket_shift_ = 0;
  Number oldest_ = 1;
  Number next_ = 1;
  std::size_t heap_bytes_ = 0;
};

}  // namespace weir::detail
