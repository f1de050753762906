#pragma once

#include "query/src/jobs/graph_builder.hpp"
#include "query/src/session/session.hpp"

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
  /// What `flags` says overrides a script's settings. Its lengths of time are negative where it says nothing.
  ScriptRunner(weir::Options flags, ResultFormat format, query::SideOutputs side_outputs)
      : flags_{std::move(flags)}, format_{format}, side_outputs_{std::move(side_outputs)} {}

  static weir::Options flags_not_given();

  query::Session& session() { return session_; }
  /// Finds all mistakes before it runs anything. In a shell, each job has a checkpoint folder of its own.
  void run(query::ScriptText script, bool in_shell = false);

private:
  weir::Options options_for(const query::ScriptSettings& settings) const;
  void check_apart(const std::vector<query::Work>& job) const;

  weir::Options flags_;
  ResultFormat format_;
  query::SideOutputs side_outputs_;
  query::Session session_;
};

/// Reads statements from the terminal until its input ends.
void run_shell(ScriptRunner& runner);

}  // namespace cli
