#include "dynamic_cells.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/src/decimal_text.hpp"
#include "formats/src/dynamic_text.hpp"
#include "formats/src/value_error.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

constexpr Int128 micros_in_a_second = 1'000'000;

/// Rounds down. Throws ValueError if 64 bits cannot hold the result.
std::int64_t rescaled(Int128 count, Int128 from_per_second, Int128 to_per_second) {
  const Int128 scaled = count * to_per_second;
  const Int128 result = scaled / from_per_second - (scaled % from_per_second < 0 ? 1 : 0);
  if (result != static_cast<std::int64_t>(result)) throw ValueError{"is a time that is out of range"};
  return static_cast<std::int64_t>(result);
}

DynamicType type_of_ticks(TypeId id) {
  if (id == TypeId::time) return DynamicType::time_of_day;
  if (id == TypeId::interval_day_time) return DynamicType::duration;
  return id == TypeId::timestamp ? DynamicType::local_time : DynamicType::instant;
}

std::int64_t ticks_per_second(const DataType& type) {
  return type.id() == TypeId::interval_day_time ? 1000 : type.ticks_per_second();
}

/// Within a map's key, what is nested becomes tuples, which Python can hash.
void add_value(Dynamic& out, const Column& column, std::size_t row, bool in_key);

void add_nested(Dynamic& out, const Column& column, std::size_t row, bool in_key) {
  const bool is_array = column.type().id() == TypeId::array;
  const std::size_t opened = out.open(in_key ? DynamicType::tuple : is_array ? DynamicType::list : DynamicType::map);
  const auto children = column.children();
  if (column.layout() == Layout::fields) {
    for (std::size_t i = 0; i < children.size(); ++i) {
      if (!in_key) out.add_text(column.type().fields()[i].name);
      add_value(out, children[i], row, in_key);
    }
  } else {
    for (std::size_t item = column.items(row).from; item < column.items(row).to; ++item) {
      add_value(out, children[0], item, in_key || !is_array);
      if (!is_array) add_value(out, children[1], item, in_key);
    }
  }
  out.close(opened);
}

void add_value(Dynamic& out, const Column& column, std::size_t row, bool in_key) {
  if (column.layout() == Layout::none || column.is_null(row)) return out.add_none();
  const DataType& type = column.type();
  switch (type.id()) {
    case TypeId::boolean: return out.add_boolean(column.boolean(row));
    case TypeId::float32: return out.add_real(column.values<float>()[row]);
    case TypeId::float64: return out.add_real(column.values<double>()[row]);
    case TypeId::date: return out.add_integer(column.integer(row), DynamicType::date);
    case TypeId::decimal: {
      std::string digits;
      write_decimal(digits, column.values<Int128>()[row], type.scale());
      return out.add_text(digits, DynamicType::decimal);
    }
    case TypeId::time:
    case TypeId::timestamp:
    case TypeId::timestamp_ltz:
    case TypeId::interval_day_time:
      return out.add_integer(rescaled(column.integer(row), ticks_per_second(type), micros_in_a_second),
                             type_of_ticks(type.id()));
    default: break;
  }
  if (column.layout() == Layout::fixed) out.add_integer(column.integer(row));
  else if (column.layout() == Layout::text)
    out.add_text(column.text(row), type.holds_characters() ? DynamicType::text : DynamicType::bytes);
  else add_nested(out, column, row, in_key);
}

bool append_decimal(Column& column, DynamicView value) {
  if (value.type() != DynamicType::integer && value.type() != DynamicType::real &&
      value.type() != DynamicType::decimal && value.type() != DynamicType::big_integer)
    return false;
  std::string digits;
  write_text(digits, value);
  const auto exact = Decimal::parse(digits);
  const auto scaled =
      exact ? parse_decimal(exact->round(column.type().scale()).to_string(), column.type().scale()) : std::nullopt;
  const Int128 bound = power_of_ten(column.type().precision());
  if (!scaled || scaled->too_large || scaled->value >= bound || scaled->value <= -bound) return false;
  column.append(scaled->value);
  return true;
}

bool append_floating(Column& column, DynamicView value) {
  double real = 0;
  if (value.type() == DynamicType::real) real = value.real();
  else if (value.type() == DynamicType::integer) real = static_cast<double>(value.integer());
  else if (value.type() == DynamicType::decimal || value.type() == DynamicType::big_integer)
    real = std::strtod(std::string{value.text()}.c_str(), nullptr);
  else return false;
  if (column.type().id() == TypeId::float32) column.append(static_cast<float>(real));
  else column.append(real);
  return true;
}

bool append_whole(Column& column, DynamicView value, DynamicType wanted) {
  if (value.type() != wanted) return false;
  const std::int64_t above_width = value.integer() >> (8 * column.width() - 1);
  if (above_width != 0 && above_width != -1) return false;
  column.append_integer(value.integer());
  return true;
}

bool append_ticks(Column& column, DynamicView value) {
  const DataType& type = column.type();
  const bool is_datetime = millis_of(value) && value.type() != DynamicType::date;
  if (type.is_timestamp() ? !is_datetime : value.type() != type_of_ticks(type.id())) return false;
  column.append_integer(rescaled(value.integer(), micros_in_a_second, ticks_per_second(type)));
  return true;
}

bool append_fields(Column& column, DynamicView value) {
  if (value.type() != DynamicType::map) return false;
  const auto fields = column.type().fields();
  std::size_t place = 0;
  for (auto items = value.items(); !items.empty(); ++place) {
    const std::string_view name = items.take().text();
    if (place >= fields.size() || fields[place].name != name)
      place = static_cast<std::size_t>(std::ranges::find(fields, name, &Field::name) - fields.begin());
    if (place == fields.size())
      throw ValueError{fmt::format("has a field {}, which {} has not", quote(name), column.type().text())};
    try {
      append_cell(column.child(place), items.take());
    } catch (const ValueError& error) {
      throw ValueError{fmt::format("has a field {} that {}", quote(name), error.cause)};
    }
  }
  for (Column& child : column.children()) child.pad_with_nulls(column.size() + 1);
  column.finish_row();
  return true;
}

bool append_items(Column& column, DynamicView value) {
  const bool is_map = column.children().size() == 2;
  if (!value.has_items() || is_map != (value.type() == DynamicType::map)) return false;
  for (auto items = value.items(); !items.empty();) {
    for (Column& child : column.children()) append_cell(child, items.take());
  }
  column.finish_list();
  return true;
}

bool append_present(Column& column, DynamicView value) {
  switch (column.type().id()) {
    case TypeId::null: return false;
    case TypeId::boolean:
      if (value.type() != DynamicType::yes && value.type() != DynamicType::no) return false;
      column.append_boolean(value.type() == DynamicType::yes);
      return true;
    case TypeId::float32:
    case TypeId::float64: return append_floating(column, value);
    case TypeId::decimal: return append_decimal(column, value);
    case TypeId::date: return append_whole(column, value, DynamicType::date);
    case TypeId::time:
    case TypeId::timestamp:
    case TypeId::timestamp_ltz:
    case TypeId::interval_day_time: return append_ticks(column, value);
    case TypeId::row: return append_fields(column, value);
    default: break;
  }
  if (column.layout() == Layout::fixed) return append_whole(column, value, DynamicType::integer);
  if (column.layout() == Layout::list) return append_items(column, value);
  if (value.type() != (column.type().holds_characters() ? DynamicType::text : DynamicType::bytes)) return false;
  column.append_text(value.text());
  return true;
}

}  // namespace

void add_cell(Dynamic& out, const Column& column, std::size_t row) { add_value(out, column, row, /*in_key=*/false); }

void add_row(Dynamic& out, const ColumnBatch& rows, std::size_t row) {
  const std::size_t opened = out.open(DynamicType::map);
  for (std::size_t i = 0; i < rows.columns().size(); ++i) {
    out.add_text(rows.schema()->fields()[i].name);
    add_cell(out, rows.column(i), row);
  }
  out.close(opened);
}

void append_cell(Column& column, DynamicView value) {
  if (value.is_none() && column.type().nullable()) return column.append_null();
  if (!append_present(column, value))
    throw ValueError{fmt::format("is {}, which {} cannot hold", describe_value(value), column.type().text())};
}

}  // namespace weir::detail
