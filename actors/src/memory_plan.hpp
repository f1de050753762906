#pragma once

#include "plan.hpp"
#include "state/src/memory_pool.hpp"

namespace weir::detail {

/// A keyed edge with more lanes than this has smaller batches, or its memory would grow with their square.
inline constexpr std::uint64_t widest_whole_shuffle = 8;

/// What bounds the records that are under way from one task.
struct FlowLimits {
  /// A batch of large records has fewer of them.
  std::size_t batch_bytes = SIZE_MAX;
  std::size_t combiner_bytes = SIZE_MAX;
};

/// How one node's memory is dealt out for an attempt.
struct MemoryPlan {
  MemoryPool::Limits pool;
  std::size_t store_bytes = 0;
  FlowLimits flow;
  /// For each source and sink instance: what it may read ahead or queue.
  std::size_t queue_bytes = SIZE_MAX;
  /// The smallest cap under which this node's tasks can run.
  std::uint64_t least_cap = 0;

  /// `cap` is zero if there is none. One that is too small counts as the least.
  static MemoryPlan of(const Plan& plan, const Options& options, std::uint32_t node, std::uint64_t cap);
};

}  // namespace weir::detail
