#pragma once

#include "query/src/jobs/graph_builder.hpp"
#include "session.hpp"
#include "weir/job.hpp"

namespace weir::detail::query {

/// Options in which all that a script can set is marked as unset.
Options flags_not_given();

struct ScriptSetup {
  /// What differs from `flags_not_given` overrides the script's settings.
  Options flags = flags_not_given();
  SideOutputs side_outputs;
  /// A query over input that ends then gives only the table that remains.
  bool wants_final_tables = false;
  /// Other scripts use the same folder, as in a shell, so each job gets one of its own within it.
  bool shares_checkpoint_dir = false;
  /// What the script is run from.
  Language language = Language::sql;
};

struct ScriptJob {
  Job job;
  Options options;
  bool has_query = false;
  bool ends = true;
};

struct PlannedScript {
  /// What its EXPLAIN statements say.
  std::string explained;
  /// To be run in this order, each when the one before has finished.
  std::vector<ScriptJob> jobs;
};

/// Finds all mistakes, and runs nothing. `write_result` ends each query's rows in a sink.
PlannedScript plan_script(Session& session, ScriptText script, const ScriptSetup& setup,
                          FunctionRef<Cursor(const Flow&)> write_result);

}  // namespace weir::detail::query
