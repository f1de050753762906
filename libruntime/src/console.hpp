#pragma once

#include "weir/run.hpp"

namespace weir::detail {

/// Runs a job to its end with signals, progress on a terminal, and a closing summary. Throws if it fails.
JobMetrics run_on_console(const Job& job, const Options& options);

}  // namespace weir::detail
