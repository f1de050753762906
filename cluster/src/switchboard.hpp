#pragma once

#include <mutex>

#include "actors/src/executor.hpp"
#include "network.hpp"
#include "wire.hpp"

namespace weir::detail {

/// A node's end of the network. It carries actors' messages for the epoch that runs here, keeps those of one that is
/// about to, drops those of an older one, and hands all else to its owner.
class Switchboard {
public:
  /// Called on the network's thread.
  struct Handlers {
    std::function<void(PeerId, wire::Frame)> on_control;
    std::function<void(PeerId)> on_lost;
  };

  struct Routing {
    const Plan* plan;
    std::uint64_t epoch;
    std::uint32_t node;
    /// By node. This node's own entry is unused.
    std::vector<PeerId> peers;
    /// Called before an actor here tells the coordinator of a commit.
    std::function<void(ActorId)> before_commit_reply;
  };

  Switchboard(const Options& options, Handlers handlers);

  Network& network() { return *network_; }
  void send(PeerId peer, const wire::Frame& frame) { network_->send(peer, wire::seal(frame)); }
  /// To an actor on this node, whether or not its epoch has started.
  void post(std::uint64_t epoch, ActorId to, const Message& message) { on_frame(0, wire::seal(epoch, to, message)); }

  /// An executor that runs this node's actors on `local`, and reaches the others. It must not outlive this object.
  std::unique_ptr<Executor> spread(std::unique_ptr<Executor> local, Routing routing);

private:
  class Spread;

  void on_frame(PeerId peer, std::string_view bytes);

  Handlers handlers_;
  std::mutex mutex_;
  std::uint64_t epoch_ = 0;
  Spread* running_ = nullptr;
  /// Credits bound these.
  std::vector<std::string> early_;
  std::unique_ptr<Network> network_;
};

}  // namespace weir::detail
