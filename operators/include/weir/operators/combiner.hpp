#pragma once

#include <unordered_map>

#include "weir/operators/window.hpp"

namespace weir::detail {

/// What the first stage of a two-stage window sends: some records of one key and slice, added up, or one as it came.
template <class K, class Accumulator, class T>
struct Partial {
  K key{};
  Accumulator total{};
  std::optional<T> record;
  WEIR_FIELDS(Partial, key, total, record)
};

/// The second stage's view of the user's aggregate.
template <class Aggregate>
struct OverPartials : Aggregate {
  template <class K, class T>
  void add(typename Aggregate::Accumulator& total,
           const Partial<K, typename Aggregate::Accumulator, T>& partial) const {
    if (partial.record) Aggregate::add(total, *partial.record);
    else this->merge(total, partial.total);
  }
};

/// Adds up records before the shuffle, so that a hot key's work is spread over the senders.
///
/// It holds only records whose windows are all open, and lets go of them before it passes on a watermark that closes
/// one, or a barrier. So it has no state to save, and changes neither results nor which records are late.
template <class T, class KeyFn, class Aggregate>
class Combiner final : public Operator {
  using K = ResultOf<KeyFn, T>;
  using Accumulator = typename Aggregate::Accumulator;

public:
  using Out = Partial<K, Accumulator, T>;

  Combiner(OperatorContext& context, WindowSpec spec, KeyFn key_of, Aggregate aggregate)
      : Operator{context}, spec_{std::move(spec)}, key_of_{std::move(key_of)}, aggregate_{std::move(aggregate)} {}

  std::size_t process(std::size_t, Batch& batch, std::size_t from, std::size_t to) override {
    constexpr std::size_t most_held = 16'384;
    const T* const values = values_of<T>(batch);
    for (std::size_t i = from; i < to; ++i) {
      const Millis time = batch.times()[i];
      check_window_time(time);
      const Millis first = spec_.first_start(time);
      const Millis first_closes = first + spec_.size - 1;
      if (first > time || first_closes <= context_.watermark) {
        out_.push(Out{std::invoke(key_of_, values[i]), {}, values[i]}, time);
        continue;
      }
      // The later of the two window edges before the record is where its slice starts.
      const Millis slice = std::max(spec_.last_start(time), first_closes + 1 - spec_.slide);
      aggregate_.add(held_[{std::invoke(key_of_, values[i]), slice}], values[i]);
      due_ = std::min(due_, first_closes);
    }
    if (held_.size() >= most_held) flush();
    return to;
  }

  bool fire(std::size_t) override {
    if (context_.watermark >= due_) flush();
    return true;
  }

  void flush() override {
    for (auto& [place, total] : held_) out_.push(Out{place.first, std::move(total), {}}, place.second);
    if (!held_.empty()) held_.clear();
    due_ = max_time;
  }

  void before_snapshot(CheckpointId) override { flush(); }

private:
  struct Hash {
    std::size_t operator()(const std::pair<K, Millis>& place) const { return hash_key(place); }
  };

  WindowSpec spec_;
  KeyFn key_of_;
  Aggregate aggregate_;
  Output<Out> out_{context_.ports[0]};
  std::unordered_map<std::pair<K, Millis>, Accumulator, Hash> held_;
  Millis due_ = max_time;
};

}  // namespace weir::detail
