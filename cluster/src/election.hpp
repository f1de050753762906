#pragma once

#include <functional>
#include <memory>
#include <string>

namespace weir::detail {

/// One candidate in an election that etcd decides. The leader holds the key `/weir/NAME/leader` under a lease of 3 s.
class Election {
public:
  /// `endpoint` is HOST:PORT or an http:// or https:// address. Throws an Error if etcd does not answer.
  /// `on_lost` is called at most once, from the thread that renews the lease, when a leader's lease has expired or
  /// could not be renewed for its whole length. It must not throw or destroy this object.
  Election(std::string endpoint, std::string name, std::string candidate, std::function<void()> on_lost);
  /// Revokes the lease, so that the next candidate need not wait for it to expire.
  ~Election();

  /// Blocks until this candidate leads (true) or `give_up()` (false), and waits out an etcd that has gone away.
  /// A candidate leads for one term: after `on_lost`, make another.
  bool campaign(const std::function<bool()>& give_up);

private:
  class Candidate;
  std::unique_ptr<Candidate> candidate_;
};

}  // namespace weir::detail
