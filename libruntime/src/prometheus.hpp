#pragma once

#include "weir/actors/job_metrics.hpp"

namespace weir::detail {

/// The job in Prometheus's text format. docs/metrics.md lists the names.
std::string prometheus_text(const JobMetrics& job);

}  // namespace weir::detail
