#pragma once

#include "job_view.hpp"

// What to do about a finding, in the job's own language, and leaving out what it has already.
namespace weir::detail {

std::string remedy_for_silent_split(const JobView& job, const OperatorMetrics& source);
std::string remedy_for_silent_input(const JobView& job, const OperatorMetrics& source);
std::string remedy_for_slowness(const JobView& job, const OperatorMetrics& op);
std::string remedy_for_hot_key(const JobView& job, const OperatorMetrics& op);

}  // namespace weir::detail
