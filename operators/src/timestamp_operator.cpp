#include "timestamp_operator.hpp"

namespace weir::detail {
namespace {

/// After a rescale any instance may get any records, so each goes on from the one that was furthest behind.
WatermarkGenerator::State restored(const OperatorContext& context,
                                   const std::vector<WatermarkGenerator::State>& saved) {
  if (saved.empty()) return {};
  return context.state.rescaled() ? *std::ranges::min_element(saved, {}, &WatermarkGenerator::State::watermark)
                                  : saved.at(context.instance);
}

}  // namespace

TimestampOperator::TimestampOperator(OperatorContext& context, TimeRules rules)
    : Operator{context},
      rules_{std::move(rules)},
      saved_{context.state.list<WatermarkGenerator::State>("watermarks", Redistribution::all)},
      generator_{rules_, restored(context, saved_)} {
  forwards_watermarks_ = false;
  if (rules_.period) next_tick_ = context.clock.steady() + nanos(*rules_.period);
}

std::size_t TimestampOperator::process(std::size_t, Batch& batch, std::size_t from, std::size_t to) {
  Batch& out = *context_.ports[0].batch;
  const std::size_t first = out.size();
  out.move_from(batch, from, to);
  stamp(rules_, out, first, context_.clock);
  generator_.observe(out, first, [&](std::size_t position, Millis mark) { out.mark(position, mark); });
  return to;
}

bool TimestampOperator::fire(std::size_t) {
  if (context_.watermark == max_time) context_.emit_watermark(max_time);
  return true;
}

void TimestampOperator::tick(std::size_t) {
  if (context_.clock.steady() < next_tick_) return;
  next_tick_ = context_.clock.steady() + nanos(*rules_.period);
  generator_.on_period(context_.clock.wall());
  context_.emit_watermark(generator_.watermark());
}

}  // namespace weir::detail
