#pragma once

#include <map>

#include "weir/detail/key_numbers.hpp"
#include "weir/detail/router.hpp"
#include "weir/detail/slice_cache.hpp"

namespace weir::detail {

/// Some records of one key and slice, added up by their sender.
template <class K, class Accumulator>
struct Partial {
  K key{};
  std::uint32_t records = 0;
  Accumulator total{};
  WEIR_FIELDS(Partial, key, records, total)
};

/// The input on which a window operator gets partials.
inline constexpr std::size_t partials_input = 1;

/// Adds up records at the sending end of a window's edge, so that few cross it and a hot key's work is spread.
///
/// It holds only records whose windows are all open, and lets go of them before a watermark that closes one, or a
/// barrier. So it has no state to save, and changes neither results nor which records are late.
class Combiner {
public:
  using Send = FunctionRef<void(std::size_t lane, BatchPtr partials)>;

  /// One batch of partials for each receiver.
  struct Outbox {
    std::vector<BatchPtr> lanes;
    std::size_t batch_limit = 0;
  };

  explicit Combiner(const WindowSpec& spec) : cache_{spec}, spec_{spec} {}
  virtual ~Combiner() = default;

  /// Makes ready for a record at `time`. False if that must travel as it is, because a window of it may have closed.
  bool admit(Millis time, Millis watermark);
  /// Takes records up to the first whose slice has not been admitted, and returns its index.
  std::size_t take(Batch& batch, std::size_t from, std::size_t to);

  /// The first watermark that must not pass before `release`.
  Millis due() const { return slices_.empty() ? max_time : slices_.begin()->second->closes; }
  bool full() const;
  /// Lets go of the slices that `watermark` closes a window of.
  void release(Millis watermark, Outbox& outbox, Send send);

  /// Whether to combine the next `records`. Where keys seldom repeat it mostly declines, and tries again now and then.
  bool pays(std::size_t records);

protected:
  struct Slice {
    virtual ~Slice() = default;
    Millis name = 0;
    Millis closes = 0;
  };

  virtual std::unique_ptr<Slice> make_slice() = 0;
  virtual std::size_t add(Batch& batch, std::size_t from, std::size_t to) = 0;
  /// Returns how many partials it gave. The slice is then as good as new.
  virtual std::size_t drain(Slice& slice, Outbox& outbox, Send send) = 0;
  /// Keys stay known when a slice is drained, since the next mostly has the same.
  virtual std::size_t known_keys() const = 0;
  virtual void forget_keys() = 0;

  SliceCache cache_;

private:
  WindowSpec spec_;
  std::map<Millis, std::unique_ptr<Slice>> slices_;
  std::vector<std::unique_ptr<Slice>> spares_;
  /// What combining has lately saved, in records: those taken, less the cost of all that was handled one by one.
  std::int64_t gain_ = 0;
  std::int64_t to_decline_ = 0;
  /// How much draining has lately looked at keys that had no records.
  std::size_t wasted_ = 0;
};

/// How a window's senders may combine its records.
struct Combining {
  /// The user asked for it. Otherwise it is done where it pays.
  bool requested = false;
  std::function<std::unique_ptr<Combiner>()> make;
  /// These are about batches of partials. The partitioner cannot scatter.
  RecordType type;
  Partitioner partitioner;
  std::uint64_t (*records_in)(Batch& partials, std::size_t from, std::size_t to) = nullptr;
};

template <class T, class KeyFn, class Aggregate>
class CombinerOf final : public Combiner {
  using K = ResultOf<KeyFn, T>;
  using Out = Partial<K, typename Aggregate::Accumulator>;

public:
  CombinerOf(const WindowSpec& spec, KeyFn key_of, Aggregate aggregate)
      : Combiner{spec}, key_of_{std::move(key_of)}, aggregate_{std::move(aggregate)} {}

  static std::shared_ptr<const Combining> describe(const WindowSpec& spec, KeyFn key_of, Aggregate aggregate,
                                                   bool requested) {
    return std::make_shared<const Combining>(Combining{
        requested, [=]() -> std::unique_ptr<Combiner> { return std::make_unique<CombinerOf>(spec, key_of, aggregate); },
        record_type<Out>(), tag_by<Out>(&Out::key),
        [](Batch& partials, std::size_t from, std::size_t to) {
          std::uint64_t records = 0;
          for (; from < to; ++from) records += values_of<Out>(partials)[from].records;
          return records;
        }});
  }

private:
  struct Total {
    std::uint32_t records = 0;
    typename Aggregate::Accumulator total{};
  };
  struct Totals final : Slice {
    /// By the keys' numbers.
    std::vector<Total> of_key;
    std::uint32_t size = 0;
  };

  std::unique_ptr<Slice> make_slice() override { return std::make_unique<Totals>(); }
  std::size_t known_keys() const override { return numbers_.keys().size(); }
  void forget_keys() override { numbers_ = {}; }

  std::size_t add(Batch& batch, std::size_t from, std::size_t to) override {
    const T* const values = values_of<T>(batch);
    const Millis* const times = batch.times();
    for (; from < to; ++from) {
      auto* const slice = static_cast<Totals*>(cache_.find<Slice>(times[from]));
      if (slice == nullptr) [[unlikely]]
        break;
      const std::uint32_t number = numbers_.number_of(std::invoke(key_of_, values[from]));
      if (number >= slice->size) [[unlikely]] {
        widen(*slice);
        if (full()) to = from + 1;
      }
      Total& sum = slice->of_key[number];
      ++sum.records;
      aggregate_.add(sum.total, values[from]);
    }
    return from;
  }

  [[gnu::noinline]] void widen(Totals& slice) const {
    slice.of_key.resize(known_keys());
    slice.size = static_cast<std::uint32_t>(known_keys());
  }

  std::size_t drain(Slice& slice, Outbox& outbox, Send send) override {
    auto& totals = static_cast<Totals&>(slice).of_key;
    const auto lanes = static_cast<std::uint32_t>(outbox.lanes.size());
    std::size_t drained = 0;
    for (std::size_t number = 0; number < totals.size(); ++number) {
      Total& sum = totals[number];
      if (sum.records == 0) continue;
      const K& key = numbers_.keys()[number];
      const auto hash = hash_key(key);
      const auto lane = instance_of(key_group_of(hash), lanes);
      BatchPtr& batch = outbox.lanes[lane];
      if (!batch) {
        batch = std::make_unique<BatchOf<Out>>();
        batch->reserve(std::min(outbox.batch_limit, totals.size() / lanes + 1));
      }
      static_cast<BatchOf<Out>&>(*batch).push(Out{key, std::exchange(sum.records, 0), std::exchange(sum.total, {})},
                                              slice.name);
      batch->tags()[batch->size() - 1] = tag_of(hash);
      if (batch->size() == outbox.batch_limit) send(lane, std::move(batch));
      ++drained;
    }
    return drained;
  }

  KeyNumbers<K> numbers_;
  const KeyFn key_of_;
  const Aggregate aggregate_;
};

}  // namespace weir::detail
