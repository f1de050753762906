// Running a job: as a program with `run` or CommandLine, or inside your own with `start`.
#pragma once

#include <functional>
#include <memory>
#include <variant>

#include "weir/metrics.hpp"
#include "weir/options.hpp"

namespace boost::asio {
class io_context;
}

namespace weir {

class Job;

namespace detail {
struct JobRunner;
}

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
[[nodiscard]] RunningJob start(const Job& job, Options options = {});

/// Such as "1.1.0".
std::string_view version();

/// Runs a job as a program's main: reads the flags of docs/options.md over `defaults`, stops cleanly on SIGINT and
/// SIGTERM, and writes a summary to standard error. Returns the exit status: 0 done or stopped, 1 failed, 2 wrong
/// usage.
int run(const Job& job, int argc, const char* const* argv, Options defaults = {});

/// The same for a program with flags of its own, whose job depends on them.
class CommandLine {
public:
  /// Where a flag's value goes. A bool makes a flag without a value, and a vector one that may be repeated.
  using Target = std::variant<std::string*, std::vector<std::string>*, bool*, std::uint64_t*, double*, Duration*,
                              std::optional<Duration>*>;

  /// Both head the text of --help.
  CommandLine(const std::string& program, const std::string& summary);
  ~CommandLine();

  /// `name` is "--flag", or a bare word for an argument by position. The target keeps its value if it is not given.
  CommandLine& option(const std::string& name, Target target, const std::string& help);
  /// The same for one that must be given.
  CommandLine& required(const std::string& name, Target target, const std::string& help);

  /// Reads these flags and those of every job, then builds the job and runs it as `weir::run` does.
  /// `then` gets the last metrics if it did not fail.
  int run(int argc, const char* const* argv, const std::function<Job()>& build, Options defaults = {},
          const std::function<void(const JobMetrics&)>& then = {});

  /// The same for a job that depends on the options as they were given.
  int run(int argc, const char* const* argv, const std::function<Job(const Options&)>& build, Options defaults = {},
          const std::function<void(const JobMetrics&)>& then = {});

  /// Reads these flags alone, then calls `action`, and turns what it throws into a message and an exit status.
  int run_tool(int argc, const char* const* argv, const std::function<void()>& action);

private:
  friend detail::JobRunner;
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

/// An Asio context that a thread of Weir's runs, from the first call on, for the requests of `async_map`.
boost::asio::io_context& io_context();

}  // namespace weir
