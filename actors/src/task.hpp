#pragma once

#include "inlets.hpp"
#include "outlets.hpp"
#include "task_state.hpp"

namespace weir::detail {

/// Hosts one instance of any operator: feeds it step by step, and between steps sees to credits, barriers and memory.
class Task final : public Actor {
public:
  Task(Services& services, std::size_t vertex, std::uint32_t instance, std::shared_ptr<MetricsCell> cell);

  void receive(Message message) override;
  Next turn() override;
  bool blocking() const override { return vertex_.blocking; }

  /// After the last turn.
  void close();

private:
  enum class Phase : std::uint8_t { created, restoring, running, finished, failed };

  void take_note(Message& message);
  void open();
  void restore_progress(const OperatorSnapshot& saved);
  void start();
  void fail();

  Next work();
  Next rest();
  Next wait_as(Activity activity, Nanos wake_at);
  /// Returns how much work it was, or nothing if there was none to do.
  std::optional<std::size_t> step();
  std::optional<std::size_t> produce();
  std::size_t take(Inlets::Channel& channel);
  std::size_t take_batch(Inlets::Channel& channel, const message::Data& data);
  void follow_valve();
  void fire();
  bool finish();
  void end_output();
  void sync_status();
  void adapt_quantum(Nanos elapsed);

  void take_checkpoints();
  void snapshot(const Barrier& barrier, std::vector<InFlight> in_flight);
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
  std::unique_ptr<Operator> operator_;
  Producer* producer_ = nullptr;

  Phase phase_ = Phase::created;
  /// The watermark has risen, and not all that it makes due has fired.
  bool firing_ = false;
  bool woken_ = false;
  bool input_idle_ = false;
  bool told_idle_ = false;
  bool paused_ = false;
  bool draining_ = false;
  /// The last checkpoint holds the work in hand, so doing it now would do it twice.
  bool held_ = false;

  /// How much work a step is given. It adapts, so that a slow operator still sees a barrier soon.
  std::size_t quantum_ = 1;
  std::size_t work_since_flush_ = 0;

  std::deque<Barrier> requested_;
  std::optional<GroupProgress> group_;
  std::optional<CheckpointId> to_commit_;
  std::uint64_t hurried_ = 0;
  std::optional<Nanos> aligning_since_;

  bool metrics_stale_ = true;
  Nanos next_publish_ = 0;
};

}  // namespace weir::detail
