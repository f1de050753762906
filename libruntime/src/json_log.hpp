#pragma once

#include "weir/error.hpp"

namespace weir::detail {

/// A LogHandler that writes a JSON line to standard error.
void log_as_json(LogLevel level, std::string_view message);

}  // namespace weir::detail
