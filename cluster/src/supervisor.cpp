#include "supervisor.hpp"

#include <fmt/format.h>

#include <thread>

#include "actors/src/amendments.hpp"
#include "core/src/log.hpp"
#include "core/src/secrets.hpp"
#include "dry_run.hpp"
#include "election.hpp"
#include "io/src/any_file_system.hpp"
#include "leader.hpp"
#include "operators/src/source_extension.hpp"
#include "state/src/format_1.hpp"
#include "weir/error.hpp"
#include "worker.hpp"

namespace weir::detail {
namespace {

/// The job was told to stop before it had its nodes, or the lead.
struct StoppedWhileWaiting {};

bool descends_from(const Manifest& checkpoint, const Manifest& savepoint) {
  return (checkpoint.origin_run == savepoint.run && checkpoint.origin_id == savepoint.id) ||
         (checkpoint.run == savepoint.run && checkpoint.id >= savepoint.id);
}

/// Whether an edge leaves its node however many nodes come. The plan checks the other edges once they have.
bool always_crosses(const Graph& graph, const Vertex& vertex, const Edge& edge) {
  const auto senders = graph.vertices[edge.from.vertex].parallelism;
  return edge.from.route != Route::direct || (senders > 0 && vertex.parallelism > 0 && senders != vertex.parallelism);
}

/// Leaves in the manifest only the transactions that may still need their sinks.
void settle_output(StoredCheckpoint& start) {
  if (start.committed) start.manifest.forget_prepared_transactions();
  if (start.manifest.format_version == 1) find_owners_in_format_1(start.manifest, *start.files);
}

void end_sources_at_present(Graph& graph, bool keep_open) {
  for (Vertex& vertex : graph.vertices) {
    if (!vertex.source) continue;
    // So a node without the flag is refused.
    vertex.settings += keep_open ? ", to its present end and kept open" : ", to its present end";
    vertex.source = [make = std::move(vertex.source), keep_open] {
      auto source = make();
      if (SourceExtension* extension = source->runtime_extension()) extension->end_at_present(!keep_open);
      return source;
    };
  }
}

std::uint64_t records_read(const Manifest& manifest) {
  std::uint64_t records = 0;
  for (const auto& op : manifest.operators) {
    for (const auto& instance : op.instances) records += op.wiring.empty() ? instance.records.in : 0;
  }
  return records;
}

}  // namespace

Supervisor::Supervisor(Graph graph, Options options, Environment environment, Networking networking)
    : parallelism_given_{options.parallelism > 0},
      graph_{std::move(graph)},
      options_{resolve(std::move(options))},
      environment_{std::move(environment)},
      networking_{std::move(networking)},
      board_{graph_.name, *environment_.clock, !options_.checkpoint_dir.empty()} {
  plan_ordering(graph_, check_and_name(graph_), options_.repeatable);
  if (options_.until_end) end_sources_at_present(graph_, options_.keep_open);
  if (!environment_.pause) environment_.pause = [](Duration pause) { std::this_thread::sleep_for(pause); };
  check_cluster_options(options_);
  if (!options_.join.empty()) board_.set_worker({});
  const bool clustered = !options_.coordinator.empty() || !options_.join.empty();
  for (const auto& vertex : graph_.vertices) {
    for (const auto& edge : vertex.inputs) {
      if (clustered && always_crosses(graph_, vertex, edge)) require_encodable(graph_, edge);
    }
  }
}

Supervisor::~Supervisor() = default;

void Supervisor::take_the_lead() {
  if (!options_.etcd.empty()) {
    const auto step_down = [this] {
      deposed_ = true;
      board_.request_stop(JobBoard::Stop::cancel);
    };
    const auto name = "weir/" + graph_.name + '/' + options_.checkpoint_dir;
    election_ = std::make_unique<Election>(options_, name, step_down);
    log(LogLevel::info, "standing by until elected");
    board_.set_obstacle({"standing_by", "job", "This coordinator stands by, and runs nothing.",
                         "etcd has not elected it: another one leads, or etcd is away.",
                         "Look at the leader's page. This one takes over when the leader's lease runs out."});
    if (!election_->campaign([&] { return board_.stop_requested() != JobBoard::Stop::no; }))
      throw StoppedWhileWaiting{};
  }
  leader_ = std::make_unique<ClusterLeader>(graph_, options_, environment_, networking_, board_);
  environment_.make_executor = [this, make_local = environment_.make_executor](std::uint32_t threads) {
    return leader_->deploy(*plan_, options_, *start_, make_local(threads));
  };
}

std::uint32_t Supervisor::gather_nodes() {
  if (!leader_) return 1;
  // A job that has run before must not wait for ever for a node that is gone.
  const bool resumes = folder_ && folder_->resumes();
  const auto members = leader_->gather(resumes ? std::optional{Duration{10'000}} : std::nullopt);
  if (!members) throw StoppedWhileWaiting{};
  if (!parallelism_given_) options_.parallelism = std::min(members->threads, key_groups);
  return members->nodes;
}

/// Without a lock, claiming the folder ends any job that runs on it. One that would be refused must not do that.
void Supervisor::check_plan_before_claiming() const {
  if (has_started_ || !options_.restore.empty() || !is_remote(options_.checkpoint_dir)) return;
  if (auto newest = folder_->peek()) {
    settle_output(*newest);
    amend(newest->manifest, graph_, options_);
    const Plan trial{graph_, options_, newest->manifest};
  }
}

StoredCheckpoint Supervisor::choose_start(std::optional<StoredCheckpoint> newest) const {
  if (!options_.restore.empty()) {
    auto savepoint = read_checkpoint(environment_.files, options_.restore);
    if (!newest || !descends_from(newest->manifest, savepoint.manifest)) {
      log(LogLevel::info, "starting from " + printable(options_.restore));
      auto& manifest = savepoint.manifest;
      manifest.origin_run = manifest.run;
      manifest.origin_id = manifest.id;
      manifest.run = unique_name();
      return savepoint;
    }
    if (environment_.announce)
      log(LogLevel::info,
          "--restore is ignored, as the checkpoint folder has that savepoint's state or a later one. To go back, give "
          "--checkpoint-dir an empty folder.");
  }
  if (!newest) {
    const auto now = timestamp(environment_.clock->wall());
    const CheckpointId first{.epoch = 1, .number = 0};
    return {environment_.files, options_.checkpoint_dir, {graph_.name, unique_name(), first, now}};
  }
  if (!environment_.announce) return std::move(*newest);
  if (newest->manifest.finished)
    log(LogLevel::warning,
        fmt::format("the job in {} has already finished. To run it again, give --checkpoint-dir an empty folder.",
                    printable(newest->folder)));
  else if (!newest->manifest.operators.empty())
    log(LogLevel::info,
        fmt::format("resuming from checkpoint {} in {}", newest->manifest.id.number, printable(newest->folder)));
  return std::move(*newest);
}

JobState Supervisor::rehearse() const {
  const std::string& folder = options_.checkpoint_dir;
  auto start = choose_start(folder.empty() ? std::nullopt : newest_checkpoint_in(environment_.files, folder));
  settle_output(start);
  auto lines = amend(start.manifest, graph_, options_);
  std::ranges::move(rehearse_start(graph_, options_, environment_, start), std::back_inserter(lines));
  for (const std::string& line : lines) fmt::print("{}\n", masked(line));
  fmt::print("The job would start{}. Nothing was changed.\n",
             start.manifest.finished ? ", but it has finished, and would read nothing" : "");
  std::fflush(stdout);
  return JobState::stopped;
}

Attempt& Supervisor::start_attempt() {
  attempt_.reset();
  plan_.reset();
  if (!folder_ && !options_.checkpoint_dir.empty())
    folder_.emplace(environment_.files, options_.checkpoint_dir, options_.checkpoints_kept, !election_);
  if (folder_) check_plan_before_claiming();
  start_ = choose_start(folder_ ? folder_->claim_epoch() : std::nullopt);
  settle_output(*start_);
  const auto amendments = amend(start_->manifest, graph_, options_);
  // Planned first, so that a job that does not fit its state leaves the folder as it was.
  const auto nodes = gather_nodes();
  plan_.emplace(graph_, options_, start_->manifest, nodes);
  if (folder_) folder_->start_from(*start_);
  replayable_ = plan_->replayable();
  if (!has_started_) {
    has_started_ = true;
    for (const std::string& line : amendments) log(LogLevel::warning, line);
    board_.set_restored_records(records_read(start_->manifest));
    if (folder_ && !replayable_)
      log(LogLevel::warning,
          "a source cannot replay, as with a pipe or a socket: after a crash, what it delivered since the last "
          "checkpoint is lost.");
  }
  // From here on the folder has what the savepoint had, which may be moved away.
  if (folder_) options_.restore.clear();
  return attempt_.emplace(*plan_, options_, environment_, board_, *start_, folder_ ? &*folder_ : nullptr);
}

Outcome Supervisor::run_attempt() {
  Outcome outcome;
  try {
    outcome = start_attempt().run();
  } catch (const TransientError& error) {
    outcome.failure = {.error = error.what(), .transient = true};
  }
  if (leader_) leader_->halt();
  attempt_.reset();
  return outcome;
}

/// Throws the job's error unless another attempt should follow.
void Supervisor::require_restartable(const message::Failed& failure, std::uint32_t failures_in_a_row) const {
  if (deposed_)
    throw Error{"this coordinator's lease in etcd ran out, so a standby takes over. Start it again to stand by."};
  if (failure.transient && leader_ && !folder_)
    throw Error{failure.error + "\nWith --checkpoint-dir, a job on several nodes resumes after this."};
  const bool can_resume = folder_ && replayable_;
  // A start that never worked is more likely a mistake than an outage.
  const bool worth_retrying = failure.transient && has_started_ && failures_in_a_row <= options_.max_restarts;
  const bool stopping = board_.stop_requested() != JobBoard::Stop::no;
  if (!can_resume || !worth_retrying || stopping) throw Error{failure.error};
}

void Supervisor::back_off(std::uint32_t failures) {
  constexpr Duration slice{50};
  const Duration pause = std::min(slice * (1 << std::min(failures, 10U)), Duration{10'000});
  for (Duration waited{0}; waited < pause && board_.stop_requested() == JobBoard::Stop::no; waited += slice)
    environment_.pause(slice);
}

JobState Supervisor::supervise() {
  if (!options_.coordinator.empty()) take_the_lead();
  for (std::uint32_t failures = 0;;) {
    const auto outcome = run_attempt();
    if (outcome.kind == Outcome::Kind::rescaling) {
      if (!folder_)
        throw Error{"this checkpoint holds records in flight, so changing its parallelism needs --checkpoint-dir."};
      continue;
    }
    if (outcome.kind != Outcome::Kind::failed)
      return outcome.kind == Outcome::Kind::finished ? JobState::finished : JobState::stopped;
    failures = outcome.progressed ? 1 : failures + 1;
    require_restartable(outcome.failure, failures);
    log(LogLevel::warning, "restarting from the last checkpoint: " + outcome.failure.error);
    board_.set_state(JobState::restarting, outcome.failure.error);
    back_off(failures);
  }
}

void Supervisor::run() {
  const LogScope scope{graph_.name};
  const auto end = [&](JobState state, const std::string& error) {
    attempt_.reset();
    folder_.reset();
    // The workers of an elected coordinator that fails go on with its successor, as they do after a crash.
    const bool succeeded_by_another = election_ && state == JobState::failed;
    if (leader_ && !succeeded_by_another)
      leader_->dismiss(
          {.error = error.empty() ? "" : "the job failed: " + error, .finished = state == JobState::finished});
    leader_.reset();
    election_.reset();
    board_.set_state(state, error);
  };
  try {
    if (options_.dry_run) return end(rehearse(), {});
    end(options_.join.empty() ? supervise() : run_worker(graph_, options_, environment_, networking_, board_), {});
  } catch (const StoppedWhileWaiting&) {
    end(JobState::stopped, {});
  } catch (...) {
    end(JobState::failed, current_failure().error);
    throw;
  }
}

}  // namespace weir::detail
