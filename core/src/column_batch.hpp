#pragma once

#include "column.hpp"
#include "weir/detail/batch.hpp"

namespace weir::detail {

/// What a row does to the table that its stream stands for. Checkpoints hold these numbers, which are Flink's.
enum class RowKind : std::uint8_t { insert, update_before, update_after, remove };

/// Flink's sign for it: "+I", "-U", "+U" or "-D".
std::string_view sign_of(RowKind kind);

/// A batch of rows that are typed at run time: a `Column` for each field of a schema, and a kind for each row.
///
/// Rows are added by adding to every column, and then calling `finish_row` or `finish_rows`. If that cannot be
/// completed, `discard_unfinished` makes the columns even again.
class ColumnBatch final : public Batch {
public:
  explicit ColumnBatch(SchemaPtr schema);

  const SchemaPtr& schema() const { return schema_; }
  std::span<const Column> columns() const { return columns_; }
  std::span<Column> columns() { return columns_; }
  const Column& column(std::size_t index) const { return columns_[index]; }
  /// In an empty batch it may also be replaced whole, by a column of the same type.
  Column& column(std::size_t index) { return columns_[index]; }
  std::span<RowKind> kinds() const { return {kinds_.get(), size_}; }

  void finish_row(Millis time = min_time, RowKind kind = RowKind::insert) {
    make_room(size_ + 1);
    times()[size_] = time;
    kinds_[size_] = kind;
    ++size_;
  }
  /// They are inserts without a time, until the caller says otherwise.
  void finish_rows(std::size_t count);
  void discard_unfinished() { truncate(size_); }

  /// Appends some rows of another batch of the same schema, with their times and kinds.
  void append_rows(const ColumnBatch& source, std::span<const std::uint32_t> rows);

  std::size_t bytes_of(std::size_t index) const override;
  void reserve(std::size_t capacity) override;
  void truncate(std::size_t size) override;
  void append(Batch& source, std::size_t from, std::size_t to, bool move) override;
  void swap_records(Batch& other) override;

private:
  /// In the times, tags and kinds. Columns grow by themselves.
  void make_room(std::size_t rows) {
    if (rows > capacity_) [[unlikely]] {
      grow(rows);
    }
  }
  void grow(std::size_t rows);
  void encode_values(std::string& out, std::size_t from) const override;
  void decode_values(std::string_view& in, std::size_t count) override;

  SchemaPtr schema_;
  std::vector<Column> columns_;
  std::unique_ptr<RowKind[]> kinds_;
};

/// For a batch whose record type has a schema.
inline ColumnBatch& as_columns(Batch& batch) { return static_cast<ColumnBatch&>(batch); }
inline const ColumnBatch& as_columns(const Batch& batch) { return static_cast<const ColumnBatch&>(batch); }

/// The record type of a stream of column batches.
inline RecordType record_type(SchemaPtr schema) { return {.schema = std::move(schema)}; }

}  // namespace weir::detail
