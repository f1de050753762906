#pragma once

#include <cstdint>
#include <string_view>

namespace weir {

/// How much Weir writes to standard error.
enum class LogLevel : std::uint8_t { debug, info, warning, error, off };

/// Sets the level for the whole process. It starts at `info`.
void set_log_level(LogLevel level);

namespace detail {

void log(LogLevel level, std::string_view message);

}  // namespace detail
}  // namespace weir
