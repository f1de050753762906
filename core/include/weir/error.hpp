// The exceptions that Weir throws and understands, and its log.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace weir {

/// A fault that a restart would only repeat. It stops the job, as any other exception does.
class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// A transient fault, such as a server that is away. A job with checkpoints restarts from the last one.
class TransientError : public Error {
public:
  using Error::Error;
};

/// A job or an option that is wrong as written, found before any record is read.
class UsageError : public Error {
public:
  using Error::Error;
};

/// Returns `text` with control characters spelled out, so that it cannot steer a terminal.
std::string printable(std::string_view text);

/// How much Weir writes to standard error.
enum class LogLevel : std::uint8_t { debug, info, warning, error, off };

/// Sets the level for the whole process. It starts at `info`.
void set_log_level(LogLevel level);

namespace detail {

void log(LogLevel level, std::string_view message);
/// Logs a warning unless this process has logged the same one. For what many instances or records would each say.
void warn_once(const std::string& message);

/// Users' text as it appears in a message: printable, shortened and in quotes. A path keeps its last part.
std::string quote(std::string_view text);

/// Throws for the current `errno`: a TransientError if waiting could help, else an Error.
[[noreturn]] void throw_errno(std::string_view path, std::string_view action);

}  // namespace detail
}  // namespace weir
