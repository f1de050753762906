#include "window_engine.hpp"

namespace weir::detail {
namespace {

/// How much more disorder would have kept the watermark short of `expiry`.
Millis disorder_needed(Millis watermark, Millis expiry) {
  return saturating_add(saturating_add(watermark, -std::max(expiry, -max_time)), 1);
}

}  // namespace

void WindowEngine::refuse(Batch& batch, std::size_t index, Millis time, std::optional<Millis> expiry) {
  auto& metrics = context_.metrics;
  const Millis own_expiry = saturating_add(time, spec_.lateness);
  if (own_expiry > context_.watermark) {
    ++metrics.records.no_window;
    return;
  }
  context_.count_late(1, batch, index, disorder_needed(context_.watermark, expiry.value_or(own_expiry)));
  const Port& late = context_.ports[1];
  if (!late.connected) return;
  late.batch->copy_from(batch, index, index + 1);
  late.batch->times()[late.batch->size() - 1] = time;
}

void WindowEngine::count_partly_late(Millis first_expiry) {
  ++context_.metrics.records.partly_late;
  context_.metrics.partial_lateness.observe(disorder_needed(context_.watermark, first_expiry));
}

void WindowEngine::count_firing(Millis end, std::uint64_t windows) {
  if (windows > 0) context_.metrics.firing_delay.observe(saturating_add(context_.clock.wall(), -end), windows);
}

void WindowEngine::count_possible_overlap(Millis time) {
  if (saturating_add(time, spec_.lateness) <= context_.watermark) ++context_.metrics.records.overlapping_sessions;
}

}  // namespace weir::detail
