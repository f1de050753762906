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
///
/// A repeatable job has three more kinds of loop, in ordered_loops.hpp.
class InputLoop {
public:
  /// Both outlive this object. Messages may come before the operator has been made, so each call is given it.
  InputLoop(Inlets& inlets, OperatorContext& context) : inlets_{inlets}, context_{context} {}
  InputLoop(const InputLoop&) = delete;
  InputLoop& operator=(const InputLoop&) = delete;
  virtual ~InputLoop() = default;

  /// Goes on exactly where the same instance of the same job was.
  void restore(const InstanceSnapshot& own);
  /// Goes on from what all former instances had in common, after the parallelism or the job has changed.
  void restore_rearranged(const std::vector<InstanceSnapshot>& formers);
  /// Comes once the operator has declared its state.
  virtual void declare_state() {}

  /// Comes just before the operator starts.
  void start(Operator& op);
  virtual Step step(Operator& op, std::size_t limit);
  /// Asks for a tick.
  void wake() { woken_ = true; }
  /// Comes after the operator's. `saves` is false for a barrier that only commits.
  virtual void before_snapshot(bool /*saves*/) {}

  /// The watermark has risen, and not all that it makes due has fired.
  bool firing() const { return firing_; }
  /// It has begun work that another instance could not finish.
  virtual bool halfway() const { return firing_; }

  /// If set, it is told the number of each edge whose channels have all ended.
  std::function<void(std::size_t edge)> on_edge_ended;

protected:
  /// Gives the operator records [from, to), and returns the first that it has not taken.
  virtual std::size_t process(Operator& op, const Inlets::Channel& channel, const message::Data& data, std::size_t to);
  /// Returns the work done.
  virtual std::size_t take_batch(Operator& op, Inlets::Channel& channel, message::Data& data, std::size_t limit);
  /// Comes before a batch leaves its channel.
  virtual void on_batch_taken(const Inlets::Channel& /*channel*/, Batch& /*batch*/) {}
  virtual void on_channel_ended(const Inlets::Channel& /*channel*/) {}
  virtual void follow_valve(Operator& op, std::size_t limit);
  virtual void fire(Operator& op, std::size_t limit);
  virtual void resume(Operator& op, std::size_t limit) { op.resume(limit); }
  virtual void tick(Operator& op, std::size_t limit) { op.tick(limit); }

  /// What the channels' watermarks allow.
  Millis input_watermark() const;
  void raise_watermark(Operator& op, Millis watermark, std::size_t limit);
  bool output_full() const;

  Inlets& inlets_;
  OperatorContext& context_;

private:
  bool take_tick(Operator& op);
  void take_signal(Operator& op, Inlets::Channel& channel, std::size_t limit);

  bool firing_ = false;
  bool woken_ = false;
  /// As the operator was last told.
  bool input_idle_ = false;
};

}  // namespace weir::detail
