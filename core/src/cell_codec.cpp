#include "cell_codec.hpp"

#include <cmath>

namespace weir::detail {
namespace {

enum class Floats : std::uint8_t { as_they_are, canonical };

template <class Float>
void encode_canonical(std::string& out, Float value) {
  encode(out, std::isnan(value) ? std::numeric_limits<Float>::quiet_NaN() : value + Float{0});
}

void encode_value(std::string& out, const Column& column, std::size_t row, Floats floats);

void encode_children(std::string& out, const Column& column, std::size_t row, Floats floats) {
  for (const Column& child : column.children()) encode_value(out, child, row, floats);
  if (column.children().empty()) out.push_back(0);
}

void encode_fixed(std::string& out, const Column& column, std::size_t row, Floats floats) {
  const TypeId id = column.type().id();
  if (floats == Floats::canonical && id == TypeId::float32) return encode_canonical(out, column.values<float>()[row]);
  if (floats == Floats::canonical && id == TypeId::float64) return encode_canonical(out, column.values<double>()[row]);
  const std::size_t width = column.width();
  out.append(column.values<char>().data() + row * width, width);
}

void encode_value(std::string& out, const Column& column, std::size_t row, Floats floats) {
  const bool null = column.layout() == Layout::none || column.is_null(row);
  if (column.type().nullable()) put_length(out, null ? 0 : 1);
  if (null) return;
  switch (column.layout()) {
    case Layout::none: break;
    case Layout::bits: return encode(out, column.boolean(row));
    case Layout::fixed: return encode_fixed(out, column, row, floats);
    case Layout::text: return put_string(out, column.text(row));
    case Layout::fields: return encode_children(out, column, row, floats);
    case Layout::list:
      const Column::Items items = column.items(row);
      put_length(out, items.size());
      for (std::size_t item = items.from; item < items.to; ++item) encode_children(out, column, item, floats);
  }
}

void decode_children(std::string_view& in, Column& column) {
  for (std::size_t child = 0; child < column.children().size(); ++child) decode_cell(in, column.child(child));
  if (column.children().empty()) take_bytes(in, 1);
}

template <class T>
[[gnu::always_inline]] inline void decode_as(std::string_view& in, Column& column) {
  T value{};
  std::memcpy(&value, take_bytes(in, sizeof value).data(), sizeof value);
  column.append(value);
}

[[gnu::always_inline]] inline void decode_fixed(std::string_view& in, Column& column) {
  switch (column.width()) {
    case 1: return decode_as<std::int8_t>(in, column);
    case 2: return decode_as<std::int16_t>(in, column);
    case 4: return decode_as<std::int32_t>(in, column);
    case 8: return decode_as<std::int64_t>(in, column);
    default: return decode_as<Int128>(in, column);
  }
}

/// The bytes of a NULL, a zero or an empty value, which a field gets that older state lacks.
std::string default_bytes_of(const TypeInfo& type) {
  return type.kind == Kind::record ? type.default_bytes : std::string(std::max<std::size_t>(type.width, 1), '\0');
}

}  // namespace

void encode_key_cell(std::string& out, const Column& column, std::size_t row) {
  encode_value(out, column, row, Floats::canonical);
}

void encode_cell(std::string& out, const Column& column, std::size_t row) {
  encode_value(out, column, row, Floats::as_they_are);
}

void decode_cell(std::string_view& in, Column& column) {
  if (column.type().nullable() && take_length(in) == 0) return column.append_null();
  switch (column.layout()) {
    case Layout::none: throw_damaged_bytes();
    case Layout::bits: return column.append_boolean(take_bytes(in, 1)[0] != 0);
    case Layout::fixed: return decode_fixed(in, column);
    case Layout::text: return column.append_text(take_bytes(in, take_length(in)));
    case Layout::fields: decode_children(in, column); return column.finish_row();
    case Layout::list:
      for (std::size_t left = take_count(in); left > 0; --left) decode_children(in, column);
      return column.finish_list();
  }
}

void encode_row(std::string& out, std::span<const Column> columns, std::size_t row) {
  bool all_flat = true;
  std::size_t most_bytes = 0;
  for (const Column& column : columns) {
    all_flat = all_flat && (column.layout() == Layout::fixed || column.layout() == Layout::text);
    most_bytes += most_flat_bytes(column, row);
  }
  out.resize(all_flat ? most_bytes : 0);
  if (!all_flat) {
    for (const Column& column : columns) encode_cell(out, column, row);
    return;
  }
  char* end = out.data();
  for (const Column& column : columns) end = encode_flat_cell(end, column, row);
  out.erase(static_cast<std::size_t>(end - out.data()));
}

void decode_row(std::string_view in, std::span<Column> columns) {
  for (Column& column : columns) {
    const bool flat = column.layout() == Layout::fixed || column.layout() == Layout::text;
    if (!flat || (column.type().nullable() && !in.starts_with('\1'))) {
      decode_cell(in, column);
      continue;
    }
    in.remove_prefix(column.type().nullable() ? 1 : 0);
    if (column.layout() == Layout::fixed) {
      decode_fixed(in, column);
    } else {
      const bool one_byte = !in.empty() && static_cast<std::uint8_t>(in[0]) < 0x80;
      column.append_text(take_bytes(in, one_byte ? static_cast<std::uint8_t>(take_bytes(in, 1)[0]) : take_length(in)));
    }
  }
}

const TypeInfo& RowTypeInfo::repeated(Kind kind, const TypeInfo& element) {
  return types_.emplace_back(TypeInfo{.kind = kind, .element = &element});
}

const TypeInfo& RowTypeInfo::describe_fields(std::span<const Field> fields) {
  TypeInfo row{.kind = Kind::record};
  for (const Field& field : fields) {
    const TypeInfo& type = describe(field.type);
    // A nested type may gain fields, and those have their own types in their names.
    names_.push_back(field.type.is_nested() ? field.name : field.name + ' ' + field.type.text());
    row.fields.push_back({names_.back(), 0, &type});
    row.default_bytes += default_bytes_of(type);
  }
  if (fields.empty()) row.default_bytes.push_back(0);
  return types_.emplace_back(std::move(row));
}

const TypeInfo& RowTypeInfo::describe(const DataType& type) {
  const TypeInfo* value = &type_info<bool>();
  if (type.layout() == Layout::text) value = &type_info<std::string>();
  if (type.layout() == Layout::fields) value = &describe_fields(type.fields());
  if (type.layout() == Layout::list) value = &repeated(Kind::list, describe_fields(type.fields()));
  if (type.layout() == Layout::fixed) {
    const bool floating = type.id() == TypeId::float32 || type.id() == TypeId::float64;
    value = &types_.emplace_back(TypeInfo{.kind = floating ? Kind::floating : Kind::signed_integer,
                                          .width = static_cast<std::uint8_t>(type.width())});
  }
  return type.nullable() ? repeated(Kind::optional, *value) : *value;
}

}  // namespace weir::detail
