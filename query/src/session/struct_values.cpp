#include "struct_values.hpp"

#include <fmt/format.h>

#include "query/src/types/decimals.hpp"
#include "weir/detail/json.hpp"

namespace weir::detail::query {
namespace {

const void* field_in(const void* record, const FieldInfo& field) {
  return static_cast<const char*>(record) + field.offset;
}

void store_integer(const Value& value, const TypeInfo& type, void* target) {
  Int128 number = 0;
  if (!type.enumerators.empty()) {
    const auto named = std::ranges::find(type.enumerators, value.text(), [](const auto& each) { return each.first; });
    if (named == type.enumerators.end()) throw ValueError{"is no value of its enum: " + quote(value.text())};
    number = named->second;
  } else {
    number = type.kind == Kind::unsigned_integer && type.width == 8 ? value.decimal() : value.integer();
    if (type.kind == Kind::unsigned_integer && number >> 8 * type.width != 0)
      throw ValueError{"is out of range for its unsigned field"};
  }
  std::memcpy(target, &number, type.width);
}

/// Calls `use` with a value of the C++ type and one of its column's type, if it is a plain number or a time.
template <class Use>
bool with_plain_types(const TypeInfo& type, Use use) {
  const auto as = [&](auto field, auto stored) {
    use(field, stored);
    return true;
  };
  if (type.kind == Kind::floating) return type.width == sizeof(double) && as(double{}, double{});
  if (type.kind == Kind::time || type.kind == Kind::duration) return as(std::int64_t{}, std::int64_t{});
  if (!type.enumerators.empty()) return false;
  if (type.kind == Kind::signed_integer && type.width == 8) return as(std::int64_t{}, std::int64_t{});
  if (type.kind == Kind::signed_integer && type.width == 4) return as(std::int32_t{}, std::int32_t{});
  if (type.kind == Kind::unsigned_integer && type.width == 4) return as(std::uint32_t{}, std::int64_t{});
  return type.kind == Kind::unsigned_integer && type.width == 2 && as(std::uint16_t{}, std::int32_t{});
}

}  // namespace

void append_fields(Column& column, const TypeInfo& type, Strided fields) {
  const auto copy = [&]<class Field, class Stored>(Field field, Stored) {
    const char* next = fields.first;
    for (Stored& stored : column.extend<Stored>(fields.count)) {
      std::memcpy(&field, std::exchange(next, next + fields.stride), sizeof field);
      stored = field;
    }
  };
  if (with_plain_types(type, copy)) return;
  for (std::size_t i = 0; i < fields.count; ++i) append_field(column, type, fields[i]);
}

void fill_fields(const Column& column, std::size_t first_row, const TypeInfo& type, Strided fields) {
  const auto copy = [&]<class Stored>(auto, Stored) {
    for (std::size_t i = 0; i < fields.count; ++i)
      std::memcpy(fields[i], &column.values<Stored>()[first_row + i], sizeof(Stored));
  };
  const bool needs_checks = column.may_have_nulls() || type.kind == Kind::unsigned_integer;
  if (!needs_checks && with_plain_types(type, copy)) return;
  for (std::size_t i = 0; i < fields.count; ++i) from_sql_value(value_at(column, first_row + i), type, fields[i]);
}

Value to_sql_value(const TypeInfo& type, const void* value) {
  Value::List parts;
  switch (type.kind) {
    case Kind::boolean: return *static_cast<const bool*>(value);
    case Kind::floating:
      return type.width == sizeof(float) ? double{*static_cast<const float*>(value)}
                                         : *static_cast<const double*>(value);
    case Kind::number: return static_cast<const Number*>(value)->real;
    case Kind::text: return *static_cast<const std::string*>(value);
    case Kind::json: return static_cast<const Json*>(value)->text;
    case Kind::decimal: {
      const auto& decimal = *static_cast<const Decimal*>(value);
      const auto fitted = fit_decimal({decimal.unscaled(), decimal.scale()}, sql_type_of(type));
      if (!fitted || decimal.scale() > struct_decimal_scale)
        throw ValueError{"does not fit DECIMAL(38, 18): " + decimal.to_string()};
      return *fitted;
    }
    case Kind::optional:
    case Kind::list:
    case Kind::map:
      type.each(value, [&](const void* item) { parts.push_back(to_sql_value(*type.element, item)); });
      if (type.kind != Kind::optional) return parts;
      return parts.empty() ? Value{} : std::move(parts[0]);
    case Kind::record:
    case Kind::tuple:
      for (const FieldInfo& field : type.fields) parts.push_back(to_sql_value(*field.type, field_in(value, field)));
      return parts;
    default: break;
  }
  if (!type.enumerators.empty()) {
    std::string name;
    write_text(name, type, value);
    return name;
  }
  const std::int64_t number = load_integer(type, value);
  return type.kind == Kind::unsigned_integer && type.width == 8 ? Value{Int128{static_cast<std::uint64_t>(number)}}
                                                                : number;
}

void from_sql_value(const Value& value, const TypeInfo& type, void* target) {
  const auto add = [&](const Value& item) {
    type.add(target, [&](void* inner) { from_sql_value(item, *type.element, inner); });
  };
  if (value.is_null() && type.kind == Kind::optional) return;
  if (value.is_null()) throw ValueError{"is NULL, and its field is not a std::optional"};
  switch (type.kind) {
    case Kind::boolean: *static_cast<bool*>(target) = value.boolean(); break;
    case Kind::floating:
      if (type.width == sizeof(float)) *static_cast<float*>(target) = static_cast<float>(value.real());
      else *static_cast<double*>(target) = value.real();
      break;
    case Kind::number: *static_cast<Number*>(target) = Number::of(value.real()); break;
    case Kind::text: *static_cast<std::string*>(target) = value.text(); break;
    case Kind::json: static_cast<Json*>(target)->text = value.text(); break;
    case Kind::decimal:
      *static_cast<Decimal*>(target) = Decimal::from_unscaled(value.decimal(), struct_decimal_scale);
      break;
    case Kind::time: *static_cast<Timestamp*>(target) = timestamp(value.integer()); break;
    case Kind::duration: *static_cast<Duration*>(target) = Duration{value.integer()}; break;
    case Kind::optional: add(value); break;
    case Kind::list:
    case Kind::map: std::ranges::for_each(value.items(), add); break;
    case Kind::record:
    case Kind::tuple:
      for (std::size_t i = 0; i < type.fields.size(); ++i)
        from_sql_value(value.items()[i], *type.fields[i].type, static_cast<char*>(target) + type.fields[i].offset);
      break;
    default: store_integer(value, type, target);
  }
}

}  // namespace weir::detail::query
