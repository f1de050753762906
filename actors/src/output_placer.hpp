#pragma once

#include <deque>

#include "ordering.hpp"

namespace weir::detail {

/// Gives places to what an operator emits, which need not know of them. Each result gets the place of its *cause*, the
/// record or rise that was in hand, and after that whatever tells it from the other results of that cause.
///
/// For those it is enough to count: all results of one record, or of one key in a firing, come from one instance, so
/// the instance's own count puts them in order.
class OutputPlacer final : private FiringLog {
public:
  /// All that must outlast a restore halfway through a cause.
  struct Progress {
    Place cause;
    std::uint64_t count = 0;
    /// The latest that the firing has come to.
    Millis timer = min_time;
    /// Of the records that an operator which answers later has taken.
    std::vector<Place> unanswered;
    WEIR_FIELDS(Progress, cause, count, timer, unanswered)
  };

  /// All outlive this object.
  OutputPlacer(OperatorContext& context, const OrderTraits& traits, const Ordering& ordering)
      : context_{context}, traits_{traits}, ports_{ordering.ports}, placed_(ports_.size()) {}

  // These do as the operator's calls of the same names.

  std::size_t process(Operator& op, std::size_t input, Batch& batch, std::size_t from, std::size_t to);
  void resume(Operator& op, std::size_t limit);
  /// `step` calls `fire`, for the cause that `begin_firing` named.
  void fire(FunctionRef<void()> step);
  void begin_firing(PlaceView rise);
  /// For an operator that answers later: `step` is any other call that may emit.
  void collect_answers(FunctionRef<void()> step);

  /// Tells downstream that the cause in hand has raised the watermark.
  void emit_rise(Millis watermark);
  void pass_on(const std::vector<Rise>& rises);
  /// No input that is still to come has a lower place. Downstream hears of it once all before it is answered.
  void set_frontier(PlaceView frontier);

  const Place& cause() const { return progress_.cause; }
  bool awaits_answers() const { return !unanswered_.empty(); }
  Progress save() const;
  void restore(Progress progress);

private:
  void fired(std::string_view key_order, Millis timer, std::size_t until) override;

  std::size_t process_singly(Operator& op, std::size_t input, Batch& batch, std::size_t from, std::size_t to);
  bool records_give_places() const;
  void note_sizes();
  /// Calls `place(Batch&, index)` for each result since `note_sizes` that needs one.
  void for_each_new(auto place, std::size_t until = SIZE_MAX);
  void put_result(Batch& out, std::size_t index, PlaceView cause);
  void place_answers();
  void emit_frontier(PlaceView frontier);

  OperatorContext& context_;
  const OrderTraits& traits_;
  const std::vector<Placing>& ports_;
  /// For each port, how many of its records have been seen to.
  std::vector<std::size_t> placed_;
  Progress progress_;
  std::deque<Place> unanswered_;
  /// Each with the number of answers that must be out first.
  std::deque<std::pair<std::uint64_t, Place>> held_frontiers_;
  std::uint64_t answers_ = 0;
  Place frontier_;
  std::string step_;
};

}  // namespace weir::detail
