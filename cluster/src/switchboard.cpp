#include "switchboard.hpp"

#include <deque>

#include "core/src/invariant.hpp"
#include "weir/error.hpp"

namespace weir::detail {

/// The executor of an attempt that is spread over nodes.
class Switchboard::Spread final : public Executor {
public:
  Spread(Switchboard& board, std::unique_ptr<Executor> local, Routing routing)
      : board_{board}, routing_{std::move(routing)}, local_{std::move(local)} {}

  ~Spread() override {
    const std::lock_guard lock{board_.mutex_};
    board_.running_ = nullptr;
  }

  void start(const std::vector<Actor*>& actors) override {
    const std::lock_guard lock{board_.mutex_};
    invariant(board_.running_ == nullptr, "a node runs one attempt at a time");
    invariant(routing_.epoch > board_.epoch_, "each attempt on a node has a newer epoch than the last");
    for (ActorId id = 0; id < actors.size(); ++id) {
      const auto node = routing_.plan->node_of(id);
      const bool reachable = node == routing_.node ? actors[id] != nullptr : routing_.peers.at(node) != no_peer;
      invariant(reachable, "each actor runs on this node or on one that it is connected to");
    }
    std::vector<Actor*> hosted = actors;
    for (ActorId id = 0; id < actors.size(); ++id) {
      if (actors[id] != nullptr) hosted[id] = &receivers_.emplace_back(*this, id, *actors[id]);
    }
    local_->start(hosted);
    board_.epoch_ = routing_.epoch;
    board_.running_ = this;
    std::erase_if(board_.early_, [&](const std::string& bytes) {
      const auto routed = std::get<wire::Routed>(wire::unseal(bytes));
      if (routed.epoch == routing_.epoch) deliver(routed);
      return routed.epoch <= routing_.epoch;
    });
  }

  void send(ActorId from, ActorId to, Message message) override {
    const auto node = routing_.plan->node_of(to);
    if (node == routing_.node) return local_->send(from, to, std::move(message));
    if (std::holds_alternative<message::Committed>(message)) routing_.before_commit_reply(from);
    board_.network_->send(routing_.peers[node], wire::seal(routing_.epoch, to, message));
  }

  void offload(ActorId owner, std::function<void()> work) override { local_->offload(owner, std::move(work)); }
  void offload_transfer(ActorId owner, std::function<void()> work) override {
    local_->offload_transfer(owner, std::move(work));
  }
  void run() override { local_->run(); }
  void halt() override { local_->halt(); }

  void deliver(const wire::Routed& routed) {
    if (routed.to >= routing_.plan->actors() || routing_.plan->node_of(routed.to) != routing_.node)
      return fail("it is for no actor on this node.");
    local_->send(routed.to, routed.to, message::Encoded{std::string{routed.body}});
  }

  void fail(const std::string& cause) {
    send(coordinator_id, coordinator_id,
         message::Failed{.error = "a message from another node cannot be read: " + cause, .transient = true});
  }

  bool takes_part(PeerId peer) const { return std::ranges::count(routing_.peers, peer) > 0; }

private:
  /// An actor that decodes what other nodes send it, so that the network's one thread only carries bytes.
  class Receiver final : public Actor {
  public:
    Receiver(Spread& spread, ActorId id, Actor& actor) : spread_{spread}, id_{id}, actor_{actor} {}

    void receive(Message message) override {
      if (const auto* const encoded = std::get_if<message::Encoded>(&message)) {
        try {
          message = wire::read_message({.to = id_, .body = encoded->bytes}, *spread_.routing_.plan);
        } catch (...) {
          // Going on without it could complete a checkpoint that lacks its records.
          broken_ = true;
          return spread_.fail(current_failure().error);
        }
      }
      if (!broken_ || id_ == coordinator_id) actor_.receive(std::move(message));
    }
    Next turn() override { return actor_.turn(); }
    bool blocking() const override { return actor_.blocking(); }
    void share_thread() override { actor_.share_thread(); }
    std::optional<ActorId> fused_with() const override { return actor_.fused_with(); }

  private:
    Spread& spread_;
    ActorId id_;
    Actor& actor_;
    bool broken_ = false;
  };

  Switchboard& board_;
  Routing routing_;
  std::deque<Receiver> receivers_;
  /// Last, so that the actors are gone before the rest.
  std::unique_ptr<Executor> local_;
};

Switchboard::Switchboard(const Options& options, const Networking& networking, Handlers handlers)
    : handlers_{std::move(handlers)},
      network_{networking.open(
          options, {.on_frame = std::bind_front(&Switchboard::on_frame, this), .on_lost = handlers_.on_lost})} {}

std::unique_ptr<Executor> Switchboard::spread(std::unique_ptr<Executor> local, Routing routing) {
  return std::make_unique<Spread>(*this, std::move(local), std::move(routing));
}

void Switchboard::on_frame(PeerId peer, std::string_view bytes) {
  wire::Frame frame;
  try {
    frame = wire::unseal(bytes);
  } catch (const Error& error) {
    const std::lock_guard lock{mutex_};
    if (running_ != nullptr && running_->takes_part(peer)) running_->fail(error.what());
    return;
  }
  const auto* routed = std::get_if<wire::Routed>(&frame);
  if (routed == nullptr) return handlers_.on_control(peer, std::move(frame));
  const std::lock_guard lock{mutex_};
  if (routed->epoch > epoch_) early_.emplace_back(bytes);
  else if (routed->epoch == epoch_ && running_ != nullptr) running_->deliver(*routed);
}

}  // namespace weir::detail
