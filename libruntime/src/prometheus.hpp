#pragma once

#include "weir/metrics.hpp"

namespace weir::detail {

/// The job in Prometheus's text format. docs/metrics.md lists the names.
std::string prometheus_text(const JobMetrics& job);

}  // namespace weir::detail
