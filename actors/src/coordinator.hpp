#pragma once

#include <map>

#include "services.hpp"
#include "source_groups.hpp"
#include "start_gates.hpp"

namespace weir::detail {

/// The actor that runs checkpoints, and ends the attempt. A *round* is one barrier's way through the job:
///
///     collecting ──every task saved──▶ publishing ──manifest durable──▶ committing ──every task answered──▶ done
///          └────────an error, or the timeout────────┴──▶ abandoned
///
/// - *Collecting.* The sources have been sent the barrier. After `--unaligned-after` all tasks are told to hurry.
/// - *Publishing.* The manifest is written in the background. From when it is durable, a restart begins from it.
/// - *Committing.* Only now may sinks make their output visible. Before, a crash would go back to an earlier
///   checkpoint and produce that output again. A crash during the commit is safe, as recovery repeats it.
/// - *Abandoned.* Its barriers still flow. What the sinks prepared for it is committed with the next round that
///   completes, so nothing is lost.
///
/// Without a checkpoint folder, rounds save nothing and only commit.
///
/// An attempt ends with a last round, for which the sources are paused first, so that nothing is read behind its
/// barrier. That round, like a savepoint's, runs alone: it starts when all others are done, and none starts beside it.
class Coordinator final : public Actor {
public:
  explicit Coordinator(Services& services);

  void receive(Message message) override;
  Next turn() override;

  void request_checkpoint() { next_due_ = 0; }
  const std::optional<Outcome>& outcome() const { return outcome_; }
  /// After the last turn.
  void close();

private:
  struct Round {
    enum class Phase : std::uint8_t { collecting, publishing, committing };

    Barrier barrier;
    Phase phase = Phase::collecting;
    Nanos started = 0;
    CheckpointMetrics metrics;
    std::map<ActorId, message::Saved> saved;
    std::optional<SavepointRequest> savepoint;
    /// For a last round: how the attempt ends once it is committed.
    std::optional<Outcome::Kind> ending;
    /// The sources were told to drain before they got its barrier.
    bool draining = false;
    bool hurried = false;
    ActorId commits = 0;

    bool runs_alone() const { return ending || savepoint; }
  };

  ActorId tasks() const { return services_.plan.actors() - 1; }
  void to_all(const auto& message);
  void to_sources(const auto& message);

  Next run_rounds();
  void follow_stop_request(JobBoard::Stop stop);
  std::optional<Outcome::Kind> wanted_ending(JobBoard::Stop stop) const;
  Nanos start_due_round(Nanos now);
  void start_round(std::optional<Outcome::Kind> ending, std::optional<SavepointRequest> savepoint);
  Nanos watch_rounds(Nanos now);

  void on_started();
  void on_present_end();
  void on_saved(message::Saved saved);
  void publish(Round& round);
  void on_published(const message::Published& published);
  void on_committed(std::uint64_t number);
  void conclude(Round& round, const std::string& error);
  void abandon(std::uint64_t number, const std::string& error);
  void end(Outcome::Kind kind, message::Failed failure = {});

  Services& services_;
  SourceGroups source_groups_;
  StartGates start_gates_;
  /// By checkpoint number.
  std::map<std::uint64_t, Round> rounds_;
  std::uint64_t last_number_;
  Nanos next_due_;
  ActorId started_ = 0;
  ActorId finished_ = 0;
  ActorId at_present_end_ = 0;
  bool draining_ = false;
  bool state_file_gone_ = false;
  bool progressed_ = false;
  int failed_last_rounds_ = 0;
  std::optional<Outcome> outcome_;
};

}  // namespace weir::detail
