#pragma once

#include <span>

#include "weir/detail/folds.hpp"
#include "weir/detail/instance_state.hpp"
#include "weir/detail/key_numbers.hpp"

namespace weir::detail {

/// Where slices spill without being read. An evicted accumulator is logged, and its key starts afresh in the table. So
/// a key's total in a slice is what the table has, merged with all its partials in the log.
class SliceLog {
public:
  using Place = PartialLogBase::Place;

  virtual PartialLogBase& partials() = 0;
  /// Evictions go to the log from now on, for the slices that are `wanted` there. That changes how records are grouped,
  /// so it does nothing for an aggregate whose results depend on that.
  virtual void take_evictions(std::function<bool(Millis slice)> wanted) = 0;
  /// Leaves one partial for each key of a partition.
  virtual void compact(Place place) = 0;
  /// Moves a partition into the table, so that its keys can be looked up.
  virtual void bring_back(Place place) = 0;

protected:
  ~SliceLog() = default;
};

template <class K, class Aggregate>
class SliceLogOf final : public SliceLog {
  using Accumulator = typename Aggregate::Accumulator;

public:
  SliceLogOf(InstanceState& state, const std::string& name, Table<K, Accumulator>& slices, const Aggregate& aggregate)
      : slices_{slices}, log_{state.partial_log<K, Accumulator>(name)}, aggregate_{aggregate} {}

  PartialLogBase& partials() override { return log_; }

  void take_evictions([[maybe_unused]] std::function<bool(Millis)> wanted) override {
    if constexpr (Exact<Aggregate>) {
      slices_.decide_evictions([this, wanted](Millis slice, KeyRef<K> key, const Accumulator& total) {
        const Place place{slice, PartialLogBase::partition_of(key.tag)};
        if (!wanted(slice) || !log_.has_room(place)) return Eviction::stored;
        log_.add(place, key.key, total);
        return Eviction::taken;
      });
    }
  }

  void compact(Place place) override {
    log_.read(place, [&](const K& key, Accumulator& part) { gather(key, part); });
    log_.clear(place);
    take_gathered([&](const K& key, const Accumulator& total) { log_.add(place, key, total); });
    log_.note_merged(place);
  }

  void bring_back(Place place) override {
    auto& slice = slices_.space(place.space);
    log_.read(place, [&](const K& key, Accumulator& part) { gather(key, part); });
    log_.clear(place);
    take_gathered([&](const K& key, Accumulator& total) {
      const KeyRef<K> ref{key, tag_of(hash_key(key))};
      if (Accumulator* own = slice.edit(ref)) aggregate_.merge(*own, total);
      else slice.add_new(ref) = std::move(total);
    });
  }

  /// Calls `visit(key, total)` with each key's total over some slices, for the tags [from, to). The table has that
  /// range in memory. Returns how many keys there were.
  template <class Visit>
  std::size_t merge_slices(std::span<const Millis> slices, std::uint64_t from, std::uint64_t to, Visit visit) {
    for (const Millis slice : slices) {
      slices_.space(slice).scan_loaded(from, to, [&](KeyRef<K> key, Accumulator part) { gather(key.key, part); });
      for (auto partition = Log::partition_of(from); Log::first_tag_of(partition) < to; ++partition) {
        const bool whole = from <= Log::first_tag_of(partition) && Log::first_tag_of(partition + 1) <= to;
        log_.read({slice, partition}, [&](const K& key, Accumulator& part) {
          if (whole || tag_of(hash_key(key)) - from < to - from) gather(key, part);
        });
      }
    }
    return take_gathered(visit);
  }

private:
  using Log = PartialLog<K, Accumulator>;

  void gather(const K& key, Accumulator& part) {
    const std::uint32_t number = numbers_.number_of(key);
    if (number == totals_.size()) totals_.push_back({std::move(part)});
    else aggregate_.merge(totals_[number].total, part);
  }

  template <class Visit>
  std::size_t take_gathered(Visit visit) {
    const std::size_t keys = totals_.size();
    for (std::size_t number = 0; number < keys; ++number) visit(numbers_.keys()[number], totals_[number].total);
    numbers_.clear();
    totals_.clear();
    return keys;
  }

  /// A vector of plain bools would not give references.
  struct Total {
    Accumulator total;
  };

  Table<K, Accumulator>& slices_;
  Log& log_;
  const Aggregate& aggregate_;
  KeyNumbers<K, std::uint32_t> numbers_;
  std::vector<Total> totals_;
};

}  // namespace weir::detail
