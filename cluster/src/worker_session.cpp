#include "worker_session.hpp"

#include <fmt/format.h>

#include "core/src/invariant.hpp"

namespace weir::detail {
namespace {

constexpr Duration report_interval{250};

/// An address that listens on all interfaces tells no one where to connect, so it takes `host`.
std::string reachable_at(NodeAddress address, const std::string& host) {
  if (address.host == "0.0.0.0" || address.host == "::") address.host = host;
  return address.text();
}

}  // namespace

WorkerSession::WorkerSession(const WorkerContext& context)
    : context_{context},
      switchboard_{context.options,
                   context.networking,
                   {.on_control = std::bind_front(&WorkerSession::on_control, this),
                    .on_lost = std::bind_front(&WorkerSession::on_lost, this)}},
      environment_{context.environment} {
  environment_.make_executor = [this](std::uint32_t threads) {
    return switchboard_.spread(context_.environment.make_executor(threads),
                               {.plan = &*plan_,
                                .epoch = epoch_,
                                .node = order_.node,
                                .peers = peers_,
                                .before_commit_reply = [this](ActorId id) { report(id, id + 1); }});
  };
}

bool WorkerSession::join(const NodeAddress& coordinator, const std::string& local_host) {
  const Options& options = context_.options;
  const auto wanted = options.listen.empty() ? NodeAddress{local_host} : NodeAddress::parse(options.listen);
  address_ = reachable_at(switchboard_.network().listen(wanted), local_host);
  coordinator_host_ = coordinator.host;
  coordinator_ = switchboard_.network().connect(coordinator).value_or(no_peer);
  if (coordinator_ == no_peer) return false;
  switchboard_.send(coordinator_, wire::Join{wire::describe_job(context_.graph), address_, options.threads});
  log(LogLevel::info, fmt::format("joined {} as {}", printable(coordinator.text()), address_));
  return true;
}

void WorkerSession::on_control(PeerId peer, wire::Frame frame) {
  const std::lock_guard lock{mutex_};
  if (const auto* greeting = std::get_if<wire::Greet>(&frame)) connected_[greeting->address] = peer;
  else events_.push_back({peer, std::move(frame)});
  context_.wake();
}

void WorkerSession::on_lost(PeerId peer) {
  const std::lock_guard lock{mutex_};
  std::erase_if(connected_, [&](const auto& entry) { return entry.second == peer; });
  events_.push_back({peer, std::nullopt});
  context_.wake();
}

std::optional<WorkerSession::Event> WorkerSession::take_event() {
  const std::lock_guard lock{mutex_};
  if (events_.empty()) return std::nullopt;
  auto event = std::move(events_.front());
  events_.pop_front();
  return event;
}

bool WorkerSession::has_event() {
  const std::lock_guard lock{mutex_};
  return !events_.empty();
}

bool WorkerSession::has_event_from(PeerId peer) {
  const std::lock_guard lock{mutex_};
  return std::ranges::count(events_, peer, &Event::peer) > 0;
}

PeerId WorkerSession::peer_at(const std::string& address) {
  const std::lock_guard lock{mutex_};
  const auto found = connected_.find(address);
  return found == connected_.end() ? no_peer : found->second;
}

WorkerSession::Next WorkerSession::turn() {
  if (state_ == State::connecting) return connect_and_start();
  if (state_ != State::unfit) return serve();
  // Leaving before the coordinator has answered could cut the reason off.
  if (has_event() || context_.clock().steady() >= deadline_) throw Error{why_unfit_};
  return {.wake_at = deadline_};
}

WorkerSession::Next WorkerSession::serve() {
  if (context_.board.stop_requested() != JobBoard::Stop::no) return {.ended = JobState::stopped};
  while (const auto request = context_.board.take_savepoint_request())
    request->done({}, "this node is a worker. Ask the coordinator.");
  if (auto event = take_event()) return handle(std::move(*event));
  if (context_.clock().steady() >= next_report_) {
    if (state_ == State::running) report(coordinator_id + 1, plan_->actors());
    next_report_ = deadline_after(context_.clock(), report_interval);
  }
  return {.wake_at = next_report_};
}

WorkerSession::Next WorkerSession::handle(Event event) {
  if (event.peer != coordinator_) {
    const auto lost = std::ranges::find(peers_, event.peer);
    if (state_ == State::running && lost != peers_.end()) {
      const auto& other = order_.nodes[static_cast<std::size_t>(lost - peers_.begin())];
      fail({.error = fmt::format("node {} lost its connection to node {}", address_, other), .transient = true});
    }
    return {};
  }
  if (!event.frame) return {.coordinator_lost = true};
  if (const auto* verdict = std::get_if<wire::Dismiss>(&*event.frame)) {
    if (!verdict->error.empty()) throw Error{verdict->error};
    return {.ended = verdict->finished ? JobState::finished : JobState::stopped};
  }
  attempt_.reset();
  state_ = State::idle;
  if (auto* order = std::get_if<wire::Deploy>(&*event.frame)) begin_attempt(std::move(*order));
  return {};
}

void WorkerSession::begin_attempt(wire::Deploy order) {
  order_ = std::move(order);
  epoch_ = order_.start.id.epoch;
  adopt_options();
  context_.board.set_worker(coordinator_page());
  try {
    why_unfit_ = unshared_folder().value_or("");
  } catch (...) {
    return fail(current_failure());
  }
  if (why_unfit_.empty()) {
    state_ = State::connecting;
    peers_ = {coordinator_};
    deadline_ = never;
    return;
  }
  // The coordinator has given this attempt up, and may have cleaned up after it.
  if (has_event_from(coordinator_)) return;
  fail({.error = why_unfit_, .transient = order_.established});
  state_ = State::unfit;
  deadline_ = deadline_after(context_.clock(), context_.options.failure_timeout);
}

std::optional<std::string> WorkerSession::unshared_folder() const {
  FileSystem& files = *environment_.files;
  const std::string& folder = options_.checkpoint_dir;
  if (folder.empty() || holds_checkpoint(files, folder, order_.start))
    return find_unshared(context_.graph, order_.layout, order_.inputs, order_.start.run, order_.node, address_, files);
  return fmt::format(
      "the checkpoint folder is not shared: node {} does not see the coordinator's checkpoint in {}. Give "
      "--checkpoint-dir a folder that every node mounts, or s3:// or webhdfs://.",
      address_, printable(folder));
}

std::string WorkerSession::coordinator_page() const {
  return order_.page.empty() ? "" : reachable_at(NodeAddress::parse(order_.page), coordinator_host_);
}

void WorkerSession::adopt_options() {
  options_ = context_.options;
  options_.parallelism = order_.parallelism;
  options_.batch_size = order_.batch_size;
  options_.credits = order_.credits;
  options_.rate = order_.rate;
  options_.repeatable = order_.repeatable;
  options_.checkpoint_interval = order_.checkpoint_interval;
  options_.allow_dropped_state = order_.allow_dropped_state;
  // This node may have the shared folder under a path of its own.
  const bool keeps_own_path = !options_.checkpoint_dir.empty() && !order_.checkpoint_dir.empty();
  if (!keeps_own_path) options_.checkpoint_dir = order_.checkpoint_dir;
}

WorkerSession::Next WorkerSession::connect_and_start() {
  try {
    if (!connect_peers()) return {.wake_at = deadline_};
    start_actors();
    state_ = State::running;
  } catch (...) {
    fail(current_failure());
    state_ = State::idle;
  }
  next_report_ = deadline_after(context_.clock(), report_interval);
  return {};
}

/// Returns false while it waits for a later worker to call.
bool WorkerSession::connect_peers() {
  while (peers_.size() < order_.nodes.size()) {
    const std::size_t node = peers_.size();
    const std::string& address = order_.nodes[node];
    if (node < order_.node && peer_at(address) == no_peer) call(address);
    const PeerId peer = node == order_.node ? no_peer : peer_at(address);
    if (peer == no_peer && node != order_.node) {
      if (deadline_ == never) deadline_ = deadline_after(context_.clock(), 2 * context_.options.failure_timeout);
      // Whatever the coordinator says next ends this attempt.
      const bool may_yet_call = node > order_.node && !has_event_from(coordinator_);
      if (may_yet_call && context_.clock().steady() < deadline_) return false;
      throw TransientError{fmt::format("node {} has no connection to node {}", address_, printable(address))};
    }
    peers_.push_back(peer);
    deadline_ = never;
  }
  return true;
}

void WorkerSession::call(const std::string& address) {
  const auto target = NodeAddress::parse(address);
  if (!context_.networking.probe(target, context_.options.failure_timeout)) return;
  const auto peer = switchboard_.network().connect(target);
  if (!peer) return;
  const std::lock_guard lock{mutex_};
  connected_[address] = *peer;
  switchboard_.send(*peer, wire::Greet{address_});
}

void WorkerSession::start_actors() {
  invariant(order_.node > 0 && order_.node < order_.nodes.size(), "a worker is one of its attempt's nodes");
  const auto& folder = options_.checkpoint_dir.empty() ? order_.start_folder : options_.checkpoint_dir;
  start_ = {environment_.files, folder, std::move(order_.start)};
  const auto nodes = static_cast<std::uint32_t>(order_.nodes.size());
  plan_.emplace(context_.graph, options_, start_.manifest, nodes, &order_.layout);
  environment_.node = order_.node;
  context_.board.set_nodes(order_.nodes);
  attempt_.emplace(*plan_, options_, environment_, context_.board, start_, nullptr);
  context_.board.set_state(JobState::running);
}

void WorkerSession::fail(message::Failed failure) {
  switchboard_.network().send(coordinator_, wire::seal(epoch_, coordinator_id, std::move(failure)));
}

/// From an actor's thread for itself, or from the session's for all.
void WorkerSession::report(ActorId first, ActorId end) {
  // Reports must not overtake each other, or an older one would stand last.
  const std::lock_guard lock{reporting_};
  wire::Report report{epoch_};
  for (ActorId id = first; id < end; ++id) {
    if (plan_->node_of(id) == order_.node) report.actors.emplace_back(id, context_.board.read(id));
  }
  switchboard_.send(coordinator_, report);
}

}  // namespace weir::detail
