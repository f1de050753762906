#pragma once

#include "core/src/column_batch.hpp"
#include "function.hpp"
#include "state/src/row_layout.hpp"

namespace weir::detail::query {

inline bool adds_row(RowKind kind) { return kind == RowKind::insert || kind == RowKind::update_after; }

/// Some rows of a batch, each with the state of its group.
struct Additions {
  /// Null for COUNT(*).
  const Column* values;
  const RowKind* kinds;
  std::span<const std::uint32_t> rows;
  std::span<std::byte* const> states;
};

/// The loops of one aggregate. Its state is some cells in each group's row of a table.
class Accumulator {
public:
  virtual ~Accumulator() = default;

  virtual std::vector<Field> fields() const = 0;
  /// Says where in a row those are.
  void place(const RowLayout& layout, std::size_t first_field) {
    layout_ = &layout;
    first_field_ = first_field;
  }

  /// Throws ValueError.
  virtual void add(const Additions& additions) = 0;
  virtual void emit(const std::byte* state, Column& out) const = 0;

  /// Adds the rows of another state. Only for an aggregate that says that it `merges`.
  virtual void merge(std::byte* /*state*/, const std::byte* /*other*/) {}

  /// Called for what Flink loses without a word.
  std::function<void(std::string_view what)> note_loss;

protected:
  const RowLayout::Cell& cell(std::size_t field) const { return (*layout_)[first_field_ + field]; }
  template <class T>
  T& at(const std::byte* state, std::size_t field) const {
    return cell(field).in<T>(const_cast<std::byte*>(state));
  }

  const RowLayout* layout_ = nullptr;
  std::size_t first_field_ = 0;
};

/// An aggregate that has been typed. It has one argument at most; several are one ROW.
struct Aggregate {
  /// With its argument and type, it says all that the aggregate does.
  std::string name;
  DataType type = DataType::null();
  /// `retracts` says whether rows may be taken back.
  std::function<std::unique_ptr<Accumulator>(bool retracts)> make;
  bool takes_nulls = false;
  /// 1 for MAX and -1 for MIN. They cannot take a row back alone: the operator then keeps the values in order, and
  /// gives them just the best.
  int extreme = 0;
  /// Its state grows with each row.
  bool keeps_values = false;
  /// Its state is plain bytes, at first zeros, and two such can be merged.
  bool merges = false;
  /// Set if no grouping or order of the rows changes its result. Such an accumulator has the same state as those of
  /// `make`, but takes its results for some rows in place of those rows.
  std::function<std::unique_ptr<Accumulator>(bool retracts)> make_for_partials = nullptr;
};

/// One use of an aggregate function, while it is being typed.
struct AggregateUse {
  Call& call;
  bool ignores_nulls;
  /// Gives the result of an aggregate over an argument, which may be null. A function may be made of several.
  FunctionRef<Expr(Aggregate aggregate, const Expr& argument)> compute;
};

struct AggregateFunction {
  /// For its name, parameters and help.
  ScalarFunction signature;
  std::function<Expr(AggregateUse&)> bind;
  /// It is only for OVER.
  bool needs_order = false;
};

const std::map<std::string, AggregateFunction>& built_in_aggregates();

Aggregate count_aggregate();
Aggregate sum_aggregate(const DataType& type);
Aggregate extreme_aggregate(const DataType& type, int direction);
/// The first or last value.
Aggregate end_aggregate(const DataType& type, bool last);
Aggregate single_value_aggregate(const DataType& type);
/// With a ROW of the order's values as its argument.
Aggregate rank_aggregate(bool dense);

/// Keeps all values of a group, oldest first, or only the last `most`, and computes its result from them.
using FromValues = std::function<Value(Value::List values)>;
Aggregate listing_aggregate(std::string name, DataType argument, DataType result, FromValues compute,
                            std::size_t most = SIZE_MAX);

}  // namespace weir::detail::query
