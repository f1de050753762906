#pragma once

#include "barrier_aligner.hpp"
#include "input_loop.hpp"
#include "operators/src/recent_rows.hpp"
#include "outlets.hpp"
#include "source_loop.hpp"
#include "task_state.hpp"

namespace weir::detail {

/// Hosts one instance of any operator. It runs the operator step by step, through a SourceLoop or an InputLoop, and
/// between steps sends its output, takes snapshots and keeps its state within the budget.
///
///     created ──▶ restoring ──▶ running ──▶ finished        any ──an exception──▶ failed
///
/// - *Created.* The operator is made in the first turn, on the task's own thread, and declares its state.
/// - *Restoring.* Keyed state is loaded in the background. Messages are queued, and nothing is processed.
/// - *Running.* A turn is a few steps. None is taken while output waits for a credit, or while state is on its way to
///   the store. Snapshots are taken even then, so that backpressure does not stop checkpoints.
/// - *Finished.* Its output has ended. It stays to pass barriers on and to commit, so the end of a job is only one more
///   checkpoint.
/// - *Failed.* It has told the coordinator, which ends the attempt. It takes no more snapshots, as its state may be
///   half changed.
class Task final : public Actor {
public:
  Task(Services& services, ActorId self, std::shared_ptr<MetricsCell> cell);

  void receive(Message message) override;
  Next turn() override;
  bool blocking() const override { return vertex_.blocking; }
  void share_thread() override;
  std::optional<ActorId> fused_with() const override {
    return services_.plan.fused_with(self_, services_.options.threads);
  }

  /// After the last turn.
  void close();

private:
  enum class Phase : std::uint8_t { created, restoring, running, finished, failed };

  void restore_progress(const OperatorSnapshot& saved);
  void take_note(Message& message);
  SourceLoop& source_loop();
  void open();
  void start();
  void fail();

  Next work();
  Step step();
  void tell_of_present_end();
  void send_output(std::size_t work);
  void end_output();
  void follow_idleness();
  void announce_status(bool idle);
  Next rest();
  void enter(Activity activity);

  void take_snapshots();
  void snapshot(BarrierAligner::Cut cut);
  void commit(CheckpointId id);
  void publish_metrics();
  void tell_coordinator(Message message) { services_.executor.send(self_, coordinator_id, std::move(message)); }

  Services& services_;
  const Vertex& vertex_;
  const Plan::Stage& stage_;
  ActorId self_;
  std::shared_ptr<MetricsCell> cell_;
  ActorMetrics metrics_;
  Inlets inlets_;
  Outlets outlets_;
  TaskState state_;
  OperatorContext context_;
  RecentRows recent_rows_;
  BarrierAligner aligner_;
  /// Never stepped for a source, which has no channels.
  std::unique_ptr<InputLoop> input_loop_;
  std::optional<SourceLoop> source_loop_;
  std::unique_ptr<Operator> operator_;
  /// The operator again, if it is a source.
  Producer* source_ = nullptr;

  Phase phase_ = Phase::created;
  StepSize step_size_;
  Nanos next_read_ = min_time;
  std::size_t work_since_flush_ = 0;
  /// As downstream was last told.
  bool announced_idle_ = false;
  bool told_of_present_end_ = false;
  std::optional<CheckpointId> to_commit_;
  /// For a sink: each checkpoint's number, and how many records it had written by then.
  std::deque<std::pair<std::uint64_t, std::uint64_t>> uncommitted_counts_;

  bool metrics_stale_ = true;
  Nanos next_publish_ = 0;
};

}  // namespace weir::detail
