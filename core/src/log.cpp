#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <mutex>
#include <set>

#include "weir/error.hpp"

namespace weir {
namespace {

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

void detail::log(LogLevel level, std::string_view message) { logger().log(convert(level), message); }

void detail::warn_once(const std::string& message) {
  constexpr std::size_t most_remembered = 1000;
  static std::mutex mutex;
  static std::set<std::string> said;
  const std::lock_guard lock{mutex};
  if (said.size() == most_remembered) said.clear();
  if (said.insert(message).second) log(LogLevel::warning, message);
}

}  // namespace weir
