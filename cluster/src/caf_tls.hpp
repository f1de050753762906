#pragma once

#include <caf/fwd.hpp>

#include "weir/options.hpp"

namespace weir::detail {

/// Sets up mutual TLS, in which one connection's failure leaves the others alone.
void use_tls(caf::actor_system_config& config, const Options& options);

}  // namespace weir::detail
