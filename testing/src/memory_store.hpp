#pragma once

#include "state/src/store.hpp"

namespace weir::detail {

/// The model of a store, for the harness and simulations on one thread.
std::unique_ptr<StoreProvider> memory_stores();

}  // namespace weir::detail
