#pragma once

#include "work.hpp"

namespace weir::detail::query {

/// Rows in a graph.
struct Flow {
  /// Several for a union. A step without keys is added to each, so that no row overtakes the one that it takes back.
  std::vector<Cursor> parts;
  SchemaPtr schema;
  bool updating = false;

  Cursor merged() const;
};

/// Folders for rows that are set aside. Empty means none.
struct SideOutputs {
  std::string late;
  std::string bad;
};

/// Adds the work of one job to a graph. Each table is read once for all its uses.
class GraphBuilder {
public:
  GraphBuilder(std::shared_ptr<Graph> graph, SideOutputs side_outputs)
      : graph_{std::move(graph)}, side_outputs_{std::move(side_outputs)} {}

  /// INSERTs are written to their tables. The rows of each query go to `take_result`, which must end them in a sink.
  void add(std::vector<Work> job, FunctionRef<void(const Flow&)> take_result);

  /// `wanted`, or else that with a number, so that no vertex has it.
  std::string free_name(const std::string& wanted) const;

private:
  struct Lowered {
    Rel relation;
    std::vector<const Flow*> inputs;
    Flow flow;
  };

  const Flow& lower(const Rel& relation);
  /// `written` is the step of the query that it stands in for, by which it is named and shown.
  const Flow& lower_as_it_is(const Rel& relation, const Rel& written = nullptr);
  Flow lower_step(const Rel& relation, std::span<const Flow* const> inputs, const Rel& written);
  Flow lower_scan(const Relation& relation);
  Flow lower_constants(const Relation& relation);
  Flow lower_join(const Rel& relation);
  bool is_read_whole(const Relation& lookup) const;
  Flow lower_table_join(const StepSetup& setup, const Flow& left, const Rel& table);
  Flow lower_lookup(const Rel& relation, const Flow& left, const Columns& keys);
  Flow add_to_each_part(const Rel& relation, const Flow& input, const char* kind, MakeStep make);
  Flow add_keyed(StepSetup setup, std::span<const Flow* const> inputs, const char* kind, MakeStep make,
                 const std::string& meaning, const Rel& written = nullptr);
  bool may_wait_for_end(const Relation& relation) const;
  void write(const Rel& relation, const Flow& rows);
  Cursor as_upserts(const Rel& relation, const Flow& rows);
  void set_bad_rows_aside(const Cursor& rejected, const std::string& name, bool ignored);

  std::shared_ptr<Graph> graph_;
  SideOutputs side_outputs_;
  bool needs_all_watermarks_ = false;
  std::map<TablePtr, Flow> scans_;
  /// What a source's name has after its table's.
  std::string scan_suffix_;

  const Work* work_ = nullptr;
  /// The steps of this statement so far, so that equal ones are added once. Statements share none, or the name of one's
  /// state would depend on the others.
  std::deque<Lowered> lowered_;
};

}  // namespace weir::detail::query
