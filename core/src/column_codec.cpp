#include "column_codec.hpp"

#include "weir/detail/codec.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t largest_offset = std::numeric_limits<std::int32_t>::max();

/// Such a column's validity is always written. So every value takes a bit at least, and the bytes bound any count.
bool has_no_values(const DataType& type) {
  return type.layout() == Layout::none || (type.layout() == Layout::fields && type.fields().empty());
}

void put_bits(std::string& out, std::size_t from, std::size_t to, auto bit_of_row) {
  const std::size_t start = out.size();
  out.append(Bitmap::bytes_for(to - from), '\0');
  for (std::size_t i = 0; i < to - from; ++i) {
    char& byte = out[start + i / 8];
    byte = static_cast<char>(byte | (bit_of_row(from + i) ? 1 : 0) << (i % 8));
  }
}

Bitmap take_bits(std::string_view& in, std::size_t count) {
  Bitmap bits;
  bits.append(take_bytes(in, Bitmap::bytes_for(count)).data(), 0, count);
  return bits;
}

Bitmap take_validity(std::string_view& in, const DataType& type, std::size_t count) {
  bool written = false;
  decode(in, written);
  if (!written && has_no_values(type)) throw_damaged_bytes();
  if (!written) return {};
  Bitmap validity = take_bits(in, count);
  const std::size_t nulls = validity.count_zeros();
  if (nulls > 0 && !type.nullable()) throw_damaged_bytes();
  if (nulls < count && type.layout() == Layout::none) throw_damaged_bytes();
  return nulls > 0 ? std::move(validity) : Bitmap{};
}

void take_texts(std::string_view& in, Column::Parts& parts) {
  if (parts.size > in.size()) throw_damaged_bytes();
  for (TextView& view : std::span{parts.values.extend<TextView>(parts.size), parts.size})
    view = parts.blocks.copy(take_bytes(in, take_length(in)));
}

/// Returns the number of items in all the lists.
std::size_t take_offsets(std::string_view& in, Column::Parts& parts) {
  if (parts.size > in.size()) throw_damaged_bytes();
  auto* const offsets = parts.values.extend<std::int32_t>(parts.size + 1);
  offsets[0] = 0;
  std::size_t items = 0;
  for (std::size_t row = 0; row < parts.size; ++row) {
    const std::uint64_t length = take_length(in);
    if (length > largest_offset - items) throw_damaged_bytes();
    items += length;
    offsets[row + 1] = static_cast<std::int32_t>(items);
  }
  return items;
}

}  // namespace

void encode_column(std::string& out, const Column& column, std::size_t from, std::size_t to) {
  const bool with_validity = column.may_have_nulls() || has_no_values(column.type());
  encode(out, with_validity);
  if (with_validity) put_bits(out, from, to, [&](std::size_t row) { return !column.is_null(row); });

  Column::Items of_children{from, to};
  switch (column.layout()) {
    case Layout::none:
    case Layout::fields: break;
    case Layout::bits: put_bits(out, from, to, [&](std::size_t row) { return column.boolean(row); }); break;
    case Layout::fixed: {
      const std::size_t width = column.type().width();
      if (from < to) out.append(column.parts().values.data() + from * width, (to - from) * width);
      break;
    }
    case Layout::text:
      for (std::size_t row = from; row < to; ++row) {
        const std::string_view text = column.text(row);
        put_length(out, text.size());
        out.append(text);
      }
      break;
    case Layout::list:
      for (std::size_t row = from; row < to; ++row) put_length(out, column.items(row).size());
      of_children = column.items(from, to);
  }
  for (const Column& child : column.children()) encode_column(out, child, of_children.from, of_children.to);
}

Column decode_column(std::string_view& in, const DataType& type, std::size_t count) {
  Column::Parts parts{.size = count, .validity = take_validity(in, type, count)};
  std::size_t of_children = count;
  switch (type.layout()) {
    case Layout::none:
    case Layout::fields: break;
    case Layout::bits: parts.booleans = take_bits(in, count); break;
    case Layout::fixed: {
      const std::string_view bytes = take_bytes(in, count * type.width());
      parts.values.append(bytes.data(), bytes.size());
      break;
    }
    case Layout::text: take_texts(in, parts); break;
    case Layout::list: of_children = take_offsets(in, parts);
  }
  for (const Field& field : type.fields()) parts.children.push_back(decode_column(in, field.type, of_children));
  return {type, std::move(parts)};
}

}  // namespace weir::detail
