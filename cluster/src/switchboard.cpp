#include "switchboard.hpp"

#include "weir/error.hpp"

namespace weir::detail {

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
    local_->start(actors);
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
  void run() override { local_->run(); }
  void halt() override { local_->halt(); }

  void deliver(const wire::Routed& routed) {
    try {
      auto message = wire::read_message(routed, *routing_.plan);
      if (routing_.plan->node_of(routed.to) != routing_.node) throw_damaged_bytes();
      local_->send(routed.to, routed.to, std::move(message));
    } catch (...) {
      fail(current_failure().error);
    }
  }

  void fail(const std::string& cause) {
    send(coordinator_id, coordinator_id, message::Failed{"a message from another node cannot be read: " + cause, true});
  }

  bool takes_part(PeerId peer) const { return std::ranges::count(routing_.peers, peer) > 0; }

private:
  Switchboard& board_;
  Routing routing_;
  /// Last, so that the actors are gone before the rest.
  std::unique_ptr<Executor> local_;
};

Switchboard::Switchboard(const Options& options, Handlers handlers)
    : handlers_{std::move(handlers)},
      network_{caf_network(
          options, {[this](PeerId peer, std::string_view bytes) { on_frame(peer, bytes); }, handlers_.on_lost})} {}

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
