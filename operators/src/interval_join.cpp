#include "interval_join.hpp"

namespace weir::detail {

JoinKernel::~JoinKernel() = default;

IntervalJoin::IntervalJoin(OperatorContext& context, Bounds bounds, std::unique_ptr<JoinKernel> kernel)
    : Operator{context}, bounds_{bounds}, kernel_{std::move(kernel)} {
  const auto span = static_cast<std::uint64_t>(std::max<Millis>(bounds.upper - bounds.lower, 1));
  kernel_->sweep_by({.grid = static_cast<Millis>(std::bit_floor(span))});
}

std::size_t IntervalJoin::process(std::size_t input, Batch& batch, std::size_t from, std::size_t to) {
  const auto side = static_cast<JoinSide>(input);
  do {
    if (batch.times()[from] >= context_.watermark) {
      from += join_on_time(side, batch, from, to);
    } else {
      refuse(side, batch, from);
      ++from;
    }
  } while (from < to && !context_.ports[0].full());
  unfinished_ = context_.ports[0].full() && kernel_->halfway();
  return from;
}

void IntervalJoin::resume(std::size_t /*limit*/) {
  kernel_->resume();
  unfinished_ = kernel_->halfway();
}

/// Joins a block of records that ends before the first late one, and returns how many it took.
std::size_t IntervalJoin::join_on_time(JoinSide side, Batch& batch, std::size_t from, std::size_t to) {
  const Millis watermark = context_.watermark;
  const Millis before = side == JoinSide::left ? bounds_.lower : -bounds_.upper;
  const Millis after = side == JoinSide::left ? bounds_.upper : -bounds_.lower;
  // As in Flink, a record that is due on arrival stays until the watermark next rises.
  const Millis least_expiry = saturating_add(watermark, 1);

  std::array<JoinTimes, 64> block;
  const Millis* const times = batch.times() + from;
  const std::size_t most = std::min(to - from, block.size());
  std::size_t count = 0;
  for (; count < most && times[count] >= watermark; ++count) {
    const Millis time = times[count];
    const Millis latest = saturating_add(time, after);
    const Millis expiry = std::max(std::max(time, latest), least_expiry);
    block[count] = {.earliest = saturating_add(time, before), .latest = latest, .expiry = expiry};
  }
  // The last watermark cannot rise again, so what arrives at it stays.
  const Millis expired_until = watermark == max_time ? min_time : watermark;
  return kernel_->join(side, batch, from, {block.data(), count}, expired_until);
}

void IntervalJoin::refuse(JoinSide side, Batch& batch, std::size_t index) {
  const std::size_t port = side == JoinSide::left ? 1 : 2;
  context_.count_late(port, batch, index,
                      saturating_add(context_.watermark, -std::max(batch.times()[index], -max_time)));
  const Port& late = context_.ports[port];
  if (late.connected) late.batch->copy_from(batch, index, index + 1);
}

void IntervalJoin::report() {
  context_.metrics.open_windows = kernel_->keys().resident() + kernel_->recent_count();
  context_.metrics.timers = kernel_->timers().resident();
}

}  // namespace weir::detail
