#include "start_gates.hpp"

namespace weir::detail {

StartGates::StartGates(const Plan& plan, Executor& executor) : plan_{plan}, executor_{executor} {
  for (std::size_t source = 0; source < plan.stages().size(); ++source) {
    for (const auto& [vertex, edge] : plan.stages()[source].starts_after) {
      const Plan::Stage& stage = plan.stages()[vertex];
      for (ActorId task = stage.first; task < stage.first + stage.parallelism; ++task)
        awaited_[source].emplace(task, edge);
    }
  }
}

void StartGates::on_input_ended(message::InputEnded input) {
  for (auto& [source, inputs] : awaited_) {
    if (inputs.erase({input.task, input.edge}) == 0 || !inputs.empty()) continue;
    const Plan::Stage& stage = plan_.stages()[source];
    for (ActorId task = stage.first; task < stage.first + stage.parallelism; ++task)
      executor_.send(coordinator_id, task, message::MayStart{});
  }
}

}  // namespace weir::detail
