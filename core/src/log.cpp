#include "log.hpp"

#include <fmt/format.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <array>
#include <mutex>
#include <set>

#include "per_process.hpp"
#include "secrets.hpp"
#include "weir/detail/clock.hpp"

namespace weir {
namespace {

std::atomic<detail::LogHandler> log_handler;
thread_local const std::string* job_of_thread = nullptr;

struct LatestJob {
  std::mutex mutex;
  std::string name;
};

// Not spdlog's default logger, which belongs to the program that embeds Weir.
spdlog::logger& logger() {
  static const auto instance = [] {
    auto created = std::make_unique<spdlog::logger>("weir", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    created->set_pattern("%v");
    return created;
  }();
  return *instance;
}

spdlog::level::level_enum convert(LogLevel level) {
  using namespace spdlog::level;
  return std::array{debug, info, warn, err, off}.at(static_cast<std::size_t>(level));
}

/// Someone at a terminal knows the time and the job. A file's reader does not.
std::string line_of(LogLevel level, std::string_view message, bool stamped) {
  auto line = fmt::format("weir: {}: {}", spdlog::level::to_string_view(convert(level)), message);
  if (!stamped || ::isatty(STDERR_FILENO) != 0) return line;
  return fmt::format("{} [{}] {}", format_time(detail::timestamp(detail::system_clock().wall())),
                     printable(detail::job_in_log()), line);
}

}  // namespace

void set_log_level(LogLevel level) { logger().set_level(convert(level)); }

void detail::set_log_handler(LogHandler handler) { log_handler = handler; }

void detail::log(LogLevel level, std::string_view message) {
  if (!logger().should_log(convert(level))) return;
  const LogHandler handler = log_handler;
  if (handler != nullptr) handler(level, masked(message));
  else logger().log(convert(level), line_of(level, masked(message), /*stamped=*/true));
}

void detail::log_fatal(std::string_view message, bool about_job) {
  const LogHandler handler = log_handler;
  if (handler != nullptr) handler(LogLevel::error, masked(message));
  else fmt::print(stderr, "{}\n", line_of(LogLevel::error, masked(message), about_job));
}

void detail::name_job_in_log(std::string name) {
  auto& latest = per_process<LatestJob>();
  const std::lock_guard lock{latest.mutex};
  latest.name = std::move(name);
}

std::string detail::job_in_log() {
  if (job_of_thread != nullptr) return masked(*job_of_thread);
  auto& latest = per_process<LatestJob>();
  const std::lock_guard lock{latest.mutex};
  return masked(latest.name);
}

detail::LogScope::LogScope(const std::string& name) : outer_{std::exchange(job_of_thread, &name)} {}
detail::LogScope::~LogScope() { job_of_thread = outer_; }

void detail::warn_once(const std::string& message) {
  constexpr std::size_t most_remembered = 1000;
  struct Warnings {
    std::mutex mutex;
    std::set<std::string> said;
  };
  auto& [mutex, said] = per_process<Warnings>();
  const std::lock_guard lock{mutex};
  if (said.size() == most_remembered) said.clear();
  if (said.insert(message).second) log(LogLevel::warning, message);
}

}  // namespace weir
