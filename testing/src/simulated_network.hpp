#pragma once

#include <array>

#include "cluster/src/networking.hpp"
#include "simulated_world.hpp"

namespace weir::detail {

/// The links between a simulation's nodes. It promises what Network does and no more: a link keeps its frames in
/// order, but may take long, and may break. Each end then learns of that in its own time.
class SimulatedNetwork {
public:
  explicit SimulatedNetwork(SimulatedWorld& world) : world_{world} {}

  /// It must not outlive this object.
  Networking networking_for(SimulatedNode& node);

  /// Each of these picks a link at random, and returns false if there is none.
  bool break_a_link();
  /// What is sent on it from now on arrives after `span`.
  bool delay_a_link(Nanos span);

  void break_links_of(const SimulatedNode& node);

private:
  class Endpoint;

  struct End {
    /// Null once it has closed, or learnt that the link is lost.
    Endpoint* endpoint = nullptr;
    /// The end that was called knows of a link only from its first frame.
    bool knows_link = false;
    /// What is on its way here. An empty entry is the news that the link is lost.
    std::deque<std::optional<std::string>> arriving;
    Nanos last_arrival = 0;
  };

  struct Link {
    /// Both ends use this number for the other.
    PeerId id = no_peer;
    std::array<End, 2> ends;
    Nanos longest_transit = 0;
    Nanos delayed_until = 0;
    bool broken = false;
  };

  Endpoint* listener_at(const NodeAddress& address) const;
  std::optional<PeerId> connect(Endpoint& caller, const NodeAddress& address);
  void send(const Endpoint& sender, PeerId peer, std::string frame);
  void close(const Endpoint& endpoint);

  Link* any_whole_link();
  void break_link(Link& link);
  void carry(const Link& link, End& to, std::optional<std::string> frame, Nanos transit);
  static void arrive(PeerId link, End& at);

  SimulatedWorld& world_;
  std::map<std::string, Endpoint*> listeners_;
  std::deque<Link> links_;
  std::uint16_t next_port_ = 1;
};

}  // namespace weir::detail
