#pragma once

#include "weir/detail/key_numbers.hpp"
#include "weir/detail/operator.hpp"
#include "weir/detail/partial.hpp"
#include "weir/detail/router.hpp"
#include "weir/detail/slice_cache.hpp"

// The typed loops under SliceCombiner (operators/src/slice_combiner.hpp).
namespace weir::detail {

/// The batch of partials that is being filled for each receiver.
struct PartialBatches {
  /// Null until there is a partial for that receiver.
  std::vector<BatchPtr> lanes;
  /// A batch is sent once it holds so many.
  std::size_t limit = 0;
  std::function<void(std::size_t lane, BatchPtr partials)> send;

  void send_the_rest();
};

/// What the runtime needs to carry batches of partials.
struct PartialsSpec {
  RecordType type;
  /// It only tags, since partials are dealt out as they are made.
  Partitioner partitioner;
  /// How many records the partials [from, to) stand for.
  std::uint64_t (*records_in)(Batch& partials, std::size_t from, std::size_t to) = nullptr;
};

class CombinerKernel {
public:
  /// Every key's total in one slice.
  struct Totals {
    virtual ~Totals() = default;
  };

  virtual ~CombinerKernel();

  virtual std::unique_ptr<Totals> make_totals() = 0;
  /// Adds records up to the first whose slice has no Totals in `cache`, and returns that one's index. It also stops
  /// after a new key if it is then `full()`.
  virtual std::size_t add(Batch& batch, std::size_t from, std::size_t to, const SliceCache& cache,
                          FunctionRef<bool()> full) = 0;
  /// Makes a partial of each total that has records, and returns how many. The totals are then as good as new.
  virtual std::size_t release(Totals& totals, Millis slice, PartialBatches& partials) = 0;

  /// Keys stay known when a slice is released, since the next mostly has the same.
  virtual std::size_t known_keys() const = 0;
  /// The memory of those keys, and of so many Totals.
  virtual std::size_t bytes(std::size_t slices) const = 0;
  /// All Totals must be discarded with them.
  virtual void forget_keys() = 0;
};

using MakeCombinerKernel = std::function<std::unique_ptr<CombinerKernel>()>;

template <class T, class KeyFn, class Aggregate>
class CombinerKernelOf final : public CombinerKernel {
  using K = ResultOf<KeyFn, T>;
  using Out = Partial<K, typename Aggregate::Accumulator>;

public:
  CombinerKernelOf(KeyFn key_of, Aggregate aggregate) : key_of_{std::move(key_of)}, aggregate_{std::move(aggregate)} {}

  static PartialsSpec partials_spec() {
    const auto records_in = [](Batch& partials, std::size_t from, std::size_t to) {
      std::uint64_t records = 0;
      for (; from < to; ++from) records += values_of<Out>(partials)[from].records;
      return records;
    };
    return {record_type<Out>(), tag_by<Out>(&Out::key), records_in};
  }

  std::unique_ptr<Totals> make_totals() override { return std::make_unique<TotalsByNumber>(); }
  std::size_t known_keys() const override { return numbers_.keys().size(); }
  std::size_t bytes(std::size_t slices) const override {
    return numbers_.bytes() + slices * known_keys() * sizeof(Total);
  }
  void forget_keys() override { numbers_ = {}; }

  std::size_t add(Batch& batch, std::size_t from, std::size_t to, const SliceCache& cache,
                  FunctionRef<bool()> full) override {
    const T* const values = values_of<T>(batch);
    const Millis* const times = batch.times();
    // Runs start short, since a record outside the cached slices ends the call.
    for (std::size_t run = 8; from < to; run = KeyNumbers<K>::longest_run) {
      const std::size_t end = std::min(to, from + run);
      if constexpr (has_cheap_keys) from += add_usual({values + from, values + end}, times + from, cache);
      for (; from < end; ++from) {
        auto* const slice = static_cast<TotalsByNumber*>(cache.find<Totals>(times[from]));
        if (slice == nullptr) [[unlikely]]
          return from;
        const std::uint32_t number = numbers_.number_of(std::invoke(key_of_, values[from]));
        const bool widens = number >= slice->size;
        if (widens) [[unlikely]]
          widen(*slice);
        add_to(slice->of_key[number], values[from]);
        if (widens && full()) [[unlikely]]
          return from + 1;
      }
    }
    return from;
  }

  std::size_t release(Totals& slice_totals, Millis slice, PartialBatches& partials) override {
    auto& totals = static_cast<TotalsByNumber&>(slice_totals).of_key;
    const auto lanes = static_cast<std::uint32_t>(partials.lanes.size());
    std::size_t released = 0;
    for (std::size_t number = 0; number < totals.size(); ++number) {
      Total& sum = totals[number];
      if (sum.records == 0) continue;
      const K& key = numbers_.keys()[number];
      const auto hash = hash_key(key);
      const auto lane = instance_of(key_group_of(hash), lanes);
      BatchPtr& batch = partials.lanes[lane];
      if (!batch) {
        batch = std::make_unique<BatchOf<Out>>();
        batch->reserve(std::min(partials.limit, totals.size() / lanes + 1));
      }
      static_cast<BatchOf<Out>&>(*batch).push(Out{key, sum.records, std::move(sum.total)}, slice);
      batch->tags()[batch->size() - 1] = tag_of(hash);
      sum = {};
      if (batch->size() == partials.limit) partials.send(lane, std::move(batch));
      ++released;
    }
    return released;
  }

private:
  /// Then a key may be asked for twice.
  static constexpr bool has_cheap_keys = std::is_member_object_pointer_v<KeyFn>;

  struct Total {
    std::uint32_t records = 0;
    typename Aggregate::Accumulator total{};
  };
  struct TotalsByNumber final : Totals {
    std::vector<Total> of_key;
    /// Of `of_key`, without the division.
    std::uint32_t size = 0;
  };

  [[gnu::always_inline]] void add_to(Total& sum, const T& record) const {
    ++sum.records;
    aggregate_.add(sum.total, record);
  }

  /// Adds records up to the first that needs a new key or slice, and returns how many. It finds all their totals before
  /// it changes any, so that no load waits to learn where a store goes.
  [[gnu::always_inline]] std::size_t add_usual(std::span<const T> records, const Millis* times,
                                               const SliceCache& cache) {
    std::array<std::uint16_t, KeyNumbers<K>::longest_run> numbers;
    numbers_.find_all({numbers.data(), records.size()},
                      [&](std::size_t i) -> const K& { return std::invoke(key_of_, records[i]); });
    std::array<Total*, KeyNumbers<K>::longest_run> sums;
    std::size_t count = 0;
    for (; count < records.size(); ++count) {
      auto* const slice = static_cast<TotalsByNumber*>(cache.find<Totals>(times[count]));
      if (slice == nullptr || numbers[count] >= slice->size) [[unlikely]]
        break;
      sums[count] = slice->of_key.data() + numbers[count];
      prefetch_line(sums[count]);
    }
    for (std::size_t i = 0; i < count; ++i) add_to(*sums[i], records[i]);
    return count;
  }

  [[gnu::noinline]] void widen(TotalsByNumber& slice) const {
    slice.of_key.resize(known_keys());
    slice.size = static_cast<std::uint32_t>(known_keys());
  }

  KeyNumbers<K> numbers_;
  const KeyFn key_of_;
  const Aggregate aggregate_;
};

}  // namespace weir::detail
