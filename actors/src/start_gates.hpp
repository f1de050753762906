#pragma once

#include <map>
#include <set>

#include "executor.hpp"

namespace weir::detail {

/// Keeps a source from starting until the table or history that it waits for has been taken.
///
/// It is not enough that the other source has ended, as its records may still be on their way. So the source waits for
/// each operator in which the two meet to come to the end of that input. Nothing is saved: after a restore, a source
/// that has ended says so again.
class StartGates {
public:
  /// `executor` outlives this object.
  StartGates(const Plan& plan, Executor& executor);

  void on_input_ended(message::InputEnded input);

private:
  const Plan& plan_;
  Executor& executor_;
  /// For each source that still waits, the tasks and their edges that have not ended.
  std::map<std::size_t, std::set<std::pair<ActorId, std::uint32_t>>> awaited_;
};

}  // namespace weir::detail
