#pragma once

#include "plan.hpp"

namespace weir::detail {

/// What an instance's metrics start from: the counts and the lateness that the checkpoint has.
ActorMetrics restored_metrics(const Plan::Stage& stage, std::uint32_t instance);

}  // namespace weir::detail
