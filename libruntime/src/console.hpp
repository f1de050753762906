#pragma once

#include "weir/run.hpp"

namespace weir::detail {

/// Runs a job to its end with signals, progress on a terminal, and a closing summary. Throws if it fails.
JobMetrics run_on_console(const Job& job, const Options& options);

/// Logs the closing summary of a job that has finished or stopped, and warnings of what it lost. Returns its metrics.
JobMetrics log_summary(const RunningJob& job, const Options& options);

/// For a command that runs any number of jobs itself.
struct JobRunner {
  /// As CommandLine::run, but `action` gets the options. A flag that may repeat takes one value each time, so that an
  /// argument by position can follow it.
  static int run(CommandLine& command_line, int argc, const char* const* argv, Options defaults,
                 const std::function<void(const Options&)>& action);

  /// `defaults`, with those flags of every job that `flags` has. Throws UsageError.
  static Options parse(std::vector<std::string> flags, Options defaults);
  /// Such as "--parallelism".
  static std::vector<std::string> flag_names();
};

}  // namespace weir::detail
