#include "column.hpp"

#include <algorithm>

#include "weir/error.hpp"

namespace weir::detail {
namespace {

template <std::size_t width>
void gather_values(const char* source, std::span<const std::uint32_t> rows, char* target) {
  for (const std::uint32_t row : rows) {
    std::memcpy(target, source + row * width, width);
    target += width;
  }
}

void gather_values(std::size_t width, const char* source, std::span<const std::uint32_t> rows, char* target) {
  switch (width) {
    case 1: return gather_values<1>(source, rows, target);
    case 2: return gather_values<2>(source, rows, target);
    case 4: return gather_values<4>(source, rows, target);
    case 8: return gather_values<8>(source, rows, target);
    default: return gather_values<16>(source, rows, target);
  }
}

}  // namespace

Column::Column(DataType type) : Column{std::move(type), {}} {
  parts_.children.reserve(type_.fields().size());
  for (const Field& field : type_.fields()) parts_.children.emplace_back(field.type);
  if (layout_ == Layout::list) append_offset(0);
}

Column::Column(DataType type, Parts parts)
    : type_{std::move(type)},
      layout_{type_.layout()},
      width_{static_cast<std::uint8_t>(type_.width())},
      parts_{std::move(parts)} {}

Column Column::share() {
  Parts shared{.size = parts_.size,
               .validity = parts_.validity.share(),
               .booleans = parts_.booleans.share(),
               .values = parts_.values.share(),
               .blocks = parts_.blocks.share()};
  for (Column& child : parts_.children) shared.children.push_back(child.share());
  return {type_, std::move(shared)};
}

std::int64_t Column::integer(std::size_t row) const {
  switch (width_) {
    case 1: return values<std::int8_t>()[row];
    case 2: return values<std::int16_t>()[row];
    case 4: return values<std::int32_t>()[row];
    default: return values<std::int64_t>()[row];
  }
}

void Column::append_integer(std::int64_t value) {
  switch (width_) {
    case 1: return append(static_cast<std::int8_t>(value));
    case 2: return append(static_cast<std::int16_t>(value));
    case 4: return append(static_cast<std::int32_t>(value));
    default: return append(value);
  }
}

void Column::count_values(std::size_t count) {
  if (may_have_nulls()) parts_.validity.append_ones(count);
  parts_.size += count;
}

Bitmap& Column::full_validity() {
  if (!may_have_nulls()) parts_.validity.append_ones(parts_.size);
  return parts_.validity;
}

void Column::append_null() {
  append_filler();
  full_validity().push(false);
  ++parts_.size;
}

void Column::append_nulls(std::size_t count) {
  if (layout_ == Layout::fixed || layout_ == Layout::text) {
    std::fill_n(parts_.values.extend(count * width_), count * width_, 0);
  } else if (layout_ == Layout::fields && std::ranges::all_of(type_.fields(), &DataType::nullable, &Field::type)) {
    for (Column& field : parts_.children) field.append_nulls(count);
  } else {
    for (std::size_t i = 0; i < count; ++i) append_filler();
  }
  full_validity().append_zeros(count);
  parts_.size += count;
}

void Column::append_filler() {
  switch (layout_) {
    case Layout::none: break;
    case Layout::bits: parts_.booleans.push(false); break;
    case Layout::fixed:
    case Layout::text: std::fill_n(parts_.values.extend(width_), width_, 0); break;
    case Layout::list: append_offset(child(0).size()); break;
    case Layout::fields:
      for (Column& field : parts_.children) {
        if (field.type_.nullable()) {
          field.append_null();
        } else {
          field.append_filler();
          field.count_value();
        }
      }
  }
}

void Column::append_offset(std::size_t offset) {
  if (offset > std::numeric_limits<std::int32_t>::max())
    throw Error{"the arrays or maps of one batch have 2^31 items or more, which is the limit."};
  *parts_.values.extend<std::int32_t>(1) = static_cast<std::int32_t>(offset);
}

void Column::finish_list() {
  append_offset(child(0).size());
  count_value();
}

Column::Cells Column::cells() {
  return {layout_ == Layout::bits ? parts_.booleans.writable_data() : parts_.values.writable_data(),
          parts_.validity.writable_data()};
}

void Column::drop_needless_validity() {
  if (parts_.validity.count_zeros() == 0) parts_.validity.truncate(0);
  for (Column& child : parts_.children) child.drop_needless_validity();
}

void Column::adopt_views(const Column& source, std::size_t count) {
  auto* const end = reinterpret_cast<TextView*>(parts_.values.writable_data() + parts_.values.size());
  parts_.blocks.adopt({end - count, end}, source.parts_.blocks);
}

void Column::append_range(const Column& source, std::size_t from, std::size_t to) {
  const std::size_t count = to - from;
  if (count == 0) return;
  switch (layout_) {
    case Layout::none: break;
    case Layout::bits: parts_.booleans.append(source.parts_.booleans.data(), from, to); break;
    case Layout::fixed:
    case Layout::text:
      parts_.values.append(source.parts_.values.data() + from * width_, count * width_);
      if (layout_ == Layout::text) adopt_views(source, count);
      break;
    case Layout::list: {
      const Items all = source.items(from, to);
      const std::size_t start = child(0).size();
      for (std::size_t row = from; row < to; ++row) append_offset(start + source.items(row).to - all.from);
      for (std::size_t i = 0; i < children().size(); ++i) child(i).append_range(source.children()[i], all.from, all.to);
      break;
    }
    case Layout::fields:
      for (std::size_t i = 0; i < children().size(); ++i) child(i).append_range(source.children()[i], from, to);
  }
  if (!source.may_have_nulls()) return count_values(count);
  full_validity().append(source.parts_.validity.data(), from, to);
  parts_.size += count;
}

void Column::append_rows(const Column& source, std::span<const std::uint32_t> rows) {
  if (rows.empty()) return;
  switch (layout_) {
    case Layout::none: break;
    case Layout::bits:
      parts_.booleans.push_each(rows.size(), [rows, bits = source.parts_.booleans.data()](std::size_t i) {
        return Bitmap::bit_at(bits, rows[i]);
      });
      break;
    case Layout::fixed:
    case Layout::text:
      gather_values(width_, source.parts_.values.data(), rows, parts_.values.extend(rows.size() * width_));
      if (layout_ == Layout::text) adopt_views(source, rows.size());
      break;
    case Layout::list:
      for (const std::uint32_t row : rows) {
        const Items list = source.items(row);
        for (std::size_t i = 0; i < children().size(); ++i)
          child(i).append_range(source.children()[i], list.from, list.to);
        append_offset(child(0).size());
      }
      break;
    case Layout::fields:
      for (std::size_t i = 0; i < children().size(); ++i) child(i).append_rows(source.children()[i], rows);
  }
  const auto present = [bits = source.parts_.validity.data()](std::uint32_t row) { return Bitmap::bit_at(bits, row); };
  if (!source.may_have_nulls() || std::ranges::all_of(rows, present)) return count_values(rows.size());
  full_validity().push_each(rows.size(), [=](std::size_t i) { return present(rows[i]); });
  parts_.size += rows.size();
}

std::size_t Column::bytes_of(std::size_t from, std::size_t to) const {
  if (from == to) return 0;
  std::size_t bytes = parts_.values.size() / size() * (to - from);
  for (std::size_t row = from; layout_ == Layout::text && row < to; ++row)
    bytes += static_cast<std::size_t>(values<TextView>()[row].size);
  const Items inner = layout_ == Layout::list ? items(from, to) : Items{from, to};
  for (const Column& child : children()) bytes += child.bytes_of(inner.from, inner.to);
  return bytes;
}

void Column::reserve(std::size_t rows) {
  if (rows <= size()) return;
  parts_.values.reserve(rows * width_);
  if (layout_ == Layout::fields) {
    for (Column& field : parts_.children) field.reserve(rows);
  }
}

void Column::truncate(std::size_t size) {
  parts_.size = size;
  parts_.validity.truncate(size);
  parts_.booleans.truncate(size);
  if (size == 0) parts_.blocks.clear();
  const bool list = layout_ == Layout::list;
  parts_.values.truncate(list ? (size + 1) * sizeof(std::int32_t) : size * width_);
  // Makes the one offset that is left its own, so that an empty column keeps nobody's memory alive.
  if (list && size == 0) parts_.values.writable_data();
  for (Column& child : parts_.children) child.truncate(list ? items(0, size).to : size);
}

}  // namespace weir::detail
