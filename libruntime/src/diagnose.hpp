#pragma once

#include "job_view.hpp"
#include "pauses.hpp"
#include "weir/run.hpp"

namespace weir::detail {

/// What shows only in the job as a whole, or in how it changed since a look a few seconds before.
std::vector<Finding> diagnose_job(const JobMetrics& before, const JobView& job, const Pauses& pauses);

/// That, with what has been logged where it arose: restarts, and what the operators have noticed. And the outlook.
Diagnosis diagnose(const JobMetrics& before, const JobView& job, const Pauses& pauses);

}  // namespace weir::detail
