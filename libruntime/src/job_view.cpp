#include "job_view.hpp"

#include <set>

namespace weir::detail {

Duration between(Timestamp earlier, Timestamp later) {
  return Duration{saturating_add(millis(later), -millis(earlier))};
}

void walk_upstream(const JobMetrics& job, const OperatorMetrics& op, FunctionRef<bool(const OperatorMetrics&)> visit) {
  std::set<std::string> seen;
  for (std::vector<const OperatorMetrics*> open{&op}; !open.empty();) {
    const auto* next = open.back();
    open.pop_back();
    for (const auto& input : next->inputs) {
      if (seen.insert(input.from).second && visit(job.at(input.from))) open.push_back(&job.at(input.from));
    }
  }
}

double load_of(const OperatorMetrics& op, const ActorMetrics& actor) {
  const auto received = [](const ActorMetrics& one) {
    double records = 0;
    for (const auto& input : one.inputs) records += static_cast<double>(input.records);
    return records;
  };
  double total = 0;
  for (const auto& each : op.actors) total += received(each);
  return total > 0 ? received(actor) / total : 0;
}

}  // namespace weir::detail
