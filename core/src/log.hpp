#pragma once

#include "weir/error.hpp"

namespace weir::detail {

/// Called from any thread, perhaps with locks held.
using LogHandler = void (*)(LogLevel level, std::string_view message);

/// Sends the whole process's log there, in place of standard error.
void set_log_handler(LogHandler handler);

/// Reports why a program ends, whatever the log's level. It has a time and a name only if it is `about_job`.
void log_fatal(std::string_view message, bool about_job);

/// Names the job of those lines that are logged outside of any LogScope.
void name_job_in_log(std::string name);
/// The job that the calling thread logs for. Empty if there is none yet.
std::string job_in_log();

/// While it lives, its thread logs for that job. `name` outlives it.
class LogScope {
public:
  explicit LogScope(const std::string& name);
  LogScope(const LogScope&) = delete;
  LogScope& operator=(const LogScope&) = delete;
  ~LogScope();

private:
  const std::string* outer_;
};

}  // namespace weir::detail
