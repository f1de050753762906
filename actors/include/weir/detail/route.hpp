#pragma once

#include <cstddef>
#include <cstdint>

namespace weir::detail {

/// Checkpoints hold these numbers: add at the end only.
enum class Route : std::uint8_t {
  direct,  ///< One to one if both ends have the same parallelism, else like `rebalance`.
  rebalance,
  keyed,
  broadcast,
};

/// One output of one vertex, and how its records are to travel.
struct Origin {
  std::size_t vertex = 0;
  std::size_t port = 0;
  Route route = Route::direct;
};

}  // namespace weir::detail
