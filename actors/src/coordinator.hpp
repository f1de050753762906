#pragma once

#include <map>

#include "services.hpp"

namespace weir::detail {

/// The actor that starts checkpoints, completes them, keeps sources in step, and ends the attempt.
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
    Barrier barrier;
    Nanos started = 0;
    CheckpointMetrics metrics;
    std::map<ActorId, message::Saved> saved;
    std::optional<SavepointRequest> savepoint;
    /// How the attempt ends once this round is committed.
    std::optional<Outcome::Kind> ends;
    bool hurried = false;
    bool publishing = false;
    bool published = false;
    ActorId commits = 0;
  };

  ActorId tasks() const { return services_.plan.actors() - 1; }
  void to_all(const auto& message);
  void to_sources(const auto& message);

  Nanos watch_rounds(Nanos now);
  Nanos start_rounds(Nanos now);
  void start_round(std::optional<Outcome::Kind> ends, std::optional<SavepointRequest> savepoint);
  void on_saved(message::Saved saved);
  void publish(Round& round);
  Manifest manifest_of(Round& round, bool for_savepoint) const;
  void on_published(const message::Published& published);
  void on_committed(std::uint64_t number);
  void conclude(Round& round, const std::string& error);
  void abandon(std::uint64_t number, const std::string& error);
  void on_progress(const message::Progress& progress);
  void end(Outcome::Kind kind, message::Failed failure = {});

  Services& services_;
  std::map<std::uint64_t, Round> rounds_;
  std::uint64_t last_number_;
  Nanos next_due_;
  ActorId started_ = 0;
  ActorId finished_ = 0;
  bool draining_ = false;
  bool progressed_ = false;
  int failed_endings_ = 0;
  std::map<std::size_t, std::map<ActorId, SourceProgress>> groups_;
  std::map<std::size_t, GroupProgress> told_;
  std::optional<Outcome> outcome_;
};

}  // namespace weir::detail
