#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <vector>

#include "weir/time.hpp"

namespace weir::detail {

/// Entries in order of their `time`. Adding one appends it to its period, which is sorted only when its turn comes.
template <class Entry>
class TimerWheel {
public:
  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }
  std::size_t bytes() const {
    constexpr std::size_t period_overhead = 96;
    return (far_capacity_ + near_.capacity() + stragglers_.capacity()) * sizeof(Entry) + far_.size() * period_overhead;
  }

  /// `max_time` if there is no entry.
  Millis earliest() const {
    const Millis straggler = stragglers_.empty() ? max_time : stragglers_.front().time;
    if (next_ < near_.size()) return std::min(straggler, near_[next_].time);
    return far_.empty() ? straggler : std::min(straggler, far_.begin()->second.earliest);
  }

  void add(Entry entry) {
    ++size_;
    const Millis number = entry.time >> period_bits;
    if (number <= near_number_) [[unlikely]]
      return add_straggler(std::move(entry));
    Recent& cached = recent(number);
    if (cached.number != number) [[unlikely]]
      cached = {number, &far_[number]};
    Period& period = *cached.period;
    if (period.entries.size() == period.entries.capacity()) [[unlikely]]
      grow(period.entries);
    period.earliest = std::min(period.earliest, entry.time);
    period.entries.push_back(std::move(entry));
  }

  /// Takes the earliest entry out. There must be one.
  Entry pop() {
    --size_;
    if (!stragglers_.empty() && (next_ == near_.size() || stragglers_.front().time < near_[next_].time)) [[unlikely]]
      return pop_straggler();
    if (next_ == near_.size()) [[unlikely]]
      open_period();
    return std::move(near_[next_++]);
  }

  /// An entry that about so many pops will reach, if that is known.
  const Entry* ahead(std::size_t pops) const { return next_ + pops < near_.size() ? &near_[next_ + pops] : nullptr; }

  /// Visits entries that are soon to be popped, roughly in that order, while `visit` returns true.
  template <class Visit>
  void visit_next(Visit visit) const {
    if (std::all_of(near_.begin() + static_cast<std::ptrdiff_t>(next_), near_.end(), visit))
      static_cast<void>(std::ranges::all_of(stragglers_, visit));
  }

  /// Takes entries out, roughly the latest first, until `take` returns false or none is left. Frees their memory.
  template <class Take>
  void take_latest(Take take) {
    recent_ = {};
    for (bool more = true; more;) {
      if (far_.empty()) {
        for_each(take);
        *this = {};
        return;
      }
      // Its `earliest` stays right, as a period that is left with entries keeps its earliest one.
      Period& period = std::prev(far_.end())->second;
      auto& entries = period.entries;
      std::iter_swap(entries.begin(), std::ranges::min_element(entries, {}, &Entry::time));
      for (; more && !entries.empty(); --size_) {
        more = take(entries.back());
        entries.pop_back();
      }
      far_capacity_ -= entries.capacity();
      entries.shrink_to_fit();
      far_capacity_ += entries.capacity();
      if (entries.empty()) far_.erase(std::prev(far_.end()));
    }
  }

  template <class Visit>
  void for_each(Visit visit) {
    std::for_each(near_.begin() + static_cast<std::ptrdiff_t>(next_), near_.end(), visit);
    std::ranges::for_each(stragglers_, visit);
    for (auto& [number, period] : far_) std::ranges::for_each(period.entries, visit);
  }

private:
  static constexpr int period_bits = 6;
  static constexpr std::size_t period_length = std::size_t{1} << period_bits;
  static constexpr std::size_t largest_spare = 4096;

  struct Period {
    std::vector<Entry> entries;
    Millis earliest = max_time;
  };
  struct Recent {
    Millis number = min_time;
    Period* period = nullptr;
  };

  Recent& recent(Millis number) { return recent_[static_cast<std::size_t>(number) % recent_.size()]; }

  [[gnu::noinline]] void grow(std::vector<Entry>& entries) {
    far_capacity_ -= entries.capacity();
    if (entries.size() >= 16 && spare_.capacity() > entries.size()) {
      std::ranges::move(entries, std::back_inserter(spare_));
      entries = std::exchange(spare_, {});
    } else {
      entries.reserve(std::max<std::size_t>(entries.size() * 2, 2));
    }
    far_capacity_ += entries.capacity();
  }

  [[gnu::noinline]] void add_straggler(Entry entry) {
    stragglers_.push_back(std::move(entry));
    std::ranges::push_heap(stragglers_, std::greater{}, &Entry::time);
  }

  [[gnu::noinline]] Entry pop_straggler() {
    std::ranges::pop_heap(stragglers_, std::greater{}, &Entry::time);
    Entry entry = std::move(stragglers_.back());
    stragglers_.pop_back();
    return entry;
  }

  [[gnu::noinline]] void open_period() {
    near_number_ = far_.begin()->first;
    auto entries = std::move(far_.begin()->second.entries);
    far_.erase(far_.begin());
    far_capacity_ -= entries.capacity();
    next_ = 0;
    if (std::ranges::is_sorted(entries, {}, &Entry::time)) {
      near_.swap(entries);
    } else {
      const auto offset = [](const Entry& entry) { return static_cast<std::size_t>(entry.time) % period_length; };
      std::array<std::size_t, period_length> places{};
      for (const Entry& entry : entries) ++places[offset(entry)];
      std::exclusive_scan(places.begin(), places.end(), places.begin(), std::size_t{0});
      if (near_.capacity() > largest_spare) near_ = std::vector<Entry>{};
      near_.resize(entries.size());
      for (Entry& entry : entries) near_[places[offset(entry)]++] = std::move(entry);
    }
    entries.clear();
    if (entries.capacity() <= largest_spare) spare_.swap(entries);
  }

  /// The period whose turn it is, sorted, and a heap of what has been added to it, or before it, since.
  std::vector<Entry> near_;
  std::size_t next_ = 0;
  Millis near_number_ = min_time;
  std::vector<Entry> stragglers_;

  std::map<Millis, Period> far_;
  std::size_t far_capacity_ = 0;
  std::array<Recent, 256> recent_{};
  std::vector<Entry> spare_;
  std::size_t size_ = 0;
};

}  // namespace weir::detail
