#pragma once

#include "inlets.hpp"
#include "step.hpp"

namespace weir::detail {

/// Feeds an operator from its channels. Each step does the first of these that applies:
///
/// 1. It goes on with a record that the operator has half handled, so that output keeps the order of the input.
/// 2. It goes on firing what the watermark has made due. No record comes in between, so results do not depend on how
///    the firing was cut into steps. The watermark is passed on only when all has fired, behind the results.
/// 3. It gives the operator its tick, if that is due or was asked for.
/// 4. It waits, if the operator is saturated.
/// 5. It takes from a channel: a run of records up to the next watermark, a watermark, a status or an end.
/// 6. Once every channel has ended and no reply is awaited, it lets the operator finish.
class InputLoop {
public:
  /// Both outlive this object. Messages may come before the operator has been made, so each call is given it.
  InputLoop(Inlets& inlets, OperatorContext& context) : inlets_{inlets}, context_{context} {}

  /// Goes on exactly where the same instance of the same job was.
  void restore(const InstanceSnapshot& own);
  /// Goes on from what all former instances had in common, after the parallelism or the job has changed.
  void restore_rearranged(const std::vector<InstanceSnapshot>& formers);

  /// Comes just before the operator starts.
  void start(Operator& op);
  Step step(Operator& op, std::size_t limit);
  /// Asks for a tick.
  void wake() { woken_ = true; }

  /// The watermark has risen, and not all that it makes due has fired.
  bool firing() const { return firing_; }

private:
  bool take_tick(Operator& op);
  std::size_t take_batch(Operator& op, Inlets::Channel& channel, const message::Data& data, std::size_t limit);
  void take_signal(Operator& op, Inlets::Channel& channel, std::size_t limit);
  void follow_valve(Operator& op, std::size_t limit);
  void fire(Operator& op, std::size_t limit);
  bool output_full() const;

  Inlets& inlets_;
  OperatorContext& context_;
  bool firing_ = false;
  bool woken_ = false;
  /// As the operator was last told.
  bool input_idle_ = false;
};

}  // namespace weir::detail
