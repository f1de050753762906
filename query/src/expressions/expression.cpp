#include "expression.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "evaluator.hpp"
#include "query/src/types/conversions.hpp"
#include "query/src/types/type_rules.hpp"

namespace weir::detail::query {
namespace {

using ExprKind = Expression::Kind;

Expr logical(ExprKind kind, const Exprs& conditions) {
  const bool neutral = kind == ExprKind::all;
  Expression made{.kind = kind, .type = DataType::boolean(), .name = neutral ? "AND" : "OR"};
  for (const Expr& condition : conditions) {
    if (condition->kind == kind)
      made.arguments.insert(made.arguments.end(), condition->arguments.begin(), condition->arguments.end());
    else if (!is_constant(condition) || condition->value != neutral) made.arguments.push_back(condition);
  }
  if (made.arguments.empty()) return truth(neutral);
  return made.arguments.size() == 1 ? made.arguments[0] : make_expression(std::move(made));
}

std::string constant_text(const Expression& constant) {
  std::string text = text_of(constant.value, constant.type);
  if (constant.value.is_null() || is_numeric(constant.type) || constant.type.id() == TypeId::boolean) return text;
  return constant.type.id() == TypeId::interval_day_time ? format_duration(Duration{constant.value.integer()})
                                                         : '\'' + text + '\'';
}

}  // namespace

Expr make_expression(Expression expression) {
  expression.size = 1;
  for (const Expr& argument : expression.arguments) {
    expression.size += argument->size;
    expression.variation = std::max(expression.variation, argument->variation);
  }
  if (expression.size > largest_expression)
    throw Mistake{expression.place,
                  fmt::format("this expression has more than {} parts, which is the limit.", largest_expression)};
  Expr made = std::make_shared<const Expression>(std::move(expression));
  const bool computes = made->kind > ExprKind::constant && made->kind < ExprKind::outer;
  if (!computes || made->variation != Expression::Variation::none || !std::ranges::all_of(made->arguments, is_constant))
    return made;
  try {
    Evaluator evaluator{made, nullptr};
    return constant(evaluator.evaluate({}, {.count = 1})[0], made->type);
  } catch (const Error&) {
    // It fails only if a row reaches it.
    return made;
  }
}

Expr column_at(std::size_t index, DataType type, Place place) {
  return make_expression(
      {.kind = ExprKind::column, .type = std::move(type), .index = index, .place = std::move(place)});
}

Expr constant(Value value, DataType type) {
  return make_expression({.type = std::move(type), .value = std::move(value)});
}

Expr field_of(const Expr& row, std::size_t index) {
  const Field& field = row->type.fields()[index];
  return make_expression(
      {.kind = ExprKind::field, .type = field.type, .arguments = {row}, .index = index, .name = field.name});
}

Expr all_of(const Exprs& conditions) { return logical(ExprKind::all, conditions); }
Expr any_of(const Exprs& conditions) { return logical(ExprKind::any, conditions); }

bool is_constant(const Expr& expression) { return expression->kind == ExprKind::constant; }

bool same(const Expr& a, const Expr& b) {
  return a == b || (a->kind == b->kind && a->index == b->index && a->name == b->name && a->type == b->type &&
                    a->value == b->value && std::ranges::equal(a->arguments, b->arguments, same));
}

bool contains(const Expr& expression, Expression::Kind kind) {
  const auto in_argument = [kind](const Expr& argument) { return contains(argument, kind); };
  return expression->kind == kind || std::ranges::any_of(expression->arguments, in_argument);
}

Exprs conjuncts_of(const Expr& condition) {
  if (condition->kind == ExprKind::all) return condition->arguments;
  return is_constant(condition) && condition->value == true ? Exprs{} : Exprs{condition};
}

Expr rewrite(const Expr& expression, FunctionRef<Expr(const Expr&)> replacement) {
  if (Expr replaced = replacement(expression)) return replaced;
  Exprs arguments;
  for (const Expr& argument : expression->arguments) arguments.push_back(rewrite(argument, replacement));
  if (arguments == expression->arguments) return expression;
  if (expression->kind == ExprKind::all || expression->kind == ExprKind::any)
    return logical(expression->kind, arguments);
  Expression changed = *expression;
  changed.arguments = std::move(arguments);
  return make_expression(std::move(changed));
}

Expr substitute(const Expr& expression, const Exprs& columns) {
  return rewrite(expression, [&](const Expr& part) { return is_column(part) ? columns[part->index] : nullptr; });
}

Expr renumber(const Expr& expression, FunctionRef<std::size_t(std::size_t)> new_index) {
  return rewrite(expression, [&](const Expr& part) {
    return is_column(part) ? column_at(new_index(part->index), part->type, part->place) : nullptr;
  });
}

void for_each_column(const Expr& expression, FunctionRef<void(std::size_t)> visit) {
  if (is_column(expression)) visit(expression->index);
  for (const Expr& argument : expression->arguments) for_each_column(argument, visit);
}

Expr given(const Expr& condition, const Expr& value) {
  const Exprs facts = conjuncts_of(condition);
  const auto known_value = [&](const Expr& part) -> Expr {
    for (const Expr& fact : facts) {
      // Equal floats may differ in the sign of a zero.
      if (is_call(fact, "=") && is_constant(fact->arguments[1]) && fact->arguments[1]->type == part->type &&
          is_column(part) && !is_floating(part->type) && !part->type.is_nested() && same(fact->arguments[0], part))
        return fact->arguments[1];
    }
    return nullptr;
  };
  return rewrite(value, [&](const Expr& part) -> Expr {
    for (std::size_t i = 0; part->kind == ExprKind::choice; i += 2) {
      if (i + 1 == part->arguments.size()) return given(condition, part->arguments[i]);
      const Expr test = rewrite(part->arguments[i], known_value);
      if (!is_constant(test)) break;
      if (test->value == true) return given(condition, part->arguments[i + 1]);
    }
    return nullptr;
  });
}

std::string expression_text(const Expr& expression, std::span<const std::string> column_names) {
  std::vector<std::string> parts;
  for (const Expr& argument : expression->arguments) parts.push_back(expression_text(argument, column_names));
  const std::string& name = expression->name;
  switch (expression->kind) {
    case ExprKind::column: return column_names[expression->index];
    case ExprKind::constant: return constant_text(*expression);
    case ExprKind::field: return parts[0] + '.' + name;
    case ExprKind::relabel: return parts[0];
    default: break;
  }
  if (name.ends_with("CAST")) return fmt::format("{}({} AS {})", name, parts[0], expression->type.text());
  const bool infix = name == "AND" || name == "OR" || name == "LIKE" || std::isalpha(name[0]) == 0;
  if (infix && parts.size() > 1) return fmt::format("({})", fmt::join(parts, ' ' + name + ' '));
  return fmt::format("{}({})", name, fmt::join(parts, ", "));
}

}  // namespace weir::detail::query
