#include "simulated_network.hpp"

namespace weir::detail {

class SimulatedNetwork::Endpoint final : public Network {
public:
  Endpoint(SimulatedNetwork& network, SimulatedNode& owner, Handlers given)
      : node{owner}, handlers{std::move(given)}, network_{network} {}
  ~Endpoint() override { network_.close(*this); }

  NodeAddress listen(const NodeAddress& address) override {
    NodeAddress bound = address;
    if (bound.port == 0) bound.port = network_.next_port_++;
    network_.listeners_[bound.text()] = this;
    return bound;
  }

  std::optional<PeerId> connect(const NodeAddress& address) override { return network_.connect(*this, address); }
  void send(PeerId peer, std::string frame) override { network_.send(*this, peer, std::move(frame)); }

  SimulatedNode& node;
  Handlers handlers;

private:
  SimulatedNetwork& network_;
};

Networking SimulatedNetwork::networking_for(SimulatedNode& node) {
  Networking networking;
  networking.open = [this, &node](const Options&, Network::Handlers handlers) {
    return std::make_unique<Endpoint>(*this, node, std::move(handlers));
  };
  networking.probe = [this, &node](const NodeAddress& address, Duration) {
    return listener_at(address) != nullptr ? std::optional{node.host} : std::nullopt;
  };
  networking.wait = [this](std::condition_variable&, std::unique_lock<std::mutex>& lock, Nanos longest) {
    lock.unlock();
    world_.wait(world_.now() + longest);
    lock.lock();
  };
  return networking;
}

SimulatedNetwork::Endpoint* SimulatedNetwork::listener_at(const NodeAddress& address) const {
  const auto found = listeners_.find(address.text());
  return found != listeners_.end() && found->second->node.alive ? found->second : nullptr;
}

std::optional<PeerId> SimulatedNetwork::connect(Endpoint& caller, const NodeAddress& address) {
  Endpoint* const called = listener_at(address);
  if (called == nullptr || called->node.frozen_until > world_.now()) return std::nullopt;
  Link& link = links_.emplace_back();
  link.id = links_.size();
  link.ends[0] = {.endpoint = &caller, .knows_link = true};
  link.ends[1] = {.endpoint = called};
  link.longest_transit = world_.random().one_in(4) ? 3 * nanos_per_milli : nanos_per_milli / 5;
  return link.id;
}

void SimulatedNetwork::send(const Endpoint& sender, PeerId peer, std::string frame) {
  if (peer == no_peer || !sender.node.alive) return;
  Link& link = links_.at(peer - 1);
  if (link.broken) return;
  End& to = link.ends[link.ends[0].endpoint == &sender ? 1 : 0];
  carry(link, to, std::move(frame), world_.random().between(0, link.longest_transit));
}

void SimulatedNetwork::close(const Endpoint& endpoint) {
  std::erase_if(listeners_, [&](const auto& entry) { return entry.second == &endpoint; });
  for (Link& link : links_) {
    const auto own = std::ranges::find(link.ends, &endpoint, &End::endpoint);
    if (own == link.ends.end()) continue;
    own->endpoint = nullptr;
    if (link.broken) continue;
    // What it has sent may or may not still get out.
    if (world_.random().one_in(2)) {
      break_link(link);
    } else {
      link.broken = true;
      for (End& end : link.ends) carry(link, end, std::nullopt, 0);
    }
  }
}

SimulatedNetwork::Link* SimulatedNetwork::any_whole_link() {
  std::vector<Link*> whole;
  for (Link& link : links_) {
    if (!link.broken) whole.push_back(&link);
  }
  return whole.empty() ? nullptr : whole[world_.random().index(whole.size())];
}

bool SimulatedNetwork::break_a_link() {
  Link* const link = any_whole_link();
  if (link != nullptr) break_link(*link);
  return link != nullptr;
}

bool SimulatedNetwork::delay_a_link(Nanos span) {
  Link* const link = any_whole_link();
  if (link != nullptr) link->delayed_until = world_.now() + span;
  return link != nullptr;
}

void SimulatedNetwork::break_links_of(const SimulatedNode& node) {
  const auto on_node = [&](const End& end) { return end.endpoint != nullptr && &end.endpoint->node == &node; };
  for (Link& link : links_) {
    if (!link.broken && std::ranges::any_of(link.ends, on_node)) break_link(link);
  }
}

void SimulatedNetwork::break_link(Link& link) {
  Random& random = world_.random();
  link.broken = true;
  for (End& end : link.ends) {
    end.arriving.clear();
    // A reset is noticed at once, and silence only after a while.
    const Nanos longest_unnoticed = (random.one_in(2) ? 2 : 200) * nanos_per_milli;
    carry(link, end, std::nullopt, random.between(0, longest_unnoticed));
  }
}

void SimulatedNetwork::carry(const Link& link, End& to, std::optional<std::string> frame, Nanos transit) {
  if (to.endpoint == nullptr) return;
  to.arriving.push_back(std::move(frame));
  to.last_arrival = std::max({to.last_arrival, link.delayed_until, world_.now() + transit});
  world_.schedule(to.last_arrival, &to.endpoint->node, [id = link.id, &to] { arrive(id, to); });
}

void SimulatedNetwork::arrive(PeerId link, End& at) {
  if (at.endpoint == nullptr || at.arriving.empty()) return;
  const Network::Handlers& handlers = at.endpoint->handlers;
  const auto frame = std::move(at.arriving.front());
  at.arriving.pop_front();
  if (frame) {
    at.knows_link = true;
    handlers.on_frame(link, *frame);
  } else {
    at.endpoint = nullptr;
    if (at.knows_link) handlers.on_lost(link);
  }
}

}  // namespace weir::detail
