#include "column_batch.hpp"

#include <algorithm>
#include <array>

#include "column_codec.hpp"
#include "invariant.hpp"
#include "weir/error.hpp"

namespace weir::detail {

std::string_view sign_of(RowKind kind) {
  constexpr std::array<std::string_view, 4> signs{"+I", "-U", "+U", "-D"};
  return signs[static_cast<std::size_t>(kind)];
}

ColumnBatch::ColumnBatch(SchemaPtr schema) : schema_{std::move(schema)} {
  columns_.reserve(schema_->fields().size());
  for (const Field& field : schema_->fields()) columns_.emplace_back(field.type);
}

void ColumnBatch::grow(std::size_t rows) {
  if (rows > std::numeric_limits<std::int32_t>::max())
    throw Error{"a batch has 2^31 rows or more, which is the limit."};
  const std::size_t capacity = std::bit_ceil(rows);
  auto grown = std::make_unique_for_overwrite<RowKind[]>(capacity);
  std::ranges::copy(kinds(), grown.get());
  kinds_ = std::move(grown);
  grow_times_and_tags(capacity);
}

std::size_t ColumnBatch::bytes_of(std::size_t index) const {
  std::size_t bytes = 0;
  for (const Column& column : columns_) bytes += column.bytes_of(index, index + 1);
  return bytes;
}

void ColumnBatch::reserve(std::size_t capacity) {
  make_room(capacity);
  for (Column& column : columns_) column.reserve(capacity);
}

void ColumnBatch::finish_rows(std::size_t count) {
  const auto is_complete = [&](const Column& column) { return column.size() == size_ + count; };
  invariant(std::ranges::all_of(columns_, is_complete), "each column has a value for each row");
  make_room(size_ + count);
  std::fill_n(times() + size_, count, min_time);
  std::fill_n(kinds_.get() + size_, count, RowKind::insert);
  size_ += static_cast<std::uint32_t>(count);
}

void ColumnBatch::truncate(std::size_t size) {
  for (Column& column : columns_) column.truncate(size);
  size_ = static_cast<std::uint32_t>(size);
}

// Moving gains nothing over copying here, since a copy shares the long strings.
void ColumnBatch::append(Batch& source, std::size_t from, std::size_t to, bool /*move*/) {
  ColumnBatch& other = as_columns(source);
  make_room(size_ + to - from);
  const bool whole = empty() && to - from == other.size();
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (whole) columns_[i] = other.columns_[i].share();
    else columns_[i].append_range(other.columns_[i], from, to);
  }
  std::copy(other.times() + from, other.times() + to, times() + size_);
  std::copy(other.kinds_.get() + from, other.kinds_.get() + to, kinds_.get() + size_);
  size_ += static_cast<std::uint32_t>(to - from);
}

void ColumnBatch::append_rows(const ColumnBatch& source, std::span<const std::uint32_t> rows) {
  make_room(size_ + rows.size());
  for (std::size_t i = 0; i < columns_.size(); ++i) columns_[i].append_rows(source.columns_[i], rows);
  std::ranges::transform(rows, times() + size_, [&](std::uint32_t row) { return source.times()[row]; });
  std::ranges::transform(rows, kinds_.get() + size_, [&](std::uint32_t row) { return source.kinds_[row]; });
  size_ += static_cast<std::uint32_t>(rows.size());
}

void ColumnBatch::swap_records(Batch& other) {
  std::swap(columns_, as_columns(other).columns_);
  std::swap(kinds_, as_columns(other).kinds_);
  swap_times_and_tags(other);
}

void ColumnBatch::encode_values(std::string& out, std::size_t from) const {
  for (const RowKind kind : kinds().subspan(from)) out.push_back(static_cast<char>(kind));
  for (const Column& column : columns_) {
    invariant(column.size() == size_, "each column has a value for each row");
    encode_column(out, column, from, size_);
  }
}

void ColumnBatch::decode_values(std::string_view& in, std::size_t count) {
  const std::string_view saved_kinds = take_bytes(in, count);
  std::vector<Column> decoded;
  decoded.reserve(columns_.size());
  for (const Field& field : schema_->fields()) decoded.push_back(decode_column(in, field.type, count));
  columns_ = std::move(decoded);
  finish_rows(count);
  for (std::size_t row = 0; row < count; ++row) {
    const auto kind = static_cast<RowKind>(saved_kinds[row]);
    if (kind > RowKind::remove) throw_damaged_bytes();
    kinds_[row] = kind;
  }
}

}  // namespace weir::detail
