#include "leader.hpp"

#include <fmt/format.h>

#include <filesystem>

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

message::Failed loss_of(const std::string& address) { return {"node " + printable(address) + " was lost", true}; }

}  // namespace

ClusterLeader::ClusterLeader(const Graph& graph, const Options& options, JobBoard& board)
    : job_{wire::describe_job(graph)},
      options_{options},
      board_{board},
      switchboard_{options,
                   {[this](PeerId peer, wire::Frame frame) {
                      if (auto* join = std::get_if<wire::Join>(&frame)) on_join(peer, std::move(*join));
                      else if (const auto* report = std::get_if<wire::Report>(&frame)) on_report(*report);
                    },
                    [this](PeerId peer) { on_lost(peer); }}} {
  address_ = switchboard_.network().listen(NodeAddress::parse(options.coordinator)).text();
  log(LogLevel::info, "coordinating at " + address_);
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
  log(LogLevel::info, fmt::format("node {} joined{}", printable(join.address),
                                  attempts_ > 0 && !can_rescale_
                                      ? ", and gets no work: that takes checkpoints, and sources that can replay"
                                      : ""));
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
  constexpr Duration look_interval{100};
  std::unique_lock lock{mutex_};
  const auto began = std::chrono::steady_clock::now();
  const auto short_of_nodes = [&] { return attempts_ == 0 && workers_.size() + 1 < options_.nodes; };
  if (short_of_nodes())
    log(LogLevel::info, fmt::format("waiting for {} more node(s)", options_.nodes - 1 - workers_.size()));
  while (short_of_nodes() && (!patience || std::chrono::steady_clock::now() - began < *patience)) {
    if (board_.stop_requested() != JobBoard::Stop::no) return std::nullopt;
    changed_.wait_for(lock, look_interval);
  }
  deployed_ = workers_;
  board_.set_rescale_wanted(false);
  Members members{1, options_.threads};
  for (const auto& worker : deployed_) members = {members.nodes + 1, members.threads + worker.joined.threads};
  return members;
}

std::unique_ptr<Executor> ClusterLeader::deploy(const Plan& plan, const Options& options, const StoredCheckpoint& start,
                                                std::unique_ptr<Executor> local) {
  const std::lock_guard lock{mutex_};
  epoch_ = start.manifest.id.epoch;
  can_rescale_ = !options.checkpoint_dir.empty() && plan.replayable();
  wire::Deploy deploy{start.manifest,
                      anchored(start.folder),
                      plan.layout(),
                      {address_},
                      0,
                      attempts_++ > 0,
                      options.parallelism,
                      options.batch_size,
                      options.credits,
                      options.rate,
                      anchored(options.checkpoint_dir),
                      options.checkpoint_interval};
  Switchboard::Routing routing{&plan, epoch_, 0, {0}, {}};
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
  for (const auto& worker : std::exchange(deployed_, {})) switchboard_.send(worker.peer, wire::Halt{});
}

void ClusterLeader::dismiss(wire::Dismiss verdict) {
  std::unique_lock lock{mutex_};
  verdict_ = std::move(verdict);
  for (const auto& worker : workers_) switchboard_.send(worker.peer, *verdict_);
  changed_.wait_for(lock, options_.failure_timeout, [&] { return workers_.empty(); });
}

}  // namespace weir::detail
