#include <cmath>
#include <numbers>
#include <random>

#include "function.hpp"
#include "query/src/types/conversions.hpp"
#include "query/src/types/decimals.hpp"

namespace weir::detail::query {
namespace {

/// As Java does it, by the double's shortest spelling: 2.675 rounds to 2.68.
double round_real(double real, std::int64_t places, Rounding rounding) {
  constexpr int digits_of_a_double = 18;
  if (!std::isfinite(real) || real == 0) return real;
  const int scale = digits_of_a_double - static_cast<int>(std::floor(std::log10(std::abs(real))));
  if (scale < 0 || places >= scale) return real;
  const DataType exact =
      DataType::decimal(DataType::most_decimal_digits, std::min(scale, DataType::most_decimal_digits));
  const auto rounded = round_decimal({*double_to_decimal(real, exact), exact.scale()}, places, rounding, exact);
  return decimal_to_double({rounded.value_or(0), exact.scale()});
}

Expr round_to(Call& call, Rounding rounding, const DataType& result) {
  call.coerce(1, DataType::bigint());
  return call.by_values(result, [rounding, result, type = call.type(0)](const Value::List& values) -> Value {
    const std::int64_t places = values[1].integer();
    if (is_floating(type)) return round_real(values[0].real(), places, rounding);
    if (is_decimal(type)) return round_decimal({values[0].decimal(), type.scale()}, places, rounding, result);
    const auto rounded =
        round_decimal({values[0].integer(), 0}, places, rounding, DataType::decimal(DataType::most_decimal_digits, 0));
    return wrap_integer(static_cast<std::int64_t>(rounded.value_or(0)), type);
  });
}

template <Rounding How>
Expr round_to_places(Call& call) {
  const DataType type = call.type(0);
  call.default_to(1, 0, DataType::integer());
  call.require(is_numeric(type) && is_integer(call.type(1)));
  const Value& places = call.arguments[1]->value;
  if (!is_decimal(type) || places.is_null() || places.integer() >= type.scale()) return round_to(call, How, type);
  const auto scale = static_cast<int>(std::max<std::int64_t>(places.integer(), 0));
  const int precision = std::min(type.precision() - type.scale() + scale + 1, DataType::most_decimal_digits);
  return round_to(call, How, DataType::decimal(precision, scale));
}

template <Rounding How>
Expr round_to_whole(Call& call) {
  const DataType type = call.type(0);
  call.require(is_numeric(type));
  if (is_integer(type)) return call.arguments[0];
  if (is_floating(type))
    return cast(call.typed([](double x) { return How == Rounding::down ? std::floor(x) : std::ceil(x); }), type,
                call.zone);
  call.default_to(1, 0, DataType::integer());
  return round_to(call, How, DataType::decimal(type.precision(), 0));
}

/// For a function whose result has the type of its number.
template <class Compute>
ScalarFunction::Bind keeping_type(Compute compute) {
  return [compute](Call& call) {
    const DataType type = call.type(0);
    call.require(is_numeric(type));
    return call.by_values(type, [compute, type](const Value::List& values) -> Value {
      if (is_floating(type)) return compute(values[0].real(), 1.0);
      if (is_decimal(type))
        return fit_decimal({compute(values[0].decimal(), power_of_ten(type.scale())), type.scale()}, type);
      return wrap_integer(static_cast<std::int64_t>(compute(Int128{values[0].integer()}, Int128{1})), type);
    });
  };
}

/// The seed is the first argument, if there are more than `others`. Each instance draws its own otherwise.
template <class Draw>
Expr random_number(Call& call, std::size_t others, DataType type, Draw draw) {
  for (std::size_t i = 0; i < call.size(); ++i) call.coerce(i, DataType::bigint());
  const auto kernel = [seeded = call.size() > others, draw,
                       bits = std::optional<std::mt19937_64>{}](KernelCall& rows) mutable {
    for_rows_without_nulls(rows, [&](std::size_t row) {
      if (!bits || (seeded && rows.arguments[0].mask != 0))
        bits.emplace(seeded ? read_as<std::int64_t>(rows.arguments[0], row) : std::random_device{}());
      return draw(*bits, rows.arguments, row);
    });
  };
  return call.with_kernel(std::move(type), kernel, Expression::Variation::each_call);
}

void add_real_functions(FunctionTable& table) {
  struct OfOneReal {
    const char* name;
    const char* help;
    double (*compute)(double);
  };
  const OfOneReal all[]{
      {"SQRT", "The square root", std::sqrt},
      {"EXP", "e to that power", std::exp},
      {"LN", "The natural logarithm", std::log},
      {"LOG10", "The logarithm to base 10", std::log10},
      {"LOG2", "The logarithm to base 2", std::log2},
      {"SIN", "The sine", std::sin},
      {"COS", "The cosine", std::cos},
      {"TAN", "The tangent", std::tan},
      {"COT", "The cotangent", [](double x) { return 1 / std::tan(x); }},
      {"ASIN", "The arc sine", std::asin},
      {"ACOS", "The arc cosine", std::acos},
      {"ATAN", "The arc tangent", std::atan},
      {"SINH", "The hyperbolic sine", std::sinh},
      {"COSH", "The hyperbolic cosine", std::cosh},
      {"TANH", "The hyperbolic tangent", std::tanh},
      {"DEGREES", "Radians as degrees", [](double x) { return x * (180 / std::numbers::pi); }},
      {"RADIANS", "Degrees as radians", [](double x) { return x * (std::numbers::pi / 180); }},
  };
  for (const OfOneReal& each : all)
    table.add_typed(each.name, "number", each.help, [compute = each.compute](double x) { return compute(x); });
  table.add_typed("POWER", "base, exponent", "The base to that power",
                  [](double x, double y) { return std::pow(x, y); });
  table.add_typed("ATAN2", "y, x", "The angle of a point", [](double y, double x) { return std::atan2(y, x); });
  table.add_typed("PI", "", "3.14159...", [] { return std::numbers::pi; });
  table.add_typed("E", "", "2.71828...", [] { return std::numbers::e; });
  table.add("LOG", "[base, ]number", "The logarithm, to base e unless one is given", [](Call& call) {
    if (call.size() == 1) return call.of("LN", call.arguments);
    return call.typed([](double base, double x) { return std::log(x) / std::log(base); });
  });
}

}  // namespace

void add_math(FunctionTable& table) {
  add_real_functions(table);
  table.add("ABS", "number", "Without its sign", keeping_type([](auto x, auto) { return x <= 0 ? 0 - x : x; }));
  table.add("SIGN", "number", "-1, 0 or 1", keeping_type([](auto x, auto one) {
              return x > 0 ? one : x < 0 ? -one : x;
            }));
  table.add("FLOOR", "number", "Rounds down. `FLOOR(time TO unit)` does so for a time.",
            round_to_whole<Rounding::down>);
  table.add("CEIL CEILING", "number", "Rounds up. `CEIL(time TO unit)` does so for a time.",
            round_to_whole<Rounding::up>);
  table.add("ROUND", "number[, places]", "Rounds halves away from zero", round_to_places<Rounding::half_up>);
  table.add("TRUNCATE", "number[, places]", "Drops the further digits", round_to_places<Rounding::toward_zero>);

  using Arguments = std::span<const Values>;
  table.add("RAND", "[seed]", "A random DOUBLE from 0 up to 1", [](Call& call) {
    return random_number(call, 0, DataType::float64(),
                         [](auto& bits, Arguments, std::size_t) { return std::uniform_real_distribution{}(bits); });
  });
  table.add("RAND_INTEGER", "[seed, ]bound", "A random INT from 0 up to but without the bound", [](Call& call) {
    call.require(call.size() > 0);
    return random_number(call, 1, DataType::integer(), [](auto& bits, Arguments arguments, std::size_t row) {
      const auto bound = read_as<std::int64_t>(arguments.back(), row);
      if (bound <= 0 || bound > INT32_MAX) throw ValueError{"the bound of RAND_INTEGER must be a positive INT"};
      return std::uniform_int_distribution{0, static_cast<int>(bound - 1)}(bits);
    });
  });
}

}  // namespace weir::detail::query
