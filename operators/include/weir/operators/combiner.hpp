#pragma once

#include <map>

#include "weir/operators/router.hpp"
#include "weir/operators/slice_cache.hpp"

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
    /// Returns how many partials it gave. The slice is then as good as new.
    virtual std::size_t drain(Outbox& outbox, Send send) = 0;

    Millis name = 0;
    Millis closes = 0;
    std::size_t capacity = 0;
  };

  virtual std::unique_ptr<Slice> make_slice() = 0;
  virtual std::size_t add(Batch& batch, std::size_t from, std::size_t to) = 0;

  SliceCache cache_;
  /// The capacity of all slices, spare ones too.
  std::size_t slots_ = 0;

private:
  WindowSpec spec_;
  std::map<Millis, std::unique_ptr<Slice>> slices_;
  std::vector<std::unique_ptr<Slice>> spares_;
  /// What combining has lately saved, in records: those taken, less the cost of all that was handled one by one.
  std::int64_t gain_ = 0;
  std::int64_t to_decline_ = 0;
};

/// How a window's senders may combine its records.
struct Combining {
  /// The user asked for it. Otherwise it is done where it pays.
  bool requested = false;
  std::function<std::unique_ptr<Combiner>()> make;
  /// These are about batches of partials. The partitioner cannot scatter.
  RecordType type;
  Partitioner partitioner;
  std::uint32_t (*weight)(Batch& partials, std::size_t index) = nullptr;

  std::uint64_t records_in(Batch& partials, std::size_t from, std::size_t to) const;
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
        [](Batch& partials, std::size_t index) { return values_of<Out>(partials)[index].records; }});
  }

private:
  /// A table with linear probing. Keys stay in it when it is drained, since the next slice mostly has the same.
  class Totals final : public Slice {
  public:
    explicit Totals(std::size_t& all_slots) : all_slots_{all_slots} { rebuild(); }

    [[gnu::always_inline]] Out& at(const K& key) {
      Out& slot = slots_[home(key)];
      return slot.records != empty && slot.key == key ? slot : probe(key);
    }

    std::size_t drain(Outbox& outbox, Send send) override {
      const auto lanes = static_cast<std::uint32_t>(outbox.lanes.size());
      std::size_t drained = 0;
      for (const std::uint32_t index : known_) {
        Out& slot = slots_[index];
        if (slot.records == known) continue;
        const auto hash = hash_key(slot.key);
        const auto lane = instance_of(key_group_of(hash), lanes);
        BatchPtr& batch = outbox.lanes[lane];
        if (!batch) {
          batch = std::make_unique<BatchOf<Out>>();
          batch->reserve(std::min(outbox.batch_limit, known_.size() / lanes + 1));
        }
        static_cast<BatchOf<Out>&>(*batch).push(
            Out{slot.key, std::exchange(slot.records, known) - known, std::exchange(slot.total, {})}, name);
        batch->tags()[batch->size() - 1] = tag_of(hash);
        if (batch->size() == outbox.batch_limit) send(lane, std::move(batch));
        ++drained;
      }
      return drained;
    }

  private:
    /// A slot's `records` counts up from `known`.
    static constexpr std::uint32_t empty = 0;
    static constexpr std::uint32_t known = 1;

    std::size_t home(const K& key) const {
      // Fibonacci hashing gives numbers that lie close together a slot each.
      if constexpr (std::integral<K>) return static_cast<std::uint64_t>(key) * 0x9E3779B97F4A7C15 >> shift_;
      else return hash_key(key) >> shift_;
    }

    [[gnu::noinline]] Out& probe(const K& key) {
      std::size_t index = home(key);
      for (; slots_[index].records != empty; index = (index + 1) & (capacity - 1)) {
        if (slots_[index].key == key) return slots_[index];
      }
      if (known_.size() * 2 >= capacity) {
        rebuild();
        return probe(key);
      }
      known_.push_back(static_cast<std::uint32_t>(index));
      return slots_[index] = {key, known};
    }

    /// Makes room, and forgets the keys that have no records.
    void rebuild() {
      std::vector<Out> held;
      for (const std::uint32_t index : known_) {
        if (slots_[index].records != known) held.push_back(std::move(slots_[index]));
      }
      known_.clear();
      all_slots_ -= capacity;
      all_slots_ += capacity = std::bit_ceil(std::max<std::size_t>(held.size() * 4, 16));
      shift_ = static_cast<std::uint32_t>(64 - std::countr_zero(capacity));
      slots_ = std::make_unique<Out[]>(capacity);
      for (Out& partial : held) {
        Out& slot = probe(partial.key);
        slot = std::move(partial);
      }
    }

    std::unique_ptr<Out[]> slots_;
    std::uint32_t shift_ = 0;
    std::vector<std::uint32_t> known_;
    std::size_t& all_slots_;
  };

  std::unique_ptr<Slice> make_slice() override { return std::make_unique<Totals>(slots_); }

  std::size_t add(Batch& batch, std::size_t from, std::size_t to) override {
    const T* const values = values_of<T>(batch);
    const Millis* const times = batch.times();
    for (; from < to; ++from) {
      auto* const slice = static_cast<Totals*>(cache_.find<Slice>(times[from]));
      if (slice == nullptr) [[unlikely]]
        break;
      Out& partial = slice->at(std::invoke(key_of_, values[from]));
      ++partial.records;
      aggregate_.add(partial.total, values[from]);
    }
    return from;
  }

  const KeyFn key_of_;
  const Aggregate aggregate_;
};

}  // namespace weir::detail
