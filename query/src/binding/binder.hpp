#pragma once

#include <deque>

#include "catalog.hpp"
#include "query/src/plan/build.hpp"

namespace weir::detail::query {

/// What a connector's rows do to their table.
enum class ChangeMode : std::uint8_t { inserts, retractions, upserts };

struct BindingContext {
  const Catalog& catalog;
  Zone zone;
  /// Results are wanted only at the input's end, so there are no watermarks.
  bool batch = false;
  bool changes_may_repeat = false;
  Millis allowed_lateness = 0;
  /// Checks a table's options too. It may put an equal table that it knows in its place, so that both are read once.
  std::function<ChangeMode(TablePtr&)> open_table;
  /// Whether a table that has been opened is a stream in Flink's sense, and not a file that is just asked about.
  std::function<bool()> reads_stream = [] { return true; };
};

/// The columns that names can mean at some point of a query.
struct Scope {
  struct Visible {
    std::string table;
    std::string name;
    Expr value;
    /// A column of USING is there once for both sides, and each side's only with its table's name.
    bool needs_table = false;
  };

  Rel relation;
  std::vector<Visible> visible;
  const Scope* outer = nullptr;

  static Scope of(Rel relation, const std::string& table = {}, const Scope* outer = nullptr);
};

/// Looks up a query's names, types its expressions, and builds its plan. It has a file for each of tables, FROM,
/// SELECT, expressions, subqueries and patterns. All throw Mistake.
class Binder {
public:
  explicit Binder(BindingContext context) : context_{std::move(context)} {}

  /// With `final_order`, ORDER BY takes any order, and its rows come in that order at the input's end.
  Rel query(const Query& query, bool final_order = false) { return bind_query(query, nullptr, final_order).relation; }
  /// A table's or view's rows.
  Rel read(const Path& path, const OptionMap& hinted = {});
  TablePtr stored_table(const TableDeclaration& declared, const OptionMap& hinted = {});
  /// A table's columns, with no look at its connector.
  std::vector<Attribute> declared_columns(const TableDeclaration& declared);
  Expr constant_term(const Term& term) { return bind(term, {}, {.clause = "a constant"}); }

private:
  /// A query's rows, which may depend on the row of the query around it.
  struct Bound {
    Rel relation;
    /// The columns after these are only for `correlation`.
    std::size_t width = 0;
    /// Over its columns and outer ones: which of its rows belong to an outer row.
    Exprs correlation;
    /// For an aggregate that is correlated: its values for an outer row that has no rows.
    Exprs if_none;
    bool at_most_one_row = false;
  };

  /// What a pending expression stands for. Its arguments are as each kind says.
  struct Pending {
    enum class Kind : std::uint8_t { aggregate, over, grouping, group_window, subquery, lookup };

    Kind kind;
    /// Of an aggregate: its argument and filter are numbers of arguments. With OVER, the partition and order follow.
    AggregateCall call;
    Over over;
    /// Of a subquery: its outer columns are its arguments, after the value for IN.
    Bound query;
    std::string use;
    Matching::Lookup lookup;
  };

  /// What an expression may hold where it stands.
  struct Allowed {
    std::string_view clause;
    bool aggregates = false;
    /// Null where OVER is not allowed.
    const std::map<std::string, WindowClause>* windows = nullptr;
    bool subqueries = false;
    /// Within MEASURES and DEFINE.
    const MatchClause* match = nullptr;
  };

  /// A SELECT's expressions, which are rewritten together as its steps are added.
  struct Block {
    Rel relation;
    Exprs values;
    std::vector<std::string> names;
    Expr having = truth(true);
    Expr qualify = truth(true);

    void rewrite_all(FunctionRef<Expr(const Expr&)> change);
  };

  // Tables.
  Rel read_table(const TableDeclaration& declared, const OptionMap& hinted);
  Exprs table_columns(const TableDeclaration& declared, const StoredTable& table);
  static Rel renamed(const Rel& relation, const std::vector<Name>& names);

  // Queries.
  Bound bind_query(const Query& query, const Scope* outer, bool final_order = false);
  Rel bind_values(const ValuesList& list);
  Rel bind_set_operation(const SetOperation& operation, const Place& place);
  Rel order_and_limit(Rel relation, const Query& query, const Columns& order, bool final_order) const;
  Bound bind_select(const Select& select, const Query& query, const Scope* outer, bool final_order);
  void bind_items(const Select& select, const Scope& scope, Block& block);
  Expr bind_order_term(const Term& term, const Scope& scope, const Allowed& allowed, const Block& block,
                       std::size_t width);
  Rel filter_with_subqueries(Rel relation, const Expr& condition);
  void group(const Select& select, Scope scope, Exprs more_keys, Block& block, const Place& place);
  std::vector<Exprs> grouping_sets(const Term& term, const Scope& scope);
  void add_overs(Block& block);

  // FROM.
  Scope bind_from(const TableTerm& table, const Scope* outer);
  Rel bind_table(const TableTerm& table);
  Scope bind_join(const TableTerm& join, const Scope* outer);
  Scope join_unnested(const TableTerm& join, Scope left);
  Expr join_using(const TableTerm& join, Scope& both, std::size_t left_names);
  Rel bind_windows(const std::string& kind, const Scope& input, const std::vector<Term>& arguments,
                   const Exprs& partition, const Place& place);
  Millis length_of(const Term& interval);

  // Expressions.
  Expr bind(const Term& term, const Scope& scope, const Allowed& allowed);
  Expr bind_condition(const Term& term, const Scope& scope, const Allowed& allowed);
  Exprs bind_all(const std::vector<Term>& terms, const Scope& scope, const Allowed& allowed);
  Expr bind_name(const Path& path, const Scope& scope, const Allowed& allowed);
  Expr bind_function(const Term& term, const Scope& scope, const Allowed& allowed);
  Expr bind_aggregate(const Term& term, const AggregateFunction& function, const Scope& scope, const Allowed& allowed);
  Over bind_frame(const WindowClause& clause, const Scope& scope, const Allowed& allowed, Exprs& arguments);
  Expr pend(Pending pending, std::string name, DataType type, Exprs arguments, const Place& place);
  const Pending* pending_of(const Expr& value, Pending::Kind kind) const;
  /// The largest parts of that kind, without repeats.
  void collect(const Expr& value, Pending::Kind kind, Exprs& found) const;

  // Subqueries.
  Expr bind_subquery(const Term& term, const Scope& scope, const Allowed& allowed);
  /// Joins the value's subqueries to the relation, and gives the value over its new columns.
  Expr attach_subqueries(const Expr& value, Rel& relation);
  Rel semi_join(const Rel& relation, const Expr& subquery, JoinType type, bool unknown_matches);
  Expr join_correlated(Rel& relation, const Bound& query, const Exprs& outer, JoinType type, const Expr& more,
                       const Place& place);

  // Patterns.
  Rel bind_match(const TableTerm& table);
  Expr bind_pattern_call(const Term& term, const Scope& scope, const Allowed& allowed);
  Expr pattern_lookup(Matching::Lookup lookup, const Expr& value, const DataType& type, const Place& place);
  Matching::Formulas formulas_of(const Exprs& values, std::size_t width, Rel& input);

  BindingContext context_;
  std::deque<Pending> pending_;
  std::map<std::string, std::size_t> pending_numbers_;
  /// The queries of WITH that are in reach, innermost last.
  std::vector<std::pair<std::string, Rel>> named_;
  /// So that all uses of a table are one source.
  std::map<std::string, Rel> read_;
  std::size_t depth_ = 0;
};

}  // namespace weir::detail::query
