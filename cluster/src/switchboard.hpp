#pragma once

#include <mutex>

#include "actors/src/executor.hpp"
#include "networking.hpp"
#include "wire.hpp"

namespace weir::detail {

/// A node's end of the network. It carries actors' messages, and hands all other frames to its owner.
///
/// Nodes start and halt an attempt at different moments, and connections outlast attempts. So each message carries its
/// sender's epoch, which is compared with the newest that has started here:
///
/// - Older: dropped. The restored sources read its records again, and its actor's number may now mean another actor.
/// - The same: delivered, unless the attempt has ended here.
/// - Newer: kept in order until that epoch starts here. Nothing is ever sent twice, so to drop it would lose records.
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

  Switchboard(const Options& options, const Networking& networking, Handlers handlers);

  Network& network() { return *network_; }
  void send(PeerId peer, const wire::Frame& frame) { network_->send(peer, wire::seal(frame)); }
  /// To an actor on this node, whether or not its epoch has started.
  void post(std::uint64_t epoch, ActorId to, const Message& message) {
    on_frame(no_peer, wire::seal(epoch, to, message));
  }

  /// An executor that runs this node's actors on `local`, and reaches the others. It must not outlive this object.
  std::unique_ptr<Executor> spread(std::unique_ptr<Executor> local, Routing routing);

private:
  class Spread;

  void on_frame(PeerId peer, std::string_view bytes);

  Handlers handlers_;
  std::mutex mutex_;
  /// The newest that has started here.
  std::uint64_t epoch_ = 0;
  /// Null between attempts.
  Spread* running_ = nullptr;
  /// Frames of epochs that have not started here. Credits bound them.
  std::vector<std::string> early_;
  std::unique_ptr<Network> network_;
};

}  // namespace weir::detail
