#pragma once

#include <map>

#include "weir/metrics.hpp"

namespace weir::detail {

/// Learns how long each split usually goes without a record, so that a slow stream is not taken for a silent one
/// between any two.
class Pauses {
public:
  /// About once a second.
  void observe(const JobMetrics& job);
  /// How long the split has been silent, if that is longer than usual.
  std::optional<Duration> unusual_silence(const OperatorMetrics& source, const SplitMetrics& split,
                                          Timestamp now) const;

private:
  struct Rhythm {
    std::uint64_t records = 0;
    Timestamp changed;
    Duration usual{0};
  };

  /// By source and split.
  std::map<std::pair<std::string, std::string>, Rhythm> rhythms_;
};

}  // namespace weir::detail
