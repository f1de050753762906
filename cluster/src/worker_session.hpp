#pragma once

#include <deque>
#include <map>

#include "actors/src/attempt.hpp"
#include "switchboard.hpp"
#include "weir/error.hpp"

namespace weir::detail {

/// What a worker is given. All that it refers to outlives the worker.
struct WorkerContext {
  const Graph& graph;
  const Options& options;
  const Environment& environment;
  const Networking& networking;
  JobBoard& board;
  /// Asks for a turn, from the network's thread.
  std::function<void()> wake;

  const Clock& clock() const { return *environment.clock; }
};

/// A worker's time with one coordinator. Each has a network of its own, so that nothing half open outlives it.
/// leader.hpp has the other side.
///
///     idle --Deploy--> connecting --has all peers--> running --Halt--> idle
///
/// A Deploy that cannot be carried out is reported as the attempt's failure, and leads back to `idle`. If the reason
/// is that this node does not share a folder, it leads to `unfit`, and the node leaves. A Dismiss, a request
/// to stop or the loss of the coordinator ends the session. The rules:
///
/// - The coordinator's frames are obeyed in order, and each ends the attempt before it. So at most one runs here.
/// - Actors start only when every peer is connected, because a frame for an unknown peer is dropped.
/// - Of two workers the later calls the earlier: CAF drops both connections if each calls the other at once.
/// - A lost connection to a peer fails the attempt, since frames may be missing and none is sent again. The coordinator
///   may still reach both ends, so it has to be told.
/// - A worker never ends or restarts an attempt by itself. It reports a failure with its epoch, and the coordinator
///   decides. A report about an older epoch is dropped there.
/// - An actor's metrics go ahead of its answer to a commit, so the coordinator has the final counts when the job ends.
class WorkerSession {
public:
  struct Next {
    std::optional<JobState> ended;
    bool coordinator_lost = false;
    Nanos wake_at = 0;
  };

  explicit WorkerSession(const WorkerContext& context);

  /// False if the coordinator does not take the connection.
  bool join(const NodeAddress& coordinator, const std::string& local_host);
  /// As ClusterWorker::turn.
  Next turn();

private:
  enum class State : std::uint8_t { idle, connecting, running, unfit };

  /// Without a frame, the peer was lost.
  struct Event {
    PeerId peer;
    std::optional<wire::Frame> frame;
  };

  // On the network's thread.
  void on_control(PeerId peer, wire::Frame frame);
  void on_lost(PeerId peer);

  std::optional<Event> take_event();
  bool has_event();
  bool has_event_from(PeerId peer);
  PeerId peer_at(const std::string& address);

  Next serve();
  Next handle(Event event);
  void begin_attempt(wire::Deploy order);
  std::optional<std::string> unshared_folder() const;
  std::string coordinator_page() const;
  void adopt_options();
  Next connect_and_start();
  bool connect_peers();
  void call(const std::string& address);
  void start_actors();
  void fail(message::Failed failure);
  void report(ActorId first, ActorId end);

  const WorkerContext& context_;

  std::mutex mutex_;
  std::deque<Event> events_;
  /// Other workers by their addresses. Connections are kept from one attempt to the next.
  std::map<std::string, PeerId> connected_;
  std::mutex reporting_;
  Switchboard switchboard_;

  std::string address_;
  std::string coordinator_host_;
  PeerId coordinator_ = no_peer;
  State state_ = State::idle;
  /// While `connecting`, when to give up on the next peer. While `unfit`, when to leave.
  Nanos deadline_ = never;
  Nanos next_report_ = 0;
  std::string why_unfit_;

  // The present attempt.
  wire::Deploy order_;
  std::uint64_t epoch_ = 0;
  /// By node, as far as they are connected.
  std::vector<PeerId> peers_;
  Options options_;
  Environment environment_;
  StoredCheckpoint start_;
  std::optional<Plan> plan_;
  std::optional<Attempt> attempt_;
};

}  // namespace weir::detail
