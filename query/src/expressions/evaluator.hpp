#pragma once

#include "expression.hpp"

namespace weir::detail::query {

using RowList = std::vector<std::uint32_t>;

/// Some rows of an input: a range, or those that are listed.
struct Rows {
  std::size_t first = 0;
  std::size_t count = 0;
  const std::uint32_t* listed = nullptr;

  static Rows between(std::size_t from, std::size_t to) { return {from, to - from}; }
  static Rows of(const RowList& list) { return {0, list.size(), list.data()}; }
  std::uint32_t operator[](std::size_t index) const {
    return listed != nullptr ? listed[index] : static_cast<std::uint32_t>(first + index);
  }
};

/// Computes an expression a column at a time, and keeps its memory between calls. Throws Error with the place.
class Evaluator {
public:
  using Input = std::span<const Column>;

  /// Without a context, losses are not counted, and nothing may ask for the clock or the watermark.
  Evaluator(Expr expression, OperatorContext* context);

  /// Valid until the next call, and while the input is unchanged.
  Values evaluate(Input input, Rows rows);
  void append_to(Column& out, Input input, Rows rows);
  /// Sets `passed` to those of the rows for which a condition is TRUE.
  void select(Input input, Rows rows, RowList& passed);

private:
  const Column* find_in(Input input) const;
  void compute(Column& out, Input input, Rows rows);
  void call_kernel(Column& out, Input input, Rows rows);
  void combine_conditions(Column& out, Input input, Rows rows);
  void choose(Column& out, Input input, Rows rows);
  void reset_open_rows(Rows rows);
  template <class Closes>
  void close_rows(Closes closes);
  void note_loss(std::string_view what);

  Expr expression_;
  OperatorContext* context_;
  Kernel kernel_;
  std::vector<Evaluator> arguments_;
  std::vector<Values> argument_values_;
  Column result_;
  /// The branches' results, one branch after another.
  Column branch_results_;
  /// The rows that no branch has decided yet, and where each is among all that were asked for.
  RowList open_rows_;
  RowList open_places_;
  RowList scratch_rows_;
  RowList outcomes_;
  std::uint64_t* losses_ = nullptr;
};

/// Appends the values of the rows [0, count).
void append_values(Column& out, Values values, std::size_t count);

}  // namespace weir::detail::query
