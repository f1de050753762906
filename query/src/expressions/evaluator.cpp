#include "evaluator.hpp"

#include <numeric>

#include "core/src/function_error.hpp"
#include "weir/instance_context.hpp"

namespace weir::detail::query {

namespace {

/// Conditions' values, for a loop that does not branch on them.
class Verdicts {
public:
  explicit Verdicts(const Values& values)
      : values_{values},
        truths_{values.column->parts().booleans.data()},
        known_{values.column->may_have_nulls() ? values.column->parts().validity.data() : nullptr} {}

  /// 1 or 0.
  std::uint32_t is_known(std::size_t row) const {
    return known_ == nullptr || Bitmap::bit_at(known_, values_.at(row)) ? 1 : 0;
  }
  std::uint32_t is_true(std::size_t row) const {
    return is_known(row) & static_cast<std::uint32_t>(Bitmap::bit_at(truths_, values_.at(row)));
  }

private:
  Values values_;
  const char* truths_;
  const char* known_;
};

/// A comparison of values that are at hand. It cannot fail, and costs less than picking the rows that need it.
bool is_cheap_test(const Expr& condition) {
  const auto at_hand = [](const Expr& value) {
    const Expression* part = value.get();
    while (part->kind == Expression::Kind::field || part->kind == Expression::Kind::relabel)
      part = part->arguments[0].get();
    return part->kind <= Expression::Kind::constant && value->type.layout() == Layout::fixed;
  };
  const auto is_sign = [&](std::string_view sign) { return is_call(condition, sign); };
  return std::ranges::any_of(std::array{"=", "<>", "<", "<=", ">", ">="}, is_sign) &&
         std::ranges::all_of(condition->arguments, at_hand);
}

}  // namespace

void append_values(Column& out, Values values, std::size_t count) {
  if (values.mask != 0) return out.append_range(*values.column, values.first, values.first + count);
  static constexpr std::array<std::uint32_t, 256> zeros{};
  for (std::size_t done = 0; done < count; done += zeros.size())
    out.append_rows(*values.column, std::span{zeros}.first(std::min(zeros.size(), count - done)));
}

Evaluator::Evaluator(Expr expression, OperatorContext* context)
    : expression_{std::move(expression)},
      context_{context},
      kernel_{expression_->kernel},
      argument_values_(expression_->arguments.size()),
      result_{expression_->type},
      branch_results_{expression_->kind == Expression::Kind::choice || expression_->kind == Expression::Kind::coalesce
                          ? expression_->type
                          : DataType::null()} {
  arguments_.reserve(expression_->arguments.size());
  for (const Expr& argument : expression_->arguments) arguments_.emplace_back(argument, context);
  if (is_constant(expression_)) append_value(result_, expression_->value);
}

/// Null unless it is one of the input's columns or of their fields. The fields of a NULL row are NULL too.
const Column* Evaluator::find_in(Input input) const {
  if (is_column(expression_)) return &input[expression_->index];
  if (expression_->kind != Expression::Kind::field && expression_->kind != Expression::Kind::relabel) return nullptr;
  const Column* const whole = arguments_[0].find_in(input);
  return whole != nullptr && expression_->kind == Expression::Kind::field ? &whole->children()[expression_->index]
                                                                          : whole;
}

Values Evaluator::evaluate(Input input, Rows rows) {
  if (is_constant(expression_)) return {.column = &result_, .mask = 0};
  if (const Column* found = find_in(input); found != nullptr && rows.listed == nullptr) return {found, rows.first};
  result_.truncate(0);
  append_to(result_, input, rows);
  return {&result_};
}

void Evaluator::append_to(Column& out, Input input, Rows rows) {
  if (rows.count == 0) return;
  const Column* const found = find_in(input);
  if (found == nullptr) compute(out, input, rows);
  else if (rows.listed == nullptr) out.append_range(*found, rows.first, rows.first + rows.count);
  else out.append_rows(*found, {rows.listed, rows.count});
}

void Evaluator::compute(Column& out, Input input, Rows rows) {
  switch (expression_->kind) {
    case Expression::Kind::constant: return append_values(out, evaluate(input, rows), rows.count);
    case Expression::Kind::relabel: return arguments_[0].append_to(out, input, rows);
    case Expression::Kind::all:
    case Expression::Kind::any: return combine_conditions(out, input, rows);
    case Expression::Kind::choice:
    case Expression::Kind::coalesce: return choose(out, input, rows);
    case Expression::Kind::field: {
      Values whole = arguments_[0].evaluate(input, rows);
      whole.column = &whole.column->children()[expression_->index];
      return append_values(out, whole, rows.count);
    }
    default: return call_kernel(out, input, rows);
  }
}

void Evaluator::call_kernel(Column& out, Input input, Rows rows) {
  for (std::size_t i = 0; i < arguments_.size(); ++i) argument_values_[i] = arguments_[i].evaluate(input, rows);
  const auto note = [this](std::string_view what) { note_loss(what); };
  KernelCall call{argument_values_, rows.count, out, context_, note};
  try {
    kernel_(call);
  } catch (const ValueError& error) {
    throw FunctionError{expression_->place.point_out(error.cause + '.')};
  }
}

void Evaluator::note_loss(std::string_view what) {
  if (losses_ == nullptr) {
    warn_once(expression_->place.point_out(std::string{what} + ", as in Flink. A wider type would keep the value."));
    if (context_ == nullptr) return;
    losses_ = &InstanceContext{*context_}.counter("values_lost");
  }
  ++*losses_;
}

void Evaluator::select(Input input, Rows rows, RowList& passed) {
  if (expression_->kind == Expression::Kind::all) {
    for (Evaluator& condition : arguments_) {
      condition.select(input, rows, scratch_rows_);
      passed.swap(scratch_rows_);
      rows = Rows::of(passed);
      if (passed.empty()) break;
    }
    return;
  }
  const Verdicts verdicts{evaluate(input, rows)};
  passed.resize(rows.count);
  std::size_t count = 0;
  for (std::size_t i = 0; i < rows.count; ++i) {
    passed[count] = rows[i];
    count += verdicts.is_true(i);
  }
  passed.resize(count);
}

void Evaluator::reset_open_rows(Rows rows) {
  open_rows_.resize(rows.count);
  for (std::size_t i = 0; i < rows.count; ++i) open_rows_[i] = rows[i];
  open_places_.resize(rows.count);
  std::iota(open_places_.begin(), open_places_.end(), 0);
}

/// `outcomes_` says which sorts of verdict each row has had.
void Evaluator::combine_conditions(Column& out, Input input, Rows rows) {
  constexpr std::uint32_t decided = 1;
  constexpr std::uint32_t unknown = 2;
  const bool deciding = expression_->kind == Expression::Kind::any;
  outcomes_.assign(rows.count, 0);
  std::uint32_t* const outcomes = outcomes_.data();
  const auto outcome_of = [deciding](const Verdicts& verdicts, std::size_t i) {
    return verdicts.is_known(i) == 0 ? unknown : verdicts.is_true(i) ^ (deciding ? 0 : 1);
  };
  for (Evaluator& condition : arguments_) {
    if (&condition == arguments_.data() || is_cheap_test(condition.expression_)) {
      const Verdicts verdicts{condition.evaluate(input, rows)};
      for (std::size_t i = 0; i < rows.count; ++i) outcomes[i] |= outcome_of(verdicts, i);
      continue;
    }
    open_rows_.resize(rows.count);
    open_places_.resize(rows.count);
    std::size_t open = 0;
    for (std::uint32_t i = 0; i < rows.count; ++i) {
      open_rows_[open] = rows[i];
      open_places_[open] = i;
      open += ~outcomes[i] & decided;
    }
    if (open == 0) break;
    open_rows_.resize(open);
    const Verdicts verdicts{condition.evaluate(input, open == rows.count ? rows : Rows::of(open_rows_))};
    for (std::size_t i = 0; i < open; ++i) outcomes[open_places_[i]] |= outcome_of(verdicts, i);
  }
  const auto truth_of = [=](std::size_t i) { return ((outcomes[i] & decided) != 0) == deciding; };
  if (std::ranges::find(outcomes_, unknown) == outcomes_.end()) return out.append_booleans(rows.count, truth_of);
  for (std::size_t i = 0; i < rows.count; ++i) {
    if (outcomes[i] == unknown) out.append_null();
    else out.append_boolean(truth_of(i));
  }
}

/// Moves the open rows for which `closes(index, outcome)` is 1 to `scratch_rows_`.
template <class Closes>
void Evaluator::close_rows(Closes closes) {
  const auto count = static_cast<std::uint32_t>(open_rows_.size());
  scratch_rows_.resize(count);
  std::uint32_t closed = 0;
  for (std::uint32_t i = 0; i < count; ++i) {
    const std::uint32_t row = open_rows_[i];
    const std::uint32_t place = open_places_[i];
    scratch_rows_[closed] = open_rows_[i - closed] = row;
    open_places_[i - closed] = place;
    closed += closes(i, outcomes_[place]);
  }
  scratch_rows_.resize(closed);
  open_rows_.resize(count - closed);
}

/// `outcomes_` gets each row's place among the branches' results.
void Evaluator::choose(Column& out, Input input, Rows rows) {
  const bool by_conditions = expression_->kind == Expression::Kind::choice;
  reset_open_rows(rows);
  outcomes_.resize(rows.count);
  branch_results_.truncate(0);
  for (std::size_t branch = 0; !open_rows_.empty(); branch += by_conditions ? 2 : 1) {
    const Rows open = open_rows_.size() == rows.count ? rows : Rows::of(open_rows_);
    const bool last = branch + 1 == arguments_.size();
    const bool has_condition = by_conditions && !last;
    const auto first = static_cast<std::uint32_t>(branch_results_.size());
    if (has_condition) {
      const Verdicts verdicts{arguments_[branch].evaluate(input, open)};
      std::uint32_t taken = 0;
      close_rows([&](std::uint32_t i, std::uint32_t& place) {
        place = first + taken;
        taken += verdicts.is_true(i);
        return verdicts.is_true(i);
      });
      arguments_[branch + 1].append_to(branch_results_, input, Rows::of(scratch_rows_));
      continue;
    }
    arguments_[branch].append_to(branch_results_, input, open);
    if (last) {
      for (std::uint32_t i = 0; i < open.count; ++i) outcomes_[open_places_[i]] = first + i;
      break;
    }
    close_rows([&](std::uint32_t i, std::uint32_t& place) -> std::uint32_t {
      place = first + i;
      return branch_results_.is_null(place) ? 0 : 1;
    });
  }
  out.append_rows(branch_results_, outcomes_);
}

}  // namespace weir::detail::query
