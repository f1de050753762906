#pragma once

#include <functional>
#include <memory>
#include <string>

#include "weir/options.hpp"

namespace weir::detail {

/// One candidate in an election that etcd decides. The leader holds the key `/weir/NAME/leader` under a lease of 3 s.
class Election {
public:
  /// Throws an Error if no member of `options.etcd` answers, or one refuses.
  /// `on_lost` is called at most once, from the thread that renews the lease, when a leader's lease has expired or
  /// could not be renewed for its whole length. It must not throw or destroy this object.
  Election(const Options& options, const std::string& name, std::function<void()> on_lost);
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
