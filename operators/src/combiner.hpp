#pragma once

#include "weir/detail/combiner_kernel.hpp"

namespace weir::detail {

/// The input on which an operator gets its combiners' partials.
inline constexpr std::size_t partials_input = 1;

/// Pre-aggregates records at the sending end of a keyed edge, so that few cross it and a hot key's work is spread.
///
/// It only holds and releases. When it may do either is up to PreAggregation (actors/src/pre_aggregation.hpp), which
/// also says why results and late records stay the same. One for an aggregate without windows admits every record and
/// is never due, so it is released when it is full, and ahead of barriers.
class Combiner {
public:
  virtual ~Combiner() = default;

  /// Makes it full when it holds about so much.
  void limit_memory(std::size_t bytes) { most_bytes_ = bytes; }

  /// Makes ready for a record at `time`. False if one of its windows closes at or before `watermark`.
  virtual bool admit(Millis time, Millis watermark) = 0;
  /// Takes the record at `from`, which was just admitted, and any after it that are in the same windows as one that it
  /// holds. Returns the index of the first that it has not taken.
  virtual std::size_t take(Batch& batch, std::size_t from, std::size_t to) = 0;

  /// The lowest watermark that closes a window of a record that it holds, or `max_time`.
  virtual Millis due() const = 0;
  /// Whether it must release all before it takes more.
  virtual bool full() const = 0;
  /// Turns what is due at `watermark` into partials, and returns how many. `max_time` releases all.
  virtual std::size_t release(Millis watermark, PartialBatches& partials) = 0;

protected:
  std::size_t most_bytes_ = SIZE_MAX;
};

/// Says that an operator's senders may pre-aggregate its records, and how.
struct Combining : PartialsSpec {
  /// The user asked for it. Otherwise it is done where it pays.
  bool requested = false;
  std::function<std::unique_ptr<Combiner>()> make;
};

}  // namespace weir::detail
