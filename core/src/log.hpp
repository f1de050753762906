#pragma once

#include "weir/error.hpp"

namespace weir::detail {

/// Called from any thread, perhaps with locks held.
using LogHandler = void (*)(LogLevel level, std::string_view message);

/// Sends the whole process's log there, in place of standard error.
void set_log_handler(LogHandler handler);

}  // namespace weir::detail
