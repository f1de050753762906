#include "worker.hpp"

#include <fmt/format.h>

#include <condition_variable>
#include <thread>

#include "switchboard.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

constexpr Duration report_interval{250};

/// The time with one coordinator. Each has a network of its own, so that nothing half open outlives it.
class Session {
public:
  Session(const Graph& graph, const Options& options, Environment environment, JobBoard& board)
      : graph_{graph},
        own_options_{options},
        environment_{std::move(environment)},
        board_{board},
        switchboard_{options,
                     {[this](PeerId peer, wire::Frame frame) {
                        note({peer, std::move(frame)});
                      },
                      [this](PeerId peer) {
                        note({peer, {}});
                      }}} {}

  bool join(const NodeAddress& coordinator, const std::string& local_host) {
    const auto wanted = own_options_.listen.empty() ? NodeAddress{local_host} : NodeAddress::parse(own_options_.listen);
    auto own = switchboard_.network().listen(wanted);
    if (own.host == "0.0.0.0" || own.host == "::") own.host = local_host;
    address_ = own.text();
    coordinator_ = switchboard_.network().connect(coordinator).value_or(0);
    if (coordinator_ == 0) return false;
    switchboard_.send(coordinator_, wire::Join{wire::describe_job(graph_), address_, own_options_.threads});
    log(LogLevel::info, fmt::format("joined {} as {}", printable(coordinator.text()), address_));
    return true;
  }

  /// Empty if the coordinator is lost.
  std::optional<JobState> serve() {
    while (board_.stop_requested() == JobBoard::Stop::no) {
      while (const auto request = board_.take_savepoint_request())
        request->done({}, "this node is a worker. Ask the coordinator.");
      auto event = next_event();
      if (!event) {
        report({});
      } else if (event->peer != coordinator_) {
        const auto lost = std::ranges::find(peers_, event->peer);
        if (attempt_ && lost != peers_.end())
          fail({fmt::format("node {} lost its connection to node {}", address_,
                            nodes_[static_cast<std::size_t>(lost - peers_.begin())]),
                true});
      } else if (!event->frame) {
        return std::nullopt;
      } else if (const auto* verdict = std::get_if<wire::Dismiss>(&*event->frame)) {
        if (!verdict->error.empty()) throw Error{verdict->error};
        return verdict->finished ? JobState::finished : JobState::stopped;
      } else {
        attempt_.reset();
        if (auto* order = std::get_if<wire::Deploy>(&*event->frame)) deploy(std::move(*order));
      }
    }
    return JobState::stopped;
  }

private:
  /// Without a frame, the peer was lost.
  struct Event {
    PeerId peer;
    std::optional<wire::Frame> frame;
  };

  void note(Event event) {
    const std::lock_guard lock{mutex_};
    if (!event.frame) std::erase_if(known_, [&](const auto& entry) { return entry.second == event.peer; });
    if (const auto* greeting = event.frame ? std::get_if<wire::Greet>(&*event.frame) : nullptr)
      known_[greeting->address] = event.peer;
    else events_.push_back(std::move(event));
    changed_.notify_all();
  }

  std::optional<Event> next_event() {
    std::unique_lock lock{mutex_};
    if (!changed_.wait_for(lock, report_interval, [&] { return !events_.empty(); })) return std::nullopt;
    auto event = std::move(events_.front());
    events_.pop_front();
    return event;
  }

  /// The later node of two calls the earlier: CAF drops both connections if each calls the other at once.
  PeerId reach(const std::string& address, bool calls) {
    std::unique_lock lock{mutex_};
    if (calls && !known_.contains(address)) {
      lock.unlock();
      const auto target = NodeAddress::parse(address);
      const auto peer =
          target.probe(own_options_.failure_timeout) ? switchboard_.network().connect(target) : std::nullopt;
      lock.lock();
      if (peer) switchboard_.send(known_[address] = *peer, wire::Greet{address_});
    } else {
      const auto overruled = [&] { return std::ranges::count(events_, coordinator_, &Event::peer) > 0; };
      changed_.wait_for(lock, 2 * own_options_.failure_timeout,
                        [&] { return known_.contains(address) || overruled(); });
    }
    if (!known_.contains(address))
      throw TransientError{fmt::format("node {} has no connection to node {}", address_, printable(address))};
    return known_[address];
  }

  void check_shared(const wire::Deploy& order) {
    if (options_.checkpoint_dir.empty() || holds_checkpoint(*environment_.files, options_.checkpoint_dir, order.start))
      return;
    const auto problem = fmt::format(
        "the checkpoint folder is not shared: node {} does not see the coordinator's checkpoint in {}. Use a folder "
        "that every node mounts, or s3://.",
        address_, printable(options_.checkpoint_dir));
    fail({problem, order.established});
    // Leaving at once could cut the message off.
    std::unique_lock lock{mutex_};
    changed_.wait_for(lock, own_options_.failure_timeout, [&] { return !events_.empty(); });
    unfit_ = true;
    throw Error{problem};
  }

  void deploy(wire::Deploy order) {
    epoch_ = order.start.id.epoch;
    options_ = own_options_;
    options_.parallelism = order.parallelism;
    options_.batch_size = order.batch_size;
    options_.credits = order.credits;
    options_.rate = order.rate;
    options_.checkpoint_interval = order.checkpoint_interval;
    options_.allow_dropped_state = true;  // The coordinator has decided that.
    if (options_.checkpoint_dir.empty() || order.checkpoint_dir.empty()) options_.checkpoint_dir = order.checkpoint_dir;
    try {
      check_shared(order);
      nodes_ = order.nodes;
      peers_ = {coordinator_};
      for (std::size_t node = 1; node < nodes_.size(); ++node)
        peers_.push_back(node == order.node ? 0 : reach(nodes_[node], node < order.node));
      start_ = {environment_.files, options_.checkpoint_dir.empty() ? order.start_folder : options_.checkpoint_dir,
                std::move(order.start)};
      plan_.emplace(graph_, options_, start_.manifest, static_cast<std::uint32_t>(nodes_.size()), &order.layout);
      environment_.node = order.node;
      environment_.make_executor = [this](std::uint32_t threads) {
        return switchboard_.spread(caf_executor(threads),
                                   {&*plan_, epoch_, environment_.node, peers_, [this](ActorId id) { report(id); }});
      };
      board_.set_nodes(nodes_);
      attempt_.emplace(*plan_, options_, environment_, board_, start_, nullptr);
      board_.set_state(JobState::running);
    } catch (...) {
      if (unfit_) throw;
      fail(current_failure());
    }
  }

  void fail(message::Failed failure) {
    switchboard_.network().send(coordinator_, wire::seal(epoch_, coordinator_id, std::move(failure)));
  }

  /// From an actor's thread for itself, or from the session's for all.
  void report(std::optional<ActorId> only) {
    if (!only && !attempt_) return;
    // Reports must not overtake each other, or an older one would stand last.
    const std::lock_guard lock{reporting_};
    wire::Report report{epoch_};
    for (ActorId id = only.value_or(1); id <= only.value_or(plan_->actors() - 1); ++id) {
      if (plan_->node_of(id) == environment_.node) report.actors.emplace_back(id, board_.read(id));
    }
    switchboard_.send(coordinator_, report);
  }

  const Graph& graph_;
  const Options& own_options_;
  Environment environment_;
  JobBoard& board_;

  std::mutex mutex_;
  std::mutex reporting_;
  std::condition_variable changed_;
  std::deque<Event> events_;
  std::map<std::string, PeerId> known_;
  Switchboard switchboard_;

  std::string address_;
  PeerId coordinator_ = 0;
  bool unfit_ = false;
  std::uint64_t epoch_ = 0;
  std::vector<std::string> nodes_;
  std::vector<PeerId> peers_;
  Options options_;
  StoredCheckpoint start_;
  std::optional<Plan> plan_;
  std::optional<Attempt> attempt_;
};

}  // namespace

JobState run_worker(const Graph& graph, const Options& options, const Environment& environment, JobBoard& board) {
  std::string last_said;
  const auto say = [&](LogLevel level, const std::string& message) {
    if (std::exchange(last_said, message) != message) log(level, message);
  };
  for (std::size_t turn = 0; board.stop_requested() == JobBoard::Stop::no; ++turn) {
    const auto coordinator = NodeAddress::parse(options.join[turn % options.join.size()]);
    if (const auto local_host = coordinator.probe(options.failure_timeout / 3)) {
      Session session{graph, options, environment, board};
      if (!session.join(coordinator, *local_host)) {
        say(LogLevel::warning, printable(coordinator.text()) +
                                   " accepts connections but did not let this node in. Check that it is a coordinator, "
                                   "and that both use certificates of one CA, or neither any.");
      } else if (const auto ended = session.serve()) {
        return *ended;
      } else {
        board.set_state(JobState::restarting, "the coordinator was lost");
        last_said.clear();
        say(LogLevel::warning, "the coordinator was lost; waiting for it to return");
      }
    } else if (last_said.empty()) {
      say(LogLevel::info, "waiting for the coordinator at " + printable(coordinator.text()));
    }
    environment.pause(Duration{100});
  }
  return JobState::stopped;
}

}  // namespace weir::detail
