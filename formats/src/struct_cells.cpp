#include "struct_cells.hpp"

#include <fmt/format.h>

#include "column_fitter.hpp"
#include "column_text.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

DataType integer_type(const TypeInfo& type) {
  if (!type.enumerators.empty()) return DataType::string();
  switch (type.kind == Kind::unsigned_integer ? 2 * type.width : type.width) {
    case 1: return DataType::tinyint();
    case 2: return DataType::smallint();
    case 4: return DataType::integer();
    case 8: return DataType::bigint();
    default: return DataType::decimal(20, 0);
  }
}

DataType nullable_type_of(const TypeInfo& type, TypeUse use) {
  switch (type.kind) {
    case Kind::boolean: return DataType::boolean();
    case Kind::signed_integer:
    case Kind::unsigned_integer: return integer_type(type);
    case Kind::floating: return type.width == sizeof(float) ? DataType::float32() : DataType::float64();
    case Kind::number: return DataType::float64();
    case Kind::decimal: return DataType::decimal(DataType::most_decimal_digits, struct_decimal_scale);
    case Kind::text:
    case Kind::json: return DataType::string();
    case Kind::time: return use == TypeUse::query ? DataType::timestamp(3) : DataType::timestamp_ltz(3);
    case Kind::duration: return DataType::interval_day_time();
    case Kind::optional: return nullable_type_of(*type.element, use);
    case Kind::list: return DataType::array(sql_type_of(*type.element, use));
    case Kind::map:
      return DataType::map(sql_type_of(*type.element->fields[0].type, use),
                           sql_type_of(*type.element->fields[1].type, use));
    case Kind::record:
    case Kind::tuple: break;
    default: throw UsageError{"a record has a field of a type that SQL lacks."};
  }
  std::vector<Field> fields;
  fields.reserve(type.fields.size());
  for (const FieldInfo& field : type.fields)
    fields.push_back({type.kind == Kind::tuple ? fmt::format("f{}", fields.size()) : std::string{field.name},
                      sql_type_of(*field.type, use)});
  return DataType::row(std::move(fields));
}

Int128 scaled_for_sql(const Decimal& number) {
  Int128 scaled = 0;
  const Int128 bound = power_of_ten(DataType::most_decimal_digits);
  if (number.scale() > struct_decimal_scale ||
      __builtin_mul_overflow(number.unscaled(), power_of_ten(struct_decimal_scale - number.scale()), &scaled) ||
      scaled >= bound || scaled <= -bound)
    throw ValueError{"does not fit DECIMAL(38, 18): " + number.to_string()};
  return scaled;
}

void append_integer_field(Column& column, const TypeInfo& type, const void* value) {
  if (!type.enumerators.empty()) {
    std::string name;
    write_text(name, type, value);
    return column.append_text(name);
  }
  const std::int64_t number = load_integer(type, value);
  if (column.type().id() == TypeId::decimal) column.append(Int128{static_cast<std::uint64_t>(number)});
  else column.append_integer(number);
}

void append_members(std::span<Column> columns, const TypeInfo& type, const void* value) {
  for (std::size_t i = 0; i < columns.size(); ++i)
    append_field(columns[i], *type.fields[i].type, static_cast<const char*>(value) + type.fields[i].offset);
}

double real_in(const Column& column, std::size_t row) {
  return column.type().id() == TypeId::float32 ? column.values<float>()[row] : column.values<double>()[row];
}

}  // namespace

std::vector<FieldInfo> own_fields(const TypeInfo& type) {
  return type.kind == Kind::record || type.kind == Kind::tuple ? type.fields
                                                               : std::vector<FieldInfo>{{"value", 0, &type}};
}

DataType sql_type_of(const TypeInfo& type, TypeUse use) {
  const DataType nullable = nullable_type_of(type, use);
  return use == TypeUse::query || type.kind == Kind::optional ? nullable : nullable.not_null();
}

void append_field(Column& column, const TypeInfo& type, const void* value) {
  switch (type.kind) {
    case Kind::boolean: return column.append_boolean(*static_cast<const bool*>(value));
    case Kind::floating:
      if (type.width == sizeof(float)) return column.append(*static_cast<const float*>(value));
      return column.append(*static_cast<const double*>(value));
    case Kind::number: return column.append(static_cast<const Number*>(value)->real);
    case Kind::text: return column.append_text(*static_cast<const std::string*>(value));
    case Kind::json: return column.append_text(static_cast<const Json*>(value)->text);
    case Kind::decimal: return column.append(scaled_for_sql(*static_cast<const Decimal*>(value)));
    case Kind::optional: {
      const std::size_t size = column.size() + 1;
      type.each(value, [&](const void* inner) { append_field(column, *type.element, inner); });
      return column.pad_with_nulls(size);
    }
    case Kind::list:
      type.each(value, [&](const void* item) { append_field(column.child(0), *type.element, item); });
      return column.finish_list();
    case Kind::map:
      type.each(value, [&](const void* pair) { append_members(column.children(), *type.element, pair); });
      return column.finish_list();
    case Kind::record:
    case Kind::tuple: append_members(column.children(), type, value); return column.finish_row();
    default: return append_integer_field(column, type, value);
  }
}

StructFiller::StructFiller(const TextFormat& spelling)
    : texts_{spelling},
      numbers_{{.time_unit = spelling.time_unit, .time_format = spelling.time_format, .nulls = spelling.nulls}},
      zone_{spelling.time_zone},
      null_is_empty_string_{spelling.null_is_empty_string} {}

void StructFiller::store_null(const TypeInfo& type, void* value) const {
  if (type.kind == Kind::json) static_cast<Json*>(value)->text = "null";
  else if (type.kind != Kind::optional && !(type.kind == Kind::text && null_is_empty_string_))
    throw ValueError{"is null"};
}

void StructFiller::store(const Column& column, std::size_t row, const TypeInfo& type, void* value) {
  if (column.is_null(row) || column.layout() == Layout::none) return store_null(type, value);
  if (is_integer_type(column.type()) && type.kind != Kind::json) {
    const std::int64_t whole = column.integer(row);
    if (!numbers_.store_quickly(whole, type, value)) numbers_.store(Number::of(whole), type, value);
  } else if (type.kind != Kind::optional) {
    store_present(column, row, type, value);
  } else if (column.type().holds_characters() && type.element->kind != Kind::text) {
    texts_.parse(column.text(row), type, value);
  } else {
    type.add(value, [&](void* inner) { store(column, row, *type.element, inner); });
  }
}

void StructFiller::store_all(const Column& column, std::size_t first_row, const TypeInfo& type, Strided fields) {
  std::size_t i = 0;
  if (!column.may_have_nulls() && column.type().id() == TypeId::bigint) {
    const std::int64_t* const values = column.values<std::int64_t>().data() + first_row;
    while (i < fields.count && numbers_.store_quickly(values[i], type, fields[i])) ++i;
  } else if (!column.may_have_nulls() && column.layout() == Layout::text && type.kind == Kind::text) {
    for (; i < fields.count; ++i) *reinterpret_cast<std::string*>(fields[i]) = column.text(first_row + i);
  }
  for (; i < fields.count; ++i) store(column, first_row + i, type, fields[i]);
}

void StructFiller::store_present(const Column& column, std::size_t row, const TypeInfo& type, void* value) {
  const TypeId id = column.type().id();
  if (type.kind == Kind::json) return write_json(static_cast<Json*>(value)->text.erase(), column, row);
  if (column.layout() == Layout::text) return texts_.parse(column.text(row), type, value);
  if (type.kind == Kind::floating && (id == TypeId::float32 || id == TypeId::float64))
    return numbers_.store(Number::of(real_in(column, row)), type, value);
  if (store_time(column, row, type, value)) return;
  if (id == TypeId::row && (type.kind == Kind::record || type.kind == Kind::tuple))
    return store_fields(column, row, type, value);
  if (column.layout() == Layout::list && (type.kind == Kind::list || type.kind == Kind::map))
    return store_items(column, row, type, value);
  text_.clear();
  write_text(text_, column, row);
  numbers_.parse(text_, type, value);
}

bool StructFiller::store_time(const Column& column, std::size_t row, const TypeInfo& type, void* value) const {
  const DataType& stored = column.type();
  if (!stored.is_timestamp() && stored.id() != TypeId::date) return false;
  const std::int64_t count = column.integer(row);
  if (type.kind == Kind::signed_integer) {
    numbers_.store(Number::of(count), type, value);
  } else if (type.kind == Kind::time) {
    const Millis time = stored.is_timestamp() ? floor_divide(count, stored.ticks_per_second() / 1000)
                                              : Duration{std::chrono::days{count}}.count();
    *static_cast<Timestamp*>(value) = timestamp(stored.id() == TypeId::timestamp_ltz ? time : zone_.from_local(time));
  }
  return type.kind == Kind::signed_integer || type.kind == Kind::time;
}

void StructFiller::store_fields(const Column& column, std::size_t row, const TypeInfo& type, void* value) {
  const auto stored = column.type().fields();
  for (std::size_t i = 0; i < type.fields.size(); ++i) {
    const FieldInfo& field = type.fields[i];
    const bool in_place = i < stored.size() && (type.kind == Kind::tuple || stored[i].name == field.name);
    const auto place = in_place ? i : find_name(stored, field.name);
    if (!place && field.type->kind != Kind::optional) throw ValueError{"has no field " + quote(field.name)};
    try {
      if (place) store(column.children()[*place], row, *field.type, static_cast<char*>(value) + field.offset);
    } catch (const ValueError& error) {
      throw ValueError{fmt::format("has a field {} that {}", quote(field.name), error.cause)};
    }
  }
}

void StructFiller::store_items(const Column& column, std::size_t row, const TypeInfo& type, void* value) {
  const auto children = column.children();
  const TypeInfo& element = *type.element;
  if (children.size() == 2 && element.fields.size() != 2) throw ValueError{"is a map, and its field holds no pairs"};
  for (std::size_t item = column.items(row).from; item < column.items(row).to; ++item) {
    type.add(value, [&](void* inner) {
      if (children.size() == 1) return store(children[0], item, element, inner);
      for (std::size_t i = 0; i < 2; ++i)
        store(children[i], item, *element.fields[i].type, static_cast<char*>(inner) + element.fields[i].offset);
    });
  }
}

}  // namespace weir::detail
