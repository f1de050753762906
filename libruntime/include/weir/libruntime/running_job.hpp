#pragma once

#include <memory>

#include "weir/actors/job_metrics.hpp"
#include "weir/actors/options.hpp"

namespace weir {

class Job;

/// What becomes of open windows when a job is stopped. Either way, output so far is committed.
enum class StopMode : std::uint8_t {
  keep_windows,  ///< They stay in the last checkpoint, and a rerun goes on with them.
  drain,         ///< They fire, as at the end of input. The job cannot go on afterwards.
};

/// Why a job behaves as it does.
struct Diagnosis {
  /// What is wrong; empty for a healthy job.
  std::vector<Finding> findings;
  /// For each operator with open windows or timers, how far the next is from firing.
  std::vector<std::string> outlook;
};
WEIR_RECORD(Diagnosis, findings, outlook);

/// A job that runs on threads of its own. All calls are safe from any thread. Destroying the handle cancels the job.
class RunningJob {
public:
  /// As `weir::start`.
  RunningJob(const Job& job, Options options);
  RunningJob(RunningJob&&) noexcept;
  RunningJob& operator=(RunningJob&&) noexcept;
  ~RunningJob();

  /// Blocks until the job has finished or stopped. Throws Error if it failed.
  void wait() const;
  /// The same for `longest` at most; false if it still runs.
  bool wait_for(Duration longest) const;

  /// Asks for a last checkpoint and the end. Returns at once.
  void stop(StopMode mode = StopMode::keep_windows) const;
  /// Ends the job without a checkpoint, as a crash would. `wait` then throws.
  void cancel() const;

  /// Writes a savepoint into a new folder under `folder`, and returns its path. Blocks; throws Error if it fails.
  std::string savepoint(const std::string& folder) const;
  /// The same, and stops the job at just that point.
  std::string stop_with_savepoint(const std::string& folder) const;

  /// The figures that the job's actors last reported.
  JobMetrics metrics() const;
  /// What `weir why` prints.
  Diagnosis diagnosis() const;
  /// HOST:PORT of its HTTP server; empty without one.
  std::string http_address() const;

private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// Starts a job within your own program: it takes no signals, and no port unless `options.http` says so.
/// Throws UsageError for a wrong job or option.
[[nodiscard]] inline RunningJob start(const Job& job, Options options = {}) { return {job, std::move(options)}; }

/// Such as "1.0.0".
std::string_view version();

}  // namespace weir
