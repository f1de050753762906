#pragma once

#include <condition_variable>
#include <set>
#include <thread>

#include "actors/src/job_board.hpp"
#include "pauses.hpp"
#include "weir/run.hpp"

namespace weir::detail {

/// Looks at a job once a second: it remembers the recent past for the diagnosis, logs new findings, and reports lag.
class Monitor {
public:
  Monitor(const JobBoard& board, const Graph& graph, const Options& options);

  /// `now` is the board's metrics.
  Diagnosis diagnosis(const JobMetrics& now) const;

private:
  void look();

  const JobBoard& board_;
  const Graph& graph_;
  const Options& options_;
  mutable std::mutex mutex_;
  std::deque<JobMetrics> recent_;
  Pauses pauses_;
  std::set<std::pair<std::string, std::string>> logged_;
  std::jthread thread_;
};

}  // namespace weir::detail
