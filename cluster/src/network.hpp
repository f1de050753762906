#pragma once

#include <functional>
#include <memory>

#include "weir/options.hpp"

namespace weir::detail {

/// Names one connection's other end. Numbers are not reused.
using PeerId = std::uint64_t;
inline constexpr PeerId no_peer = 0;

struct NodeAddress {
  std::string host;
  std::uint16_t port = 0;

  /// Throws UsageError unless `text` is HOST:PORT.
  static NodeAddress parse(const std::string& text);
  std::string text() const;
  bool loopback() const;
  /// The local host from which a connection to this address comes; empty if none is made within `timeout`.
  std::optional<std::string> probe(Duration timeout) const;
};

/// Frames between processes, in order for each peer, over direct connections that notice silence.
class Network {
public:
  /// Called one at a time, on a thread of the network's.
  struct Handlers {
    std::function<void(PeerId, std::string_view frame)> on_frame;
    std::function<void(PeerId)> on_lost;
  };

  virtual ~Network() = default;
  /// Returns the address with the port that it got.
  virtual NodeAddress listen(const NodeAddress& address) = 0;
  virtual std::optional<PeerId> connect(const NodeAddress& address) = 0;
  /// From any thread. A frame for a lost peer is dropped.
  virtual void send(PeerId peer, std::string frame) = 0;
};

std::unique_ptr<Network> caf_network(const Options& options, Network::Handlers handlers);

/// Throws UsageError for cluster options that contradict each other, or that would expose a node unprotected.
void check_cluster_options(const Options& options);
void check_exposure(const Options& options, const NodeAddress& address);

}  // namespace weir::detail
