// An operator's context with no task around it.
#pragma once

#include "actor_rig.hpp"

namespace actor_rig {

struct OperatorRig {
  Rig rig;
  std::unique_ptr<Store> store = rig.services->stores->make_store();
  std::string name = "tested";
  InstanceState state{name, 0, 1, nullptr, *store};
  OperatorContext context{
      .state = state, .metrics = rig.metrics, .clock = rig.clock, .cancelled = rig.services->cancelled};
};

}  // namespace actor_rig
