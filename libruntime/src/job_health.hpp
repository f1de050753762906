#pragma once

#include "job_view.hpp"

namespace weir::detail {

/// What a checkpoint that takes long is waiting for.
std::optional<Finding> stalled_checkpoint(const JobMetrics& job);

/// Why the last one that has ended failed.
std::optional<Finding> failed_checkpoint(const JobMetrics& job);

/// That the job has failed, or has restarted and not got anywhere since.
std::optional<Finding> setback(const JobMetrics& job);

/// That this node is a worker, and where the whole job can be seen.
Finding only_a_worker(const JobMetrics& job);

}  // namespace weir::detail
