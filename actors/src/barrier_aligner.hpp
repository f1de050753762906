#pragma once

#include <deque>

#include "inlets.hpp"

namespace weir::detail {

/// Decides when a task may take a snapshot.
///
/// A checkpoint is consistent if each record that a source read before its barrier is in it exactly once, as an effect
/// on some task's state or as a saved record, and no later record is. So a snapshot must cut each of the task's input
/// channels exactly at the barrier. The task asks between steps, never within one, and its oldest barrier goes through
/// these states:
///
///     none ──on one channel──▶ arriving ──on every channel──▶ arrived ──aligned, or overtaking──▶ snapshot
///
/// - *Arriving.* No snapshot is possible, even in a hurry: records from before the barrier may still be on their way
///   on another channel, and the task cannot save what it has not got. A channel that has come to its barrier is held
///   back, so that no later record gets into the state. The other channels are processed as usual.
/// - *Aligned.* The barrier is at the head of every channel, and the operator is not halfway through a record or
///   through firing a watermark. Then its state is all that there is to save, and it restores at any parallelism.
/// - *Overtaking.* The coordinator has said to hurry, because the checkpoint took longer than `--unaligned-after`. Then
///   the task does not wait for its queues or its operator. It saves what is queued ahead of the barrier beside its
///   state, and operators save how far they are. Such a snapshot is *unaligned*: it restores only at the same
///   parallelism, since queued batches belong to channels. So a barrier may forbid it (`Barrier::must_align`), and it
///   is impossible if a channel's record type has no description to save it by.
///
/// A source has no channels. Its barriers come from the coordinator, and it takes each after its current step.
///
/// Requests that are under way (`async_map`) are part of the operator's state, and do not delay a snapshot. The one
/// exception is the last barrier of a job without checkpoints. Nothing is saved then, so the replies must come first.
class BarrierAligner {
public:
  /// What the operator is in the middle of, between two steps.
  struct OperatorProgress {
    /// It has handled part of a record, or fired part of what its watermark makes due.
    bool halfway = false;
    bool awaits_replies = false;
  };

  /// Permission to take a snapshot, now.
  struct Cut {
    Barrier barrier;
    /// What the barrier overtook.
    std::vector<InFlight> in_flight;
    bool unaligned = false;
  };

  /// All references outlive this object.
  BarrierAligner(Inlets& inlets, const Clock& clock, ActorMetrics& metrics);

  /// For a source: the coordinator has started a checkpoint.
  void request(Barrier barrier) { requested_.push_back(std::move(barrier)); }
  /// The barriers up to `checkpoint` may overtake from now on.
  void hurry(std::uint64_t checkpoint) { hurried_up_to_ = checkpoint; }
  /// For a task that may not overtake even then.
  void always_align() { always_aligns_ = true; }
  bool hurried(const Barrier& barrier) const { return barrier.id.number <= hurried_up_to_; }

  /// Takes the oldest barrier out of the channels, if the task may take its snapshot now.
  std::optional<Cut> take_cut(OperatorProgress progress);

  /// Whether the task must not process anything. After an unaligned last barrier, the next attempt does the work that
  /// was saved, so a sink that does not commit in two phases would see it twice if this one did it too. If that
  /// checkpoint fails the task must go on at once, as the next barrier may be queued behind the work that waits for it.
  bool holds_task() const { return last_cut_saved_work_ && last_cut_.number > failed_up_to_; }
  void go_on_after(std::uint64_t failed_checkpoint) { failed_up_to_ = failed_checkpoint; }

private:
  bool is_aligned(const Barrier& barrier, OperatorProgress progress) const;
  bool may_overtake(const Barrier& barrier) const;
  Cut cut_at(Barrier barrier, std::vector<InFlight> in_flight, OperatorProgress progress);

  Inlets& inlets_;
  const Clock& clock_;
  ActorMetrics& metrics_;
  bool always_aligns_ = false;
  std::deque<Barrier> requested_;
  std::uint64_t hurried_up_to_ = 0;
  std::uint64_t failed_up_to_ = 0;
  std::optional<Nanos> arriving_since_;
  CheckpointId last_cut_;
  bool last_cut_saved_work_ = false;
};

}  // namespace weir::detail
