#include <cmath>

#include "function.hpp"
#include "query/src/types/decimals.hpp"

namespace weir::detail::query {
namespace {

template <class T, char Sign>
T operate(T a, T b, bool& wrapped) {
  if constexpr (std::floating_point<T>) {
    return Sign == '+' ? a + b : Sign == '-' ? a - b : Sign == '*' ? a * b : Sign == '/' ? a / b : std::fmod(a, b);
  } else {
    T result = 0;
    if (Sign == '+') wrapped = __builtin_add_overflow(a, b, &result);
    else if (Sign == '-') wrapped = __builtin_sub_overflow(a, b, &result);
    else if (Sign == '*') wrapped = __builtin_mul_overflow(a, b, &result);
    else if (b == 0) throw ValueError{"division by zero. NULLIF(divisor, 0) would give NULL for it"};
    // The lowest number divided by -1 would trap.
    else if (b == -1) wrapped = Sign == '/' && __builtin_sub_overflow(T{0}, a, &result);
    else result = static_cast<T>(Sign == '/' ? a / b : a % b);
    return result;
  }
}

template <class T, char Sign>
void arithmetic_loop(KernelCall& call) {
  const TypedValues<T> left{call.arguments[0]};
  const TypedValues<T> right{call.arguments[1]};
  for_rows_without_nulls(call, [&](std::size_t row) {
    bool wrapped = false;
    const T result = operate<T, Sign>(left[row], right[row], wrapped);
    if (wrapped) [[unlikely]]
      call.note_loss("an integer wrapped around");
    return result;
  });
}

template <char Sign>
Kernel arithmetic_kernel(const DataType& type) {
  switch (type.id()) {
    case TypeId::tinyint: return arithmetic_loop<std::int8_t, Sign>;
    case TypeId::smallint: return arithmetic_loop<std::int16_t, Sign>;
    case TypeId::integer: return arithmetic_loop<std::int32_t, Sign>;
    case TypeId::bigint: return arithmetic_loop<std::int64_t, Sign>;
    case TypeId::float32: return arithmetic_loop<float, Sign>;
    default: return arithmetic_loop<double, Sign>;
  }
}

/// Empty unless the result's type holds all its digits, so that nothing is rounded and nothing overflows.
Kernel exact_decimal_kernel(char sign, const DataType& a, const DataType& b, const DataType& result) {
  const auto whole_digits = [](const DataType& type) { return type.precision() - type.scale(); };
  if (sign == '*' && result.scale() == a.scale() + b.scale() && result.precision() >= a.precision() + b.precision())
    return typed_kernel([](Int128 x, Int128 y) { return x * y; });
  const bool holds_sum = result.scale() >= std::max(a.scale(), b.scale()) &&
                         whole_digits(result) > std::max(whole_digits(a), whole_digits(b));
  if ((sign != '+' && sign != '-') || !holds_sum) return {};
  return typed_kernel([left = power_of_ten(result.scale() - a.scale()),
                       right = power_of_ten(result.scale() - b.scale()) * (sign == '+' ? 1 : -1)](Int128 x, Int128 y) {
    return x * left + y * right;
  });
}

Expr on_decimals(Call& call, char sign, const DataType& result) {
  for (const std::size_t side : {0, 1}) call.convert(side, as_decimal(call.type(side)));
  if (Kernel exact = exact_decimal_kernel(sign, call.type(0), call.type(1), result))
    return call.with_kernel(result, std::move(exact));
  return call.with_kernel(
      result, [sign, result, left = call.type(0).scale(), right = call.type(1).scale()](KernelCall& rows) {
        for_rows_without_nulls(rows, [&](std::size_t row) {
          const auto value = decimal_arithmetic(sign, {read_as<Int128>(rows.arguments[0], row), left},
                                                {read_as<Int128>(rows.arguments[1], row), right}, result);
          if (!value) rows.note_loss("a decimal overflowed to NULL");
          return value;
        });
      });
}

Expr with_sign(Call& call, char sign) {
  const DataType type = call.type(0);
  call.require(is_numeric(type) || is_interval(type));
  if (sign == '+') return call.arguments[0];
  if (is_decimal(type)) return call.with_kernel(type, typed_kernel([](Int128 value) { return -value; }));
  return call.of("*", {call.arguments[0], constant(-1, DataType::tinyint())});
}

template <char Sign>
Expr arithmetic(Call& call) {
  if (call.size() == 1) return with_sign(call, Sign);
  for (const std::size_t side : {0, 1}) {
    if (call.type(side).id() == TypeId::null) call.convert(side, call.type(1 - side));
  }
  if (!is_numeric(call.type(0)) || !is_numeric(call.type(1))) return time_arithmetic(call, Sign);
  const DataType result = arithmetic_type(Sign, call.type(0), call.type(1));
  // As in Flink, what the other operand needs is then not computed, and so drops no late rows.
  if (std::ranges::any_of(call.arguments, [](const Expr& each) { return is_constant(each) && each->value.is_null(); }))
    return constant({}, result);
  const bool decimals = !is_floating(result) && (is_decimal(call.type(0)) || is_decimal(call.type(1)));
  const Expr computed = decimals ? on_decimals(call, Sign, as_decimal(result)) : [&] {
    const DataType common = call.unify();
    return call.with_kernel(common, arithmetic_kernel<Sign>(common));
  }();
  return cast(computed, result, call.zone, call.place);
}

}  // namespace

void add_arithmetic(FunctionTable& table) {
  table.add("+", "a[, b]", "", arithmetic<'+'>);
  table.add("-", "a[, b]", "", arithmetic<'-'>);
  table.add("*", "a, b", "", arithmetic<'*'>);
  table.add("/", "a, b", "", arithmetic<'/'>);
  table.add("%", "a, b", "", arithmetic<'%'>);
  table.add("MOD", "a, b", "The remainder, with the sign of `a`", arithmetic<'%'>);
  table.add("$MEAN", "sum, count", "", [](Call& call) {
    if (!is_decimal(call.type(0))) return call.of("/", call.arguments);
    return on_decimals(call, '/', DataType::decimal(DataType::most_decimal_digits, std::max(call.type(0).scale(), 6)));
  });
}

}  // namespace weir::detail::query
