#pragma once

#include "query/src/jobs/work.hpp"

namespace weir::detail::query {

/// A table that a program or a flag gives, in place of DDL.
struct GivenTable {
  std::string name;
  std::vector<Field> fields;
  /// The column with its event time, if it has one, and how far its watermark is behind that.
  std::string time;
  Duration delay{0};
  std::vector<std::string> primary_key;
  std::function<ConnectorPtr(const TablePtr&)> connect;
};

/// What a statement comes to.
struct Outcome {
  std::vector<Work> work;
  /// For EXPLAIN.
  std::string text;
};

/// Takes statements one after another, and keeps their tables, views and settings. It runs nothing itself.
/// All of it throws Mistake.
class Session {
public:
  Session() { settings_ = ScriptSettings::of({}, unneeded_); }

  /// With `wants_final_tables`, a query over input that ends gives only the table that remains.
  Outcome execute(const Statement& statement, bool wants_final_tables = false);
  void add_table(const GivenTable& given);
  /// Logs Flink's settings and options that have been given since the last call, and that Weir does not need.
  void report_unneeded();

  Catalog& catalog() { return catalog_; }
  const ScriptSettings& settings() const { return settings_; }
  /// Of tables, their columns and functions.
  std::vector<std::string> known_names() const;

private:
  struct Executor;

  Binder binder(Connectors& opened);
  ConnectorPtr open(const TablePtr& table);
  Work work_of(std::string target, Rel relation, Connectors inputs) const;
  Work bind_query(const Query& query, bool wants_final_table);
  Work bind_insert(const Insert& insert);
  Work listing(const std::vector<std::string>& columns, const std::vector<std::vector<std::string>>& rows) const;

  Catalog catalog_;
  OptionMap given_settings_;
  ScriptSettings settings_;
  std::set<std::string> unneeded_;
  std::set<std::string> reported_;
  /// By the text that was made up to declare them.
  std::map<std::shared_ptr<const ScriptText>, std::function<ConnectorPtr(const TablePtr&)>> given_;
  /// So that the statements of one job read a table once.
  std::map<std::string, ConnectorPtr> opened_;
};

/// A query's rows as a table takes them: all its written columns, in its order and of its types.
Rel fit_to_table(const Rel& rows, const Insert& insert, const Connector& sink, Binder& binder,
                 const ScriptSettings& settings);

}  // namespace weir::detail::query
