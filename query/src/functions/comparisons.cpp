#include <unordered_set>

#include "function.hpp"
#include "query/src/types/decimals.hpp"

namespace weir::detail::query {
namespace {

/// Which outcomes make a comparison TRUE. With a NaN there is no order.
struct Outcomes {
  bool less;
  bool equal;
  bool greater;

  bool of(int order) const { return order < 0 ? less : order == 0 ? equal : greater; }
};

template <class T>
Kernel comparison_kernel(Outcomes wanted) {
  if (wanted.less == wanted.greater)
    return typed_kernel([equal = wanted.equal](T a, T b) { return (a == b) == equal; });
  if (wanted.less && wanted.equal) return typed_kernel([](T a, T b) { return a <= b; });
  if (wanted.less) return typed_kernel([](T a, T b) { return a < b; });
  if (wanted.equal) return typed_kernel([](T a, T b) { return a >= b; });
  return typed_kernel([](T a, T b) { return a > b; });
}

Expr compare_with(Call& call, Outcomes wanted) {
  const auto exact = [&](std::size_t side) { return is_decimal(as_decimal(call.type(side))); };
  if (exact(0) && exact(1) && !(is_integer(call.type(0)) && is_integer(call.type(1)))) {
    for (const std::size_t side : {0, 1}) call.convert(side, as_decimal(call.type(side)));
    const int scale = std::max(call.type(0).scale(), call.type(1).scale());
    const auto digits = [&](std::size_t side) { return call.type(side).precision() - call.type(side).scale() + scale; };
    if (std::max(digits(0), digits(1)) <= DataType::most_decimal_digits) {
      for (const std::size_t side : {0, 1}) {
        if (call.type(side).scale() < scale) call.convert(side, DataType::decimal(digits(side), scale));
      }
      return call.with_kernel(DataType::boolean(), comparison_kernel<Int128>(wanted));
    }
    const auto test = [wanted, left = call.type(0).scale(), right = call.type(1).scale()](Int128 a, Int128 b) {
      return wanted.of(compare_decimals({a, left}, {b, right}));
    };
    return call.with_kernel(DataType::boolean(), typed_kernel(test));
  }
  const DataType type = call.unify();
  Kernel kernel =
      value_kernel([wanted](const Value::List& both) -> Value { return wanted.of(compare(both[0], both[1])); });
  if (type.id() == TypeId::float64) kernel = comparison_kernel<double>(wanted);
  else if (type.id() == TypeId::float32) kernel = comparison_kernel<float>(wanted);
  else if (type.layout() == Layout::text) kernel = comparison_kernel<std::string_view>(wanted);
  else if (type.width() == 8) kernel = comparison_kernel<std::int64_t>(wanted);
  else if (type.width() == 4) kernel = comparison_kernel<std::int32_t>(wanted);
  return call.with_kernel(DataType::boolean(), std::move(kernel));
}

/// Two ROW constructors are compared field by field, so a NULL field makes the result unknown.
Expr equals(Call& call) {
  const Exprs& left = call.arguments[0]->arguments;
  const Exprs& right = call.arguments[1]->arguments;
  if (call.type(0).id() != TypeId::row || call.type(1).id() != TypeId::row || (left.empty() && right.empty()))
    return compare_with(call, {.equal = true});
  call.require(call.type(0).fields().size() == call.type(1).fields().size());
  const auto part = [&](std::size_t side, std::size_t index) {
    const Expr& row = call.arguments[side];
    return is_call(row, "ROW") ? row->arguments[index] : field_of(row, index);
  };
  Exprs each;
  for (std::size_t i = 0; i < call.type(0).fields().size(); ++i) each.push_back(call.of("=", {part(0, i), part(1, i)}));
  return all_of(each);
}

/// For a list without NULL. A short one is searched from end to end.
template <class T, class Kept = T>
Kernel listed_kernel(const Column& listed) {
  constexpr std::size_t short_list = 8;
  std::vector<Kept> choices;
  choices.reserve(listed.size());
  for (std::size_t i = 0; i < listed.size(); ++i) choices.emplace_back(read_as<T>({&listed}, i));
  std::ranges::sort(choices);
  return typed_kernel([choices](T value) {
    return choices.size() <= short_list ? std::find(choices.begin(), choices.end(), value) != choices.end()
                                        : std::binary_search(choices.begin(), choices.end(), value);
  });
}

Expr in_list(Call& call) {
  const auto choices = std::span{call.arguments}.subspan(1);
  if (choices.size() == 1 || !std::ranges::all_of(choices, is_constant) || call.type(0).is_nested()) {
    Exprs each;
    for (const Expr& choice : choices) each.push_back(call.of("=", {call.arguments[0], choice}));
    return any_of(each);
  }
  Column listed{call.unify()};
  for (const Expr& choice : choices) {
    call.require(is_constant(choice));
    append_value(listed, choice->value);
  }
  if (const DataType& type = listed.type(); !listed.may_have_nulls() && !is_floating(type)) {
    if (type.layout() == Layout::text)
      return call.with_kernel(DataType::boolean(), listed_kernel<std::string_view, std::string>(listed));
    if (type.width() == 8) return call.with_kernel(DataType::boolean(), listed_kernel<std::int64_t>(listed));
    if (type.width() == 4) return call.with_kernel(DataType::boolean(), listed_kernel<std::int32_t>(listed));
  }
  std::unordered_set<std::string> keys;
  for (std::size_t i = 0; i < listed.size(); ++i) {
    std::string key;
    append_sort_key(key, listed, i);
    keys.insert(std::move(key));
  }
  const Value otherwise = listed.may_have_nulls() ? Value{} : false;
  return call.with_kernel(DataType::boolean(), [keys, otherwise, key = std::string{}](KernelCall& rows) mutable {
    const Values values = rows.arguments[0];
    for (std::size_t row = 0; row < rows.rows; ++row) {
      append_sort_key(key.erase(), *values.column, values.at(row));
      append_value(rows.out, values.is_null(row) ? Value{} : keys.contains(key) ? true : otherwise);
    }
  });
}

/// For a test whose answer is never NULL.
template <class Test>
Expr test_each(const Call& call, Test test) {
  return call.with_kernel(DataType::boolean(), [test](KernelCall& rows) {
    rows.out.append_booleans(rows.rows, [&](std::size_t row) { return test(rows.arguments[0], row); });
  });
}

Exprs as_conditions(Call& call) {
  for (std::size_t i = 0; i < call.size(); ++i) call.coerce(i, DataType::boolean());
  return call.arguments;
}

Expr within(const Call& call, std::size_t low, std::size_t high) {
  const Expr& value = call.arguments[0];
  return all_of({call.of(">=", {value, call.arguments[low]}), call.of("<=", {value, call.arguments[high]})});
}

}  // namespace

void add_comparisons(FunctionTable& table) {
  const std::pair<const char*, Outcomes> signs[]{{"<>", {true, false, true}},
                                                 {"<", {true, false, false}},
                                                 {"<=", {true, true, false}},
                                                 {">", {false, false, true}},
                                                 {">=", {false, true, true}}};
  for (const auto& [sign, outcomes] : signs)
    table.add(sign, "a, b", "", [wanted = outcomes](Call& call) { return compare_with(call, wanted); });
  table.add("=", "a, b", "", equals);
  table.add("IN", "value, choice...", "", in_list);
  table.add("BETWEEN", "value, low, high", "", [](Call& call) { return within(call, 1, 2); });
  table.add("BETWEEN SYMMETRIC", "value, a, b", "", [](Call& call) {
    return any_of({within(call, 1, 2), within(call, 2, 1)});
  });

  table.add("AND", "condition...", "", [](Call& call) { return all_of(as_conditions(call)); });
  table.add("OR", "condition...", "", [](Call& call) { return any_of(as_conditions(call)); });
  table.add_typed("NOT", "condition", "", [](bool holds) { return !holds; });
  table.add("IS NULL", "value", "", [](Call& call) {
    return test_each(call, [](const Values& values, std::size_t row) { return values.is_null(row); });
  });
  table.add("IS TRUE", "condition", "", [](Call& call) {
    as_conditions(call);
    return test_each(call, [](const Values& values, std::size_t row) { return values.is_true(row); });
  });
  table.add("IS FALSE", "condition", "",
            [](Call& call) { return call.of("IS TRUE", {call.of("NOT", call.arguments)}); });
  table.add("IS NOT DISTINCT FROM", "a, b", "", [](Call& call) {
    call.unify();
    return call.by_values(
        DataType::boolean(), [](const Value::List& both) -> Value { return both[0] == both[1]; }, OnNull::call);
  });
}

}  // namespace weir::detail::query
