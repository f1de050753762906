#pragma once

#include "executor.hpp"
#include "step.hpp"

namespace weir::detail {

/// Drives an operator that has no input, as the coordinator tells it to.
///
///     reading ◀──Pause──▶ paused        either ──Drain, or its splits end──▶ ended
///
/// - *Reading.* Each step reads once. When there is nothing, it waits: on the reader if the source has a thread of its
///   own, and else until the time that the source names.
/// - *Paused.* The attempt's last barrier is coming. What was read after it would be read again by the next attempt, so
///   nothing is. The pause is lifted if that barrier was for a savepoint that failed.
/// - *Ended.* A drain ends the source, even if it is paused, so that all windows fire. It first lets the source hand
///   over what it has been waiting on, such as a last line without a line break.
class SourceLoop {
public:
  struct Start {
    bool paused = false;
    /// The checkpoint was taken during a drain, or after the end. What was read now would be late.
    bool draining = false;
    /// It keeps pace with other sources. See SourceGroups.
    bool in_group = false;
    /// It has a thread of its own.
    bool may_block = false;
    /// It reads nothing until `let_start`. See StartGates.
    bool gated = false;
  };

  /// Messages may come before the operator has been made, so each call that needs it is given it.
  SourceLoop(Start start, std::function<void(SourceProgress)> tell_group);

  void set_paused(bool paused) { paused_ = paused; }
  /// What it waited for may have been cut short by a drain.
  void let_start() { gated_ = gated_ && draining_; }
  void stop_blocking() { may_block_ = false; }
  void drain() { draining_ = true; }
  void on_group_progress(GroupProgress progress) { group_news_ = std::move(progress); }
  bool paused() const { return paused_ || gated_; }

  Step step(Producer& source, std::size_t limit);
  /// After a step that did nothing, once the output is flushed. It may block briefly.
  Actor::Next wait(Producer& source) const;

private:
  bool may_block_;
  bool paused_;
  bool draining_;
  bool gated_;
  std::optional<GroupProgress> group_news_;
  std::function<void(SourceProgress)> tell_group_;
};

}  // namespace weir::detail
