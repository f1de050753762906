#pragma once

#include "query/src/session/script_jobs.hpp"
#include "weir/harness.hpp"

namespace cli {

namespace query = weir::detail::query;

enum class ResultFormat : std::uint8_t {
  /// JSON, or the changelog of an updating result that has no end.
  usual,
  table,
  json,
  csv,
  changelog,
};

/// Ends a query's rows in a sink that prints them.
weir::detail::Cursor print_result(const query::Flow& rows, ResultFormat format);
weir::detail::Cursor print_as_table(const query::Flow& rows);

/// Runs the statements that `weir sql` is given, as scripts or in its shell.
class ScriptRunner {
public:
  ScriptRunner(weir::Options flags, ResultFormat format, query::SideOutputs side_outputs)
      : setup_{std::move(flags), std::move(side_outputs), /*wants_final_tables=*/format != ResultFormat::changelog},
        format_{format} {}

  query::Session& session() { return session_; }
  /// Finds all mistakes before it runs anything. In a shell, each job has a checkpoint folder of its own.
  void run(query::ScriptText script, bool in_shell = false);
  /// Simulates its jobs in place of running them. Throws Error if a seed changes their output.
  void simulate(query::ScriptText script, weir::SimulationOptions options);

private:
  query::ScriptSetup setup_;
  ResultFormat format_;
  query::Session session_;
};

/// Reads statements from the terminal until its input ends.
void run_shell(ScriptRunner& runner);

}  // namespace cli
