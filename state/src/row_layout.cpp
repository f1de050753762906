#include "row_layout.hpp"

#include <algorithm>
#include <numeric>

#include "core/src/cell_codec.hpp"

namespace weir::detail {
namespace {

std::string& string_at(std::byte* row, std::size_t offset) {
  return *std::launder(reinterpret_cast<std::string*>(row + offset));
}

const std::string& string_at(const std::byte* row, std::size_t offset) {
  return *std::launder(reinterpret_cast<const std::string*>(row + offset));
}

std::size_t size_of(const RowLayout::Cell& cell) { return cell.width > 0 ? cell.width : sizeof(std::string); }
std::size_t alignment_of(const RowLayout::Cell& cell) { return cell.width > 0 ? cell.width : alignof(std::string); }

}  // namespace

RowLayout::RowLayout(std::span<const Field> fields) {
  const RowTypeInfo type{fields};
  shapes_ = Shape::of(type.get()).parts;
  std::string_view blanks = type.get().default_bytes;
  for (std::size_t field = 0; field < fields.size(); ++field) {
    const Layout layout = fields[field].type.layout();
    const bool one_byte = layout == Layout::bits || layout == Layout::none;
    cells_.push_back({.layout = layout,
                      .width = layout == Layout::fixed ? fields[field].type.width()
                               : one_byte              ? 1
                                                       : 0});
    blanks_.emplace_back(shapes_[field].take_value(blanks));
  }
  // The widest first, so that none needs padding.
  std::vector<Cell*> by_alignment(cells_.size());
  std::iota(by_alignment.begin(), by_alignment.end(), cells_.data());
  std::ranges::stable_sort(by_alignment, std::greater{}, [](const Cell* cell) { return alignment_of(*cell); });
  for (Cell* cell : by_alignment) {
    cell->offset = size_;
    size_ += size_of(*cell);
    alignment_ = std::max(alignment_, alignment_of(*cell));
    if (cell->width == 0) strings_.push_back(cell->offset);
  }
  for (std::size_t field = 0; field < fields.size(); ++field) {
    if (fields[field].type.nullable()) cells_[field].present_offset = size_++;
  }
}

void RowLayout::construct(std::byte* row) const {
  std::memset(row, 0, size_);
  for (const std::size_t offset : strings_) new (row + offset) std::string;
}

void RowLayout::destroy(std::byte* row) const {
  for (const std::size_t offset : strings_) std::destroy_at(&string_at(row, offset));
}

void RowLayout::finish_move(std::byte* from, std::byte* to) const {
  for (const std::size_t offset : strings_) new (to + offset) std::string{std::move(string_at(from, offset))};
  destroy(from);
}

std::size_t RowLayout::heap_bytes(const std::byte* row) const {
  std::size_t bytes = 0;
  for (const std::size_t offset : strings_) bytes += detail::heap_bytes(string_at(row, offset));
  return bytes;
}

void RowLayout::encode_field(std::string& out, const std::byte* row, std::size_t field) const {
  const Cell& cell = cells_[field];
  if (cell.present_offset) put_length(out, cell.is_null(row) ? 0 : 1);
  if (cell.is_null(row)) return;
  if (cell.width > 0) out.append(reinterpret_cast<const char*>(row + cell.offset), cell.width);
  else if (const auto& text = string_at(row, cell.offset); cell.layout == Layout::text) put_string(out, text);
  else out += text.empty() ? blanks_[field] : text;
}

void RowLayout::decode_field(std::string_view& in, std::byte* row, std::size_t field) const {
  const Cell& cell = cells_[field];
  cell.set_null(row, cell.present_offset && take_length(in) == 0);
  if (cell.is_null(row)) return;
  if (cell.width > 0) take_bytes(in, cell.width).copy(reinterpret_cast<char*>(row + cell.offset), cell.width);
  else if (cell.layout == Layout::text) take_string(in, string_at(row, cell.offset));
  else string_at(row, cell.offset) = (cell.present_offset ? shapes_[field].parts[0] : shapes_[field]).take_value(in);
}

void RowLayout::assign(std::byte* row, std::size_t field, const Column& column, std::size_t index) const {
  std::string bytes;
  encode_cell(bytes, column, index);
  std::string_view in = bytes;
  decode_field(in, row, field);
}

void RowLayout::append_to(Column& column, const std::byte* row, std::size_t field) const {
  std::string bytes;
  encode_field(bytes, row, field);
  std::string_view in = bytes;
  decode_cell(in, column);
}

void RowLayout::encode(std::string& out, const std::byte* row) const {
  for (std::size_t field = 0; field < cells_.size(); ++field) encode_field(out, row, field);
  if (cells_.empty()) out.push_back(0);
}

void RowLayout::decode(std::string_view in, std::byte* row) const {
  for (std::size_t field = 0; field < cells_.size(); ++field) decode_field(in, row, field);
  if (in.size() != (cells_.empty() ? 1 : 0)) throw_damaged_bytes();
}

}  // namespace weir::detail
