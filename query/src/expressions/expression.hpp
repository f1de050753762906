#pragma once

#include <functional>

#include "query/src/syntax/place.hpp"
#include "query/src/types/value.hpp"
#include "weir/detail/function_ref.hpp"

namespace weir::detail {
struct OperatorContext;
}

namespace weir::detail::query {

/// The values of an expression for some rows, which are numbered from 0.
struct Values {
  const Column* column = nullptr;
  std::size_t first = 0;
  /// Zero if one value stands for all rows.
  std::size_t mask = SIZE_MAX;

  std::size_t at(std::size_t row) const { return (first + row) & mask; }
  bool is_null(std::size_t row) const { return column->is_null(at(row)); }
  bool is_true(std::size_t row) const { return !is_null(row) && column->boolean(at(row)); }
  Value operator[](std::size_t row) const { return value_at(*column, at(row)); }
};

struct KernelCall {
  std::span<const Values> arguments;
  std::size_t rows;
  Column& out;
  /// Null while constants are folded.
  const OperatorContext* context;
  /// For what Flink loses without a word, such as "an integer wrapped around".
  FunctionRef<void(std::string_view what)> note_loss;
};

/// Appends a result for each row, or throws ValueError. Each instance has its own copy, so it may keep things.
using Kernel = std::function<void(KernelCall&)>;

struct Expression;
using Expr = std::shared_ptr<const Expression>;
using Exprs = std::vector<Expr>;

/// A typed expression over the columns of one input.
struct Expression {
  enum class Kind : std::uint8_t {
    column,
    constant,
    field,
    call,
    relabel,  ///< Its argument, under a type with the same layout.
    all,      ///< AND. This and the next three evaluate an argument only for the rows that reach it.
    any,      ///< OR.
    choice,   ///< Conditions and results in turn, and then the result for all other rows.
    coalesce,
    outer,    ///< While a subquery is bound: a column of the query around it.
    pending,  ///< While a query is bound: an aggregate or subquery that is yet to become a column.
  };
  /// What a value depends on besides the row, each more demanding than the last.
  enum class Variation : std::uint8_t { none, each_call, watermark };

  Kind kind = Kind::constant;
  DataType type = DataType::null();
  Exprs arguments;
  /// Of a column or field.
  std::size_t index = 0;
  Value value;
  /// With the arguments and the type, it says all that a call does.
  std::string name;
  Kernel kernel;
  Place place;
  Variation variation = Variation::none;
  /// How many nodes it has, with repeats.
  std::size_t size = 1;
};

inline constexpr std::size_t largest_expression = 100'000;

/// Sums up its arguments, and folds it to a constant if it can. Throws Mistake if it is too large.
Expr make_expression(Expression expression);

Expr column_at(std::size_t index, DataType type, Place place = {});
Expr constant(Value value, DataType type);
inline Expr text_constant(std::string text) { return constant(std::move(text), DataType::string()); }
inline Expr truth(bool value) { return constant(value, DataType::boolean()); }
Expr field_of(const Expr& row, std::size_t index);
/// These two flatten what they are given, and take none.
Expr all_of(const Exprs& conditions);
Expr any_of(const Exprs& conditions);

bool is_constant(const Expr& expression);
inline bool is_column(const Expr& expression) { return expression->kind == Expression::Kind::column; }
inline bool is_call(const Expr& expression, std::string_view name) {
  return expression->kind == Expression::Kind::call && expression->name == name;
}
bool same(const Expr& a, const Expr& b);
bool contains(const Expr& expression, Expression::Kind kind);
/// The parts of an AND. None for TRUE.
Exprs conjuncts_of(const Expr& condition);

/// Replaces each largest part for which `replacement` gives something other than null.
Expr rewrite(const Expr& expression, FunctionRef<Expr(const Expr&)> replacement);
/// Replaces column i with `columns[i]`.
Expr substitute(const Expr& expression, const Exprs& columns);
Expr renumber(const Expr& expression, FunctionRef<std::size_t(std::size_t)> new_index);
void for_each_column(const Expr& expression, FunctionRef<void(std::size_t)> visit);

/// The same value for rows that meet a condition, without the branches of CASE that those cannot take.
Expr given(const Expr& condition, const Expr& value);

/// Much as SQL spells it.
std::string expression_text(const Expr& expression, std::span<const std::string> column_names);

}  // namespace weir::detail::query
