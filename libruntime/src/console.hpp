#pragma once

#include "weir/run.hpp"

namespace weir::detail {

/// Runs a job to its end with signals, progress on a terminal, and a closing summary. Throws if it fails.
JobMetrics run_on_console(const Job& job, const Options& options);

/// For a command that runs any number of jobs itself.
struct JobRunner {
  /// As CommandLine::run, but `action` gets the options. A flag that may repeat takes one value each time, so that an
  /// argument by position can follow it.
  static int run(CommandLine& command_line, int argc, const char* const* argv, Options defaults,
                 const std::function<void(const Options&)>& action);
};

}  // namespace weir::detail
