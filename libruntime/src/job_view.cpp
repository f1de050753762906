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

double records_received(const ActorMetrics& actor) {
  double records = 0;
  for (const auto& input : actor.inputs) records += static_cast<double>(input.records);
  return records;
}

double records_received(const OperatorMetrics& op) {
  double records = 0;
  for (const auto& actor : op.actors) records += records_received(actor);
  return records;
}

}  // namespace weir::detail
