#include "script_runner.hpp"

#include <fmt/format.h>

#include "libruntime/src/console.hpp"

namespace cli {

void ScriptRunner::run(query::ScriptText script, bool in_shell) {
  query::ScriptSetup setup = setup_;
  setup.shares_checkpoint_dir = in_shell;
  const auto planned = query::plan_script(session_, std::move(script), setup,
                                          [&](const query::Flow& rows) { return print_result(rows, format_); });
  fmt::print("{}", planned.explained);
  std::fflush(stdout);
  for (const query::ScriptJob& each : planned.jobs) {
    if (weir::detail::run_on_console(each.job, each.options).state == weir::JobState::stopped) return;
  }
}

}  // namespace cli
