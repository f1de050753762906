#pragma once

#include "job_view.hpp"

namespace weir::detail {

/// How many records were late for `op`, and the disorder that would have kept them.
std::optional<Finding> late_records(const JobView& job, const OperatorMetrics& op);

/// How many it rejected and, if the metrics have its recent rows, why.
std::optional<Finding> rejected_records(const OperatorMetrics& op);

}  // namespace weir::detail
