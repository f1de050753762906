#pragma once

#include "weir/run.hpp"

namespace weir::detail {

/// What shows only in the job as a whole, or in how it changed between two looks a few seconds apart.
std::vector<Finding> diagnose_job(const JobMetrics& before, const JobMetrics& now);

/// That, with what the operators themselves have noticed, and the outlook.
Diagnosis diagnose(const JobMetrics& before, const JobMetrics& now);

/// For each operator that met late records: how many, and the disorder that would have kept them.
std::vector<Finding> late_record_findings(const JobMetrics& job);

/// Such as "1,234,567".
std::string grouped(std::uint64_t number);

/// Such as "2h 5m" or "350ms".
std::string roughly(Duration span);

}  // namespace weir::detail
