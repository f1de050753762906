#pragma once

#include "core/src/per_process.hpp"
#include "weir/job.hpp"
#include "weir/run.hpp"

namespace weir::detail::python {

/// A job that has been started. Its calls are made with the GIL, and release it while they wait.
class Run {
public:
  Run(const Job& job, Options options);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  /// It never waits for a job that still runs: that may be stuck in a user's function, or belong to the parent process.
  ~Run();

  /// As RunningJob::wait_for. It logs the summary at the end.
  bool wait_for(Duration longest);
  const RunningJob& job() const;

private:
  Options options_;
  std::unique_ptr<RunningJob> job_;
  std::uint64_t fork_depth_ = fork_depth();
  bool ended_ = false;
};

}  // namespace weir::detail::python
