#pragma once

#include "job_view.hpp"

namespace weir::detail {

/// A checkpoint that takes long, or the last one's failure.
std::optional<Finding> checkpoint_trouble(const JobMetrics& job);

/// That the job has failed, or has restarted and not got anywhere since.
std::optional<Finding> setback(const JobMetrics& job);

/// That this node is a worker, and where the whole job can be seen.
Finding only_a_worker(const JobMetrics& job);

}  // namespace weir::detail
