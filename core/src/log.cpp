#include "log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <mutex>
#include <set>

#include "per_process.hpp"

namespace weir {
namespace {

std::atomic<detail::LogHandler> log_handler;

// Not spdlog's default logger, which belongs to the program that embeds Weir.
spdlog::logger& logger() {
  static const auto instance = [] {
    auto created = std::make_unique<spdlog::logger>("weir", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    created->set_pattern("weir: %l: %v");
    return created;
  }();
  return *instance;
}

spdlog::level::level_enum convert(LogLevel level) {
  using namespace spdlog::level;
  return std::array{debug, info, warn, err, off}.at(static_cast<std::size_t>(level));
}

}  // namespace

void set_log_level(LogLevel level) { logger().set_level(convert(level)); }

void detail::set_log_handler(LogHandler handler) { log_handler = handler; }

void detail::log(LogLevel level, std::string_view message) {
  const LogHandler handler = log_handler;
  if (handler == nullptr) logger().log(convert(level), message);
  else if (logger().should_log(convert(level))) handler(level, message);
}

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
