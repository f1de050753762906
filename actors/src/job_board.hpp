#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <mutex>

#include "plan.hpp"
#include "weir/metrics.hpp"

namespace weir::detail {

/// Where one actor leaves its metrics. Readers never wait for the actor, however stuck it is.
class MetricsCell {
public:
  void publish(const ActorMetrics& metrics);
  /// From the actor's thread.
  void enter(Activity activity, Nanos now);
  ActorMetrics read(Nanos now) const;
  /// For an actor on another node, whose times come with its metrics.
  void mirror(const ActorMetrics& metrics, Nanos now);

private:
  mutable std::mutex mutex_;
  ActorMetrics metrics_;
  Activity activity_ = Activity::starting;
  Nanos since_ = 0;
  /// Its times are not extended to the present: a guess could exceed the next report, and counters must not fall.
  bool mirrored_ = false;
  std::array<Nanos, 5> spent_{};
};

struct SavepointRequest {
  std::string folder;
  bool stop = false;
  /// Gets the savepoint's path, or else why there is none.
  std::function<void(const std::string& path, const std::string& error)> done;
};

/// All that a running job shares with other threads: its metrics going out, and requests coming in.
class JobBoard {
public:
  enum class Stop : std::uint8_t { no, keep_windows, drain, cancel };

  JobBoard(std::string job, const Clock& clock, bool checkpointing);

  JobMetrics metrics() const;
  JobState state() const;
  void request_stop(Stop how);
  void request_savepoint(SavepointRequest request);

  /// Replaces the operators with those of a new attempt. The cells are indexed by actor id. On the
  /// coordinator they start with the checkpoint's counts, so that no total falls to zero until a worker reports.
  std::vector<std::shared_ptr<MetricsCell>> lay_out(const Plan& plan, bool coordinates = true);
  /// Whether there has been an attempt.
  bool laid_out() const;
  /// `wake` is called after each request, until it is replaced.
  void listen(std::function<void()> wake);
  Stop stop_requested() const;
  std::optional<SavepointRequest> take_savepoint_request();

  void set_state(JobState state, const std::string& error = {});
  void set_nodes(std::vector<std::string> nodes);
  /// What keeps the job from starting. It holds until it is replaced, or an attempt begins.
  void set_obstacle(Finding obstacle);
  std::optional<Finding> obstacle() const;
  /// HOST:PORT of this node's page. Empty if it has none.
  void set_page(std::string address);
  std::string page() const;
  void set_worker(std::string coordinator_page);
  /// Asks for a checkpoint and a new attempt, which then takes in the nodes that have joined.
  void set_rescale_wanted(bool wanted);
  bool rescale_wanted() const { return rescale_wanted_; }
  ActorMetrics read(ActorId id) const;
  void mirror(ActorId id, const ActorMetrics& metrics);
  void set_restored_records(std::uint64_t records);
  void note_checkpoint(const CheckpointMetrics& checkpoint);

private:
  bool over() const { return job_.state >= JobState::finished; }

  const Clock& clock_;
  Nanos started_;
  mutable std::mutex mutex_;
  JobMetrics job_;
  std::optional<Finding> obstacle_;
  std::string page_;
  std::vector<std::shared_ptr<MetricsCell>> cells_;
  std::function<void()> wake_;
  Stop stop_ = Stop::no;
  std::atomic<bool> rescale_wanted_{false};
  std::deque<SavepointRequest> savepoints_;
};

}  // namespace weir::detail
