#include "step.hpp"

#include "weir/instance_context.hpp"

namespace weir::detail::query {

void RowOperator::emit_stored(std::string_view bytes, RowKind kind, Millis time) const {
  decode_row(bytes, out().columns());
  out().finish_row(time, kind);
}

void RowOperator::drop_late(std::size_t input, const ColumnBatch& rows, std::size_t row, Millis harmless) {
  context_.count_late(1 + input, rows, row, saturating_add(context_.watermark, -harmless));
  const Port& late = context_.ports[1 + input];
  const auto index = static_cast<std::uint32_t>(row);
  if (late.connected) as_columns(*late.batch).append_rows(rows, {&index, 1});
}

void RowOperator::drop_from_window(std::size_t input, const ColumnBatch& rows, std::size_t row,
                                   const WindowShape& shape, Millis end, Millis lateness) {
  const auto harmless_for = [&](Millis window_end) { return shape.closing_time(window_end) + lateness - 1; };
  const bool overlaps = shape.kind == WindowShape::Kind::hop || shape.kind == WindowShape::Kind::cumulate;
  if (!overlaps || rows.times()[row] == min_time) return drop_late(input, rows, row, harmless_for(end));
  const Millis local = shape.zone.to_local(rows.times()[row]);
  if (end == shape.last_end(local)) return drop_late(input, rows, row, harmless_for(end));
  if (end != shape.first_end(local) || context_.watermark > harmless_for(shape.last_end(local))) return;
  ++context_.metrics.records.partly_late;
  context_.metrics.partial_lateness.observe(saturating_add(context_.watermark, -harmless_for(end)));
}

void RowOperator::note_stray_retraction() {
  if (InstanceContext{context_}.counter("stray_retractions")++ > 0) return;
  warn_once(quote(context_.name) +
            " was told to take back a row that it does not hold, and ignores that, as Flink does. The row came before "
            "the job's start, has expired, or has a value that changes by itself, such as PROCTIME().");
}

std::function<void(std::string_view)> loss_counter(OperatorContext& context, Place place) {
  return [&context, place = std::move(place), warned = false](std::string_view what) mutable {
    ++InstanceContext{context}.counter("values_lost");
    if (!std::exchange(warned, true))
      warn_once(place.point_out(std::string{what} + ", as in Flink. A wider type would keep the value."));
  };
}

}  // namespace weir::detail::query
