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
    const auto state = weir::detail::run_on_console(each.job, each.options).state;
    if (state == weir::JobState::stopped && !each.options.dry_run) return;
  }
}

void ScriptRunner::simulate(query::ScriptText script, weir::SimulationOptions options) {
  const auto planned = query::plan_script(session_, std::move(script), setup_, [](const query::Flow& rows) {
    return print_result(rows, ResultFormat::changelog);
  });
  if (planned.jobs.empty()) throw weir::UsageError{"--simulate: the script has no query and no INSERT."};
  for (const query::ScriptJob& each : planned.jobs) {
    if (!each.ends) throw weir::UsageError{"--simulate needs input that ends. Give it files that are not followed."};
    options.repeatable = each.options.repeatable;
    const weir::SimulationReport report = weir::simulate([&] { return each.job; }, options);
    fmt::print("{}\n", report.text);
    if (report.seed)
      throw weir::Error{fmt::format("the output is not always the same. To replay: --seed {}", *report.seed)};
  }
}

}  // namespace cli
