#include "work.hpp"

namespace weir::detail::query {
namespace {

/// Flink has renamed some, and takes both names.
std::string folder_setting(OptionReader& settings, const std::string& name, const std::string& former_name) {
  const auto former = settings.text(former_name);
  return plain_path(settings.text(name).value_or(former.value_or("")));
}

Options run_options(OptionReader& settings) {
  const auto count = [&](const std::string& name, std::int64_t least, std::uint32_t usual) {
    return static_cast<std::uint32_t>(
        std::clamp<std::int64_t>(settings.number(name, least).value_or(usual), 0, UINT32_MAX));
  };
  Options run;
  run.parallelism = count("table.exec.resource.default-parallelism", -1, count("parallelism.default", -1, 0));
  run.checkpoint_dir = folder_setting(settings, "execution.checkpointing.dir", "state.checkpoints.dir");
  run.restore = folder_setting(settings, "execution.state-recovery.path", "execution.savepoint.path");
  run.checkpoint_interval = settings.duration("execution.checkpointing.interval").value_or(run.checkpoint_interval);
  run.checkpoint_timeout = settings.duration("execution.checkpointing.timeout").value_or(run.checkpoint_timeout);
  run.checkpoint_pause = settings.duration("execution.checkpointing.min-pause").value_or(run.checkpoint_pause);
  run.checkpoints_kept = count("execution.checkpointing.num-retained", 1, run.checkpoints_kept);
  run.allow_dropped_state = settings.flag("execution.state-recovery.ignore-unclaimed-state",
                                          settings.flag("execution.savepoint.ignore-unclaimed-state"));
  return run;
}

}  // namespace

ScriptSettings ScriptSettings::of(const OptionMap& given, std::set<std::string>& unneeded) {
  OptionReader settings{given, {}};
  ScriptSettings made{
      .batch = settings.choice("execution.runtime-mode", {"streaming", "batch", "automatic"}) == "batch",
      .changes_may_repeat = settings.flag("table.exec.source.cdc-events-duplicate"),
      .drops_rows_with_nulls = settings.choice("table.exec.sink.not-null-enforcer", {"ERROR", "DROP"}) == "DROP",
      .ttl = settings.duration("table.exec.state.ttl").value_or(Duration{0}).count(),
      .allowed_lateness = settings.duration("table.exec.emit.allow-lateness").value_or(Duration{0}).count(),
      .idle_timeout = settings.duration("table.exec.source.idle-timeout"),
      .job_name = settings.text("pipeline.name").value_or("sql"),
      .run = run_options(settings)};
  if (const auto zone = settings.text("table.local-time-zone"); zone && zone != "default")
    made.zone = at_place(given.at("table.local-time-zone").place, [&] { return Zone{*zone}; });
  // Any other value of these would change results.
  settings.choice("table.exec.legacy-cast-behaviour", {"DISABLED"});
  settings.choice("table.exec.sink.type-length-enforcer", {"IGNORE"});
  settings.choice("table.exec.emit.early-fire.enabled", {"false"});
  settings.choice("table.sql-dialect", {"default"});
  settings.not_needed({"table.exec.mini-batch.",
                       "table.exec.async",
                       "table.exec.resource.",
                       "table.exec.sink.",
                       "table.exec.sort.",
                       "table.exec.rank.",
                       "table.exec.deduplicate.",
                       "table.exec.emit.late-fire.",
                       "table.exec.uid.",
                       "table.exec.spill-",
                       "table.exec.window-agg.",
                       "table.exec.interval-join.",
                       "table.exec.operator-",
                       "table.optimizer.",
                       "table.dml-sync",
                       "table.display.",
                       "table.generated-code.",
                       "table.dynamic-table-options.",
                       "execution.checkpointing.",
                       "execution.buffer-timeout",
                       "execution.batch",
                       "execution.attached",
                       "execution.target",
                       "state.",
                       "pipeline.",
                       "taskmanager.",
                       "jobmanager.",
                       "sql-client.",
                       "restart-strategy",
                       "rest.",
                       "metrics.",
                       "heartbeat.",
                       "env.",
                       "high-availability",
                       "cluster.",
                       "classloader.",
                       "yarn.",
                       "kubernetes.",
                       "pekko.",
                       "akka."});
  settings.ignore_unknown("");
  unneeded.insert(settings.unneeded().begin(), settings.unneeded().end());
  return made;
}

}  // namespace weir::detail::query
