#pragma once

#include <functional>
#include <memory>
#include <variant>

#include "weir/libruntime/running_job.hpp"

namespace weir {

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
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace weir
