#include "weir/error.hpp"
#include "weir/metrics.hpp"

namespace weir {

RecordCounts OperatorMetrics::records() const {
  RecordCounts total;
  for (const auto& actor : actors) total.merge(actor.records);
  return total;
}

std::optional<Timestamp> OperatorMetrics::watermark() const {
  std::optional<Timestamp> smallest;
  for (const auto& actor : actors) {
    if (actor.activity == Activity::finished) continue;
    if (!actor.watermark) return std::nullopt;
    smallest = std::min(smallest.value_or(Timestamp::max()), *actor.watermark);
  }
  return smallest;
}

RecordCounts JobMetrics::records() const {
  RecordCounts total;
  for (const auto& op : operators) {
    auto counts = op.records();
    if (!op.inputs.empty()) counts.in = 0;
    if (op.kind != "sink") counts.out = 0;
    total.merge(counts);
  }
  return total;
}

const OperatorMetrics& JobMetrics::at(std::string_view operator_name) const {
  const auto found = std::ranges::find(operators, operator_name, &OperatorMetrics::name);
  if (found == operators.end()) throw Error{"the job has no operator named " + detail::quote(operator_name)};
  return *found;
}

}  // namespace weir
