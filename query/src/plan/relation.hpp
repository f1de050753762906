#pragma once

#include "query/src/functions/aggregate.hpp"
#include "query/src/syntax/tree.hpp"
#include "window_shape.hpp"

// The relational plan. Steps name their input's columns by number.
namespace weir::detail::query {

using Columns = std::vector<std::size_t>;

/// A column of a relation.
struct Attribute {
  enum class Role : std::uint8_t { plain, event_time, processing_time, window_start, window_end };

  std::string name;
  DataType type;
  Role role = Role::plain;
  /// Set for a window's bounds, and for its time.
  std::shared_ptr<const WindowShape> window;

  bool is_time() const { return role == Role::event_time || role == Role::processing_time; }
};

/// A declared table, as its connector sees it.
struct StoredTable {
  struct StoredField {
    Field field;
    /// Its key, if it is metadata.
    std::optional<std::string> metadata;
    bool is_virtual = false;
    /// With each NOT NULL that its declaration has.
    DataType declared = field.type;
  };

  Name name;
  /// All columns that are not computed. The numbers below are among these.
  std::vector<StoredField> fields;
  Columns primary_key;
  Columns partition_keys;
  OptionMap options;
  /// Both are null without a watermark.
  Expr event_time;
  Expr watermark;
};
using TablePtr = std::shared_ptr<const StoredTable>;

struct SortKey {
  std::size_t column = 0;
  bool descending = false;
  bool nulls_first = true;
  friend bool operator==(const SortKey&, const SortKey&) = default;
};

struct AggregateCall {
  Aggregate function;
  std::optional<std::size_t> argument;
  std::optional<std::size_t> filter;
  bool distinct = false;
  Place place;
};

struct Scan {
  TablePtr table;
  Columns fields;
};

struct Constants {
  std::vector<Exprs> rows;
};

/// A filter, and then a projection.
struct Calc {
  Expr filter;
  Exprs values;
};

struct Union {};

/// Sets a column to the processing time, and makes watermarks follow the clock. Later steps treat it as event time.
struct ClockTime {
  std::size_t column = 0;
};

/// Adds window_start, window_end and window_time, with a copy of the row for each of its windows.
struct Windowing {
  std::shared_ptr<const WindowShape> shape;
  std::size_t time = 0;
  /// For sessions.
  Columns partition;
};

/// Gives the keys and then the aggregates.
struct Grouping {
  Columns keys;
  std::vector<AggregateCall> calls;
  /// Set if the keys hold both bounds of a window, so that a group is final when the watermark passes.
  std::optional<std::size_t> window_end;
  /// For so long after that it still takes rows, and is updated by them.
  Millis lateness = 0;
};

/// Gives keys, aggregates and a time. Each such row stands for some rows of its key that are in the same windows as
/// that time.
struct PartialGrouping {
  Columns keys;
  std::vector<AggregateCall> calls;
  Windowing windows;
};

/// A Grouping by the sessions of a Windowing, in one step. Gives the partition, the aggregates, and then window_start,
/// window_end and window_time.
struct SessionGrouping {
  std::vector<AggregateCall> calls;
  Windowing windows;
};

/// Adds aggregates over the rows up to each.
struct Over {
  Columns partition;
  std::vector<SortKey> order;
  bool by_rows = false;
  /// In rows or milliseconds. Unset if the frame is unbounded.
  std::optional<std::int64_t> preceding;
  std::vector<AggregateCall> calls;
};

/// Keeps the rows of each partition whose place, counted from 0, is in [from, to). It may add that place, from 1.
struct Ranking {
  Columns partition;
  std::vector<SortKey> order;
  std::size_t from = 0;
  std::size_t to = 1;
  bool with_rank = false;
  /// Of rows that tie, the later comes first.
  bool later_first = false;
  /// The first row by event time, which is final once the watermark has passed it.
  bool first_in_time = false;
  /// As for Grouping.
  std::optional<std::size_t> window_end;
};

/// By event time as the watermark moves, or by anything at the input's end. It applies retractions.
struct Sorting {
  std::vector<SortKey> order;
};

/// Its expressions are over the left columns followed by the right ones.
struct Joining {
  enum class Kind : std::uint8_t { regular, interval, window, temporal, lookup };

  JoinType type = JoinType::inner;
  Kind kind = Kind::regular;
  Expr condition;
  /// The condition taken apart: pairs that must be equal, and the rest.
  std::array<Exprs, 2> keys;
  /// For each key, whether NULL matches NULL.
  std::vector<bool> null_matches;
  Expr rest;
  /// Unless it is regular or a lookup: each side's time or window end, among that side's columns.
  std::array<std::size_t, 2> times{};
  /// Of the right time less the left.
  Millis lower = 0;
  Millis upper = 0;

  bool keeps_unmatched(std::size_t side) const {
    return type == JoinType::full || type == (side == 0 ? JoinType::left : JoinType::right);
  }
  bool gives_only_left() const { return type == JoinType::semi || type == JoinType::anti; }
};

/// Adds the parts of each item of an array or map.
struct Unnesting {
  std::size_t column = 0;
  bool keeps_empty = false;
  bool with_ordinality = false;
};

/// Gives the partition and then the measures.
struct Matching {
  /// A value that a condition or measure takes from the rows matched so far.
  struct Lookup {
    /// A step of the pattern, or unset for all rows.
    std::optional<std::size_t> variable;
    /// Its argument is the column that is read, also without an aggregate.
    AggregateCall call;
    /// Without an aggregate: one row, counted from the first or the last.
    bool from_first = false;
    std::size_t offset = 0;
  };
  /// Expressions whose columns are the lookups.
  struct Formulas {
    std::vector<Lookup> lookups;
    Exprs values;
  };

  Columns partition;
  std::vector<SortKey> order;
  std::vector<PatternStep> pattern;
  /// One for each step.
  std::vector<Formulas> conditions;
  Formulas measures;
  AfterMatch skip = AfterMatch::next_row;
  std::size_t skip_to = 0;
  std::optional<Millis> within;
};

/// Makes a proper changelog of one that may repeat changes, or have only each key's new row.
struct Normalizing {
  Columns key;
};

using PlanStep = std::variant<Scan, Constants, Calc, Union, ClockTime, Windowing, Grouping, Over, Ranking, Sorting,
                              Joining, Unnesting, Matching, Normalizing, PartialGrouping, SessionGrouping>;

struct Relation;
using Rel = std::shared_ptr<const Relation>;

struct Relation {
  PlanStep step;
  std::vector<Rel> inputs;
  std::vector<Attribute> columns;
  Place place;
  /// Whether rows may be taken back.
  bool updating = false;
  /// Columns that tell its rows apart, if any are known to.
  std::optional<Columns> unique_key;
  /// How many steps lead to it, with repeats.
  std::size_t size = 1;

  template <class Step>
  const Step* as() const {
    return std::get_if<Step>(&step);
  }
  std::size_t width() const { return columns.size(); }
  Expr column(std::size_t index) const { return column_at(index, columns[index].type); }
  Exprs all_columns() const;
  std::vector<std::string> names() const;
};

inline constexpr std::size_t largest_plan = 2000;

/// Throws Mistake if it is too large.
Rel finish_relation(Relation relation);
/// With names made different by a number, as Flink does it.
SchemaPtr schema_of(const Relation& relation);
std::vector<std::string> made_unique(std::vector<std::string> names);
/// The same without their roles as times and windows.
std::vector<Attribute> plain_columns(std::vector<Attribute> columns);
Columns first_columns(std::size_t count);

std::string call_text(const AggregateCall& call, std::span<const std::string> column_names);
/// Its piece of the query, in a line. `by_number` writes columns as numbers, so that equal texts mean equal steps.
std::string describe_step(const Relation& relation, bool by_number = false);

}  // namespace weir::detail::query
