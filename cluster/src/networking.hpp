#pragma once

#include <condition_variable>

#include "network.hpp"

namespace weir::detail {

/// All that a node uses to reach the others and to wait for them, so that the simulator can replace it.
struct Networking {
  std::function<std::unique_ptr<Network>(const Options&, Network::Handlers)> open = caf_network;
  std::function<std::optional<std::string>(const NodeAddress&, Duration timeout)> probe = &NodeAddress::probe;
  /// Gives up `lock` until a handler of the network signals `changed`, for `longest` at most. It may return early.
  std::function<void(std::condition_variable& changed, std::unique_lock<std::mutex>& lock, Nanos longest)> wait =
      [](std::condition_variable& changed, std::unique_lock<std::mutex>& lock, Nanos longest) {
        changed.wait_for(lock, std::chrono::nanoseconds{longest});
      };
};

/// The steady time at which `span` will have passed.
inline Nanos deadline_after(const Clock& clock, Duration span) {
  return clock.steady() + span.count() * nanos_per_milli;
}

}  // namespace weir::detail
