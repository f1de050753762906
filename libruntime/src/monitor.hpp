#pragma once

#include <condition_variable>
#include <set>
#include <thread>

#include "actors/src/job_board.hpp"
#include "weir/run.hpp"

namespace weir::detail {

/// Looks at a job once a second: it remembers the recent past for the diagnosis, logs new findings, and reports lag.
class Monitor {
public:
  Monitor(const JobBoard& board, const Options& options);

  Diagnosis diagnosis() const;

private:
  void look();

  const JobBoard& board_;
  const Options& options_;
  mutable std::mutex mutex_;
  std::deque<JobMetrics> recent_;
  std::set<std::pair<std::string, std::string>> logged_;
  std::jthread thread_;
};

}  // namespace weir::detail
