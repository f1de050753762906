#pragma once

#include "query/src/connectors/connector.hpp"
#include "weir/options.hpp"

namespace weir::detail::query {

/// What SET has said, where it has a meaning in Weir.
struct ScriptSettings {
  Zone zone;
  bool batch = false;
  bool changes_may_repeat = false;
  bool drops_rows_with_nulls = false;
  Millis ttl = 0;
  Millis allowed_lateness = 0;
  std::optional<Duration> idle_timeout;
  std::string job_name;
  Options run;

  /// Throws Mistake for a bad value. Adds the names that Weir does not need to `unneeded`.
  static ScriptSettings of(const OptionMap& given, std::set<std::string>& unneeded);
};

using Connectors = std::map<const StoredTable*, ConnectorPtr>;

/// False if all are tables without DDL whose rows may be in any order.
bool has_watermarks(const Connectors& tables);

/// An INSERT or a query, bound and ready to become part of a job.
struct Work {
  /// What the names of its steps start with.
  std::string target;
  Rel relation;
  ScriptSettings settings;
  /// Of the tables that it reads or looks up.
  Connectors inputs;
  /// Null for a query.
  ConnectorPtr sink;
  /// Whether all that it reads comes to an end.
  bool ends = true;
  /// Only the table that remains at the end is wanted.
  bool only_final = false;
};

/// What the step that writes its table is called.
inline std::string sink_name(const Work& work) { return "INSERT INTO " + work.target; }

/// Calls `visit` for a relation and all below it, but for the tables that a join only looks up.
void for_each_step(const Rel& relation, FunctionRef<void(const Rel&)> visit);

/// Splits a script's work into jobs that run one after another. INSERTs share a job, unless one reads what another
/// writes. All that has no end is in the last.
std::vector<std::vector<Work>> split_into_jobs(std::vector<Work> script);

/// The steps, a line each, and what is to be said of their state.
std::string explain(const std::vector<Work>& job);
/// For each step whose state grows with its input: where it is, why, and the cure.
std::vector<std::string> growth_warnings(const Work& work);

}  // namespace weir::detail::query
