#include "type_rules.hpp"

#include <algorithm>

namespace weir::detail::query {
namespace {

constexpr int most_digits = DataType::most_decimal_digits;

int whole_digits(const DataType& decimal) { return decimal.precision() - decimal.scale(); }

/// Past 38 digits the scale gives way, down to 6.
DataType fitted_decimal(int precision, int scale) {
  if (precision <= most_digits) return DataType::decimal(precision, scale);
  return DataType::decimal(most_digits, std::max(most_digits - (precision - scale), std::min(scale, 6)));
}

DataType common_number(const DataType& a, const DataType& b) {
  if (!is_decimal(a) && !is_decimal(b)) return a.id() > b.id() ? a : b;
  if (is_floating(a) || is_floating(b)) return DataType::float64();
  const int whole = std::max(whole_digits(as_decimal(a)), whole_digits(as_decimal(b)));
  const int scale = std::min(std::max(a.scale(), b.scale()), most_digits - whole);
  return DataType::decimal(whole + scale, scale);
}

}  // namespace

DataType as_decimal(const DataType& type) {
  switch (type.id()) {
    case TypeId::tinyint: return DataType::decimal(3, 0);
    case TypeId::smallint: return DataType::decimal(5, 0);
    case TypeId::integer: return DataType::decimal(10, 0);
    case TypeId::bigint: return DataType::decimal(19, 0);
    default: return type;
  }
}

std::optional<DataType> common_type(const DataType& a, const DataType& b) {
  if (a == b || b.id() == TypeId::null) return a;
  if (a.id() == TypeId::null) return b;
  if (is_numeric(a) && is_numeric(b)) return common_number(a, b);
  if (a.holds_characters() && b.holds_characters()) return DataType::varchar(std::max(a.length(), b.length()));
  if (is_binary(a) && is_binary(b)) return DataType::varbinary(std::max(a.length(), b.length()));
  const int precision = std::max(a.precision(), b.precision());
  if (a.id() == TypeId::time || b.id() == TypeId::time)
    return a.id() == b.id() ? std::optional{DataType::time(precision)} : std::nullopt;
  if (is_moment(a) && is_moment(b))
    return std::max(a.id(), b.id()) == TypeId::timestamp ? DataType::timestamp(precision)
                                                         : DataType::timestamp_ltz(precision);
  if (a.id() != b.id() || !a.is_nested() || a.fields().size() != b.fields().size()) return std::nullopt;
  std::vector<Field> parts;
  for (const Field& field : a.fields()) {
    const auto part = common_type(field.type, b.fields()[parts.size()].type);
    if (!part) return std::nullopt;
    parts.push_back({field.name, *part});
  }
  return with_parts(a, std::move(parts));
}

DataType arithmetic_type(char sign, const DataType& a, const DataType& b) {
  if (is_floating(a) || is_floating(b)) return common_number(a, b);
  if (sign == '%' && a.scale() == 0 && b.scale() == 0) return b;
  if (is_integer(a) && is_integer(b)) return common_number(a, b);
  const DataType x = as_decimal(a);
  const DataType y = as_decimal(b);
  const int scale = std::max(x.scale(), y.scale());
  if (sign == '*') return fitted_decimal(x.precision() + y.precision() + 1, x.scale() + y.scale());
  if (sign == '%') return fitted_decimal(std::min(whole_digits(x), whole_digits(y)) + scale, scale);
  if (sign != '/') return fitted_decimal(std::max(whole_digits(x), whole_digits(y)) + scale + 1, scale);
  const int quotient_scale = std::max(6, x.scale() + y.precision() + 1);
  return fitted_decimal(whole_digits(x) + y.scale() + quotient_scale, quotient_scale);
}

bool is_assignable(const DataType& from, const DataType& to) {
  if (from.id() == TypeId::null) return true;
  if (is_integer(to)) return is_integer(from) && from.id() <= to.id();
  if (is_numeric(to)) return is_numeric(from);
  if (from.is_nested() && from.id() == to.id())
    return std::ranges::equal(from.fields(), to.fields(), is_assignable, &Field::type, &Field::type);
  return common_type(from, to).has_value();
}

DataType all_nullable(const DataType& type) {
  if (!type.is_nested()) return type.or_null();
  std::vector<Field> parts;
  for (const Field& field : type.fields()) parts.push_back({field.name, all_nullable(field.type)});
  return with_parts(type, std::move(parts));
}

}  // namespace weir::detail::query
