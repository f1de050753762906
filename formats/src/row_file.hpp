#pragma once

#include <map>

#include "core/src/column_batch.hpp"
#include "formats/src/value_error.hpp"
#include "io/src/file_system.hpp"

// Files that hold typed rows, in parts that can be decoded side by side. What is damaged throws ValueError with a
// clause.

namespace weir::detail {

enum class RowFileFormat : std::uint8_t { parquet, avro };

/// By a file's first bytes. Nothing for any other file.
std::optional<RowFileFormat> row_file_format_of(std::string_view start);
std::optional<RowFileFormat> row_file_format_of(FileReader& file);
std::string_view name_of(RowFileFormat format);

/// Rows that are decoded, and still in the compact form that their format leaves them in.
class DecodedRows {
public:
  virtual ~DecodedRows() = default;
  virtual std::size_t size() const = 0;
  /// About how much memory they take.
  virtual std::size_t bytes() const = 0;
  virtual std::unique_ptr<ColumnBatch> slice(std::size_t from, std::size_t to) = 0;
};

/// A row group, or some blocks, with all the bytes that it needs. It may be used on another thread than its file's.
class RowPart {
public:
  virtual ~RowPart() = default;
  /// Its next rows. Null at its end.
  virtual std::unique_ptr<DecodedRows> next_rows() = 0;

  /// How many of the file's rows come before it.
  std::uint64_t first_row = 0;
  /// How much of the file is needed to get to its end, and how much memory it holds.
  std::uint64_t end_offset = 0;
  std::uint64_t bytes = 0;
};

/// For one thread at a time. It outlives its parts and their rows, and the FileReader outlives it.
class RowFile {
public:
  virtual ~RowFile() = default;

  /// Chooses what is decoded: `schema` without some columns, or without some fields of ROWs.
  virtual void select(SchemaPtr needed) = 0;
  /// The next part that has a row from `row` on. Null if there is none, or none that is whole yet.
  virtual std::unique_ptr<RowPart> next_part(std::uint64_t row) = 0;
  /// After the last part: whether the file ends in the middle of another.
  virtual bool is_cut_short() const { return false; }
  /// About how many bytes follow the parts so far.
  virtual std::uint64_t bytes_left() const = 0;

  SchemaPtr schema;
  /// The columns that SQL has no type for, each with the reason. They are not in the schema.
  std::map<std::string, std::string> unreadable;
  /// How many bytes come before the first part.
  std::uint64_t header_bytes = 0;
};

/// Null if the file lacks the header or footer that describes it, as it does while it is written.
/// Parquet's oldest timestamps are read to the microsecond, which reaches further, unless `nanoseconds` is set.
std::unique_ptr<RowFile> open_row_file(RowFileFormat format, FileReader& file, bool nanoseconds = false);

}  // namespace weir::detail
