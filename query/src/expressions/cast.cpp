#include "cast.hpp"

#include <fmt/format.h>

#include "kernels.hpp"
#include "query/src/types/conversions.hpp"
#include "query/src/types/decimals.hpp"
#include "query/src/types/type_rules.hpp"

namespace weir::detail::query {
namespace {

bool changes_nothing(const DataType& from, const DataType& to) {
  const bool widens_text =
      to.id() == TypeId::varchar ? from.holds_characters() : to.id() == TypeId::varbinary && is_binary(from);
  if (widens_text) return from.length() <= to.length();
  if (from.id() != to.id() || from.precision() > to.precision()) return false;
  return is_decimal(from) ? from.scale() == to.scale()
                          : is_moment(from) && from.ticks_per_second() == to.ticks_per_second();
}

/// The commonest casts are those that operators ask for. Empty for the rest.
Kernel widening_kernel(const DataType& from, const DataType& to) {
  const auto from_integer = [](auto convert) -> Kernel {
    return [convert](KernelCall& call) {
      const Values values = call.arguments[0];
      const auto convert_all = [&]<class T>(TypedValues<T> typed) {
        for_rows_without_nulls(call, [&](std::size_t row) { return convert(typed[row]); });
      };
      switch (values.column->type().width()) {
        case 1: return convert_all(TypedValues<std::int8_t>{values});
        case 2: return convert_all(TypedValues<std::int16_t>{values});
        case 4: return convert_all(TypedValues<std::int32_t>{values});
        default: return convert_all(TypedValues<std::int64_t>{values});
      }
    };
  };
  if (is_decimal(from) && to.id() == TypeId::float64)
    return typed_kernel([scale = from.scale()](Int128 value) { return decimal_to_double({value, scale}); });
  if (is_decimal(from) && is_decimal(to) && to.scale() >= from.scale() &&
      to.precision() - to.scale() >= from.precision() - from.scale())
    return typed_kernel([factor = power_of_ten(to.scale() - from.scale())](Int128 value) { return value * factor; });
  if (!is_integer(from)) return {};
  if (to.id() == TypeId::bigint) return from_integer([](std::int64_t value) { return value; });
  if (to.id() == TypeId::float64) return from_integer([](std::int64_t value) { return static_cast<double>(value); });
  if (is_decimal(to) && to.precision() - to.scale() >= as_decimal(from).precision())
    return from_integer([factor = power_of_ten(to.scale())](std::int64_t value) { return value * factor; });
  return {};
}

Kernel converting_kernel(Conversion convert, bool narrows_integer, OnBadValue on_bad_value) {
  return [convert = std::move(convert), narrows_integer, on_bad_value](KernelCall& call) {
    for_rows_without_nulls(call, [&](std::size_t row) -> Value {
      try {
        const Value value = call.arguments[0][row];
        Value converted = convert(value);
        if (converted.is_null() && on_bad_value == OnBadValue::fail) call.note_loss("a decimal overflowed to NULL");
        if (narrows_integer && converted != value) call.note_loss("an integer wrapped around");
        return converted;
      } catch (const ValueError& error) {
        if (on_bad_value == OnBadValue::fail) throw ValueError{error.cause + ". TRY_CAST would give NULL for it"};
        return {};
      }
    });
  };
}

}  // namespace

Expr cast(const Expr& value, const DataType& to, const Zone& zone, const Place& place, OnBadValue on_bad_value) {
  const DataType& from = value->type;
  if (from == to) return value;
  if (from.id() == TypeId::null) return constant({}, to);
  Expression made{.kind = Expression::Kind::call,
                  .type = to,
                  .arguments = {value},
                  .name = on_bad_value == OnBadValue::fail ? "CAST" : "TRY_CAST",
                  .place = place};
  if (changes_nothing(from, to)) {
    made.kind = Expression::Kind::relabel;
    return make_expression(std::move(made));
  }
  Conversion convert = find_conversion(from, to, zone);
  if (!convert) {
    const auto* advice =
        is_numeric(from) && to.is_timestamp() ? " Use TO_TIMESTAMP_LTZ(number, 3) for milliseconds." : "";
    throw Mistake{place, fmt::format("{} cannot be cast to {}.{}", from.text(), to.text(), advice)};
  }
  made.kernel = widening_kernel(from, to);
  if (!made.kernel)
    made.kernel = converting_kernel(std::move(convert), is_integer(from) && is_integer(to), on_bad_value);
  return make_expression(std::move(made));
}

}  // namespace weir::detail::query
