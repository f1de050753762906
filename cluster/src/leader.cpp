#include "leader.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "core/src/invariant.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

std::string difference(const std::vector<std::string>& ours, const std::vector<std::string>& theirs) {
  const auto [our, their] = std::ranges::mismatch(ours, theirs);
  return fmt::format("the coordinator has [{}] where the worker has [{}]",
                     our == ours.end() ? "nothing" : printable(*our),
                     their == theirs.end() ? "nothing" : printable(*their));
}

/// Workers may run in another working folder.
std::string anchored(const std::string& path) {
  return path.empty() || path.find("://") != std::string::npos ? path : std::filesystem::absolute(path).string();
}

message::Failed loss_of(const std::string& address) {
  return {.error = "node " + printable(address) + " was lost", .transient = true};
}

}  // namespace

ClusterLeader::ClusterLeader(const Graph& graph, const Options& options, const Environment& environment,
                             const Networking& networking, JobBoard& board)
    : job_{wire::describe_job(graph)},
      options_{options},
      clock_{*environment.clock},
      files_{*environment.files},
      networking_{networking},
      board_{board},
      switchboard_{options,
                   networking,
                   {.on_control = std::bind_front(&ClusterLeader::on_control, this),
                    .on_lost = std::bind_front(&ClusterLeader::on_lost, this)}} {
  address_ = switchboard_.network().listen(NodeAddress::parse(options.coordinator)).text();
  log(LogLevel::info, "coordinating at " + address_);
}

void ClusterLeader::on_control(PeerId peer, wire::Frame frame) {
  if (auto* join = std::get_if<wire::Join>(&frame)) on_join(peer, std::move(*join));
  else if (const auto* report = std::get_if<wire::Report>(&frame)) on_report(*report);
}

void ClusterLeader::on_join(PeerId peer, wire::Join join) {
  if (join.job != job_) {
    const auto cause = "it runs another job or version: " + difference(job_, join.job);
    log(LogLevel::warning, fmt::format("node {} was refused, because {}", printable(join.address), cause));
    return switchboard_.send(peer, wire::Dismiss{"this node was refused, because " + cause +
                                                 ". Run the same program with the same flags on every node."});
  }
  const std::lock_guard lock{mutex_};
  if (verdict_) return switchboard_.send(peer, *verdict_);
  const bool stays_idle = attempts_ > 0 && !can_rescale_;
  const auto* remark = stays_idle ? ", and gets no work: that takes checkpoints, and sources that can replay" : "";
  log(LogLevel::info, fmt::format("node {} joined{}", printable(join.address), remark));
  workers_.push_back({peer, std::move(join)});
  if (can_rescale_) board_.set_rescale_wanted(true);
  changed_.notify_all();
}

void ClusterLeader::on_report(const wire::Report& report) {
  const std::lock_guard lock{mutex_};
  if (report.epoch != epoch_) return;
  for (const auto& [id, metrics] : report.actors) board_.mirror(id, metrics);
}

void ClusterLeader::on_lost(PeerId peer) {
  const std::lock_guard lock{mutex_};
  const auto lost = std::ranges::find(workers_, peer, &Worker::peer);
  if (lost == workers_.end()) return;
  const auto failure = loss_of(lost->joined.address);
  workers_.erase(lost);
  changed_.notify_all();
  if (verdict_) return;
  log(LogLevel::warning, failure.error);
  if (epoch_ != 0 && std::ranges::count(deployed_, peer, &Worker::peer) > 0)
    switchboard_.post(epoch_, coordinator_id, failure);
}

std::optional<ClusterLeader::Members> ClusterLeader::gather(std::optional<Duration> patience) {
  // A request to stop does not signal `changed_`.
  constexpr Nanos look_interval = 100 * nanos_per_milli;
  std::unique_lock lock{mutex_};
  const Nanos deadline = patience ? deadline_after(clock_, *patience) : never;
  const auto short_of_nodes = [&] { return attempts_ == 0 && workers_.size() + 1 < options_.nodes; };
  if (short_of_nodes())
    log(LogLevel::info, fmt::format("waiting for {} more node(s)", options_.nodes - 1 - workers_.size()));
  while (short_of_nodes() && clock_.steady() < deadline) {
    if (board_.stop_requested() != JobBoard::Stop::no) return std::nullopt;
    board_.set_obstacle({"waiting_for_nodes", "job", "The job has not started: it waits for more nodes.",
                         fmt::format("It has {} of {}, this one included.", workers_.size() + 1, options_.nodes),
                         fmt::format("Start the others with --join {}, or lower --nodes.", address_)});
    networking_.wait(changed_, lock, look_interval);
  }
  deployed_ = workers_;
  board_.set_rescale_wanted(false);
  Members members{.nodes = 1, .threads = options_.threads};
  for (const auto& worker : deployed_) {
    ++members.nodes;
    members.threads += worker.joined.threads;
  }
  return members;
}

std::unique_ptr<Executor> ClusterLeader::deploy(const Plan& plan, const Options& options, const StoredCheckpoint& start,
                                                std::unique_ptr<Executor> local) {
  // Only this thread changes `deployed_`.
  const bool has_workers = !deployed_.empty();
  const auto inputs = sample_inputs(plan, files_);
  if (has_workers)
    std::ranges::copy(mark_outputs(plan, files_, start.manifest.run), std::inserter(markers_, markers_.end()));
  const std::lock_guard lock{mutex_};
  invariant(epoch_ == 0, "an attempt is halted before the next is deployed");
  epoch_ = start.manifest.id.epoch;
  can_rescale_ = !options.checkpoint_dir.empty() && plan.replayable();
  wire::Deploy deploy{.start = start.manifest,
                      .start_folder = anchored(start.folder),
                      .layout = plan.layout(),
                      .nodes = {address_},
                      .established = attempts_ > 0,
                      .parallelism = options.parallelism,
                      .batch_size = options.batch_size,
                      .credits = options.credits,
                      .rate = options.rate,
                      .checkpoint_dir = anchored(options.checkpoint_dir),
                      .checkpoint_interval = options.checkpoint_interval,
                      .allow_dropped_state = options.allow_dropped_state,
                      .repeatable = options.repeatable,
                      .inputs = inputs,
                      .page = board_.page()};
  ++attempts_;
  Switchboard::Routing routing{.plan = &plan, .epoch = epoch_, .node = 0, .peers = {no_peer}};
  for (const auto& worker : deployed_) {
    deploy.nodes.push_back(worker.joined.address);
    routing.peers.push_back(worker.peer);
  }
  board_.set_nodes(deploy.nodes);
  log(LogLevel::info, fmt::format("running on {} node(s)", deploy.nodes.size()));
  // Nodes may have come or gone since they were gathered.
  for (const auto& worker : deployed_) {
    ++deploy.node;
    switchboard_.send(worker.peer, deploy);
    if (std::ranges::count(workers_, worker.peer, &Worker::peer) == 0)
      switchboard_.post(epoch_, coordinator_id, loss_of(worker.joined.address));
  }
  if (can_rescale_ && workers_.size() > deployed_.size()) board_.set_rescale_wanted(true);
  return switchboard_.spread(std::move(local), std::move(routing));
}

void ClusterLeader::halt() {
  const std::lock_guard lock{mutex_};
  epoch_ = 0;
  for (const auto& worker : deployed_) switchboard_.send(worker.peer, wire::Halt{});
  deployed_.clear();
}

void ClusterLeader::dismiss(wire::Dismiss verdict) {
  std::unique_lock lock{mutex_};
  verdict_ = std::move(verdict);
  for (const auto& worker : workers_) switchboard_.send(worker.peer, *verdict_);
  const Nanos deadline = deadline_after(clock_, options_.failure_timeout);
  while (!workers_.empty() && clock_.steady() < deadline) networking_.wait(changed_, lock, deadline - clock_.steady());
  lock.unlock();
  try {
    for (const std::string& marker : markers_) files_.remove(marker);
  } catch (const Error&) {
    // The job's outcome stands, and an empty hidden file does no harm.
  }
}

}  // namespace weir::detail
