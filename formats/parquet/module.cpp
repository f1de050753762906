// Parquet through Apache Arrow. This is the whole of libweir_parquet.so.

#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/compression.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>
#include <parquet/file_reader.h>

#include <algorithm>

#include "formats/src/parquet_module.hpp"

namespace weir::detail {
namespace {

void check(const arrow::Status& status) {
  if (!status.ok()) throw std::runtime_error{status.message()};
}

template <class T>
T checked(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

class CallbackFile final : public arrow::io::RandomAccessFile {
public:
  CallbackFile(std::int64_t size, ParquetModule::ReadAt read_at) : size_{size}, read_at_{std::move(read_at)} {}

  arrow::Status Close() override { return {}; }
  bool closed() const override { return false; }
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Result<std::int64_t> GetSize() override { return size_; }
  arrow::Status Seek(std::int64_t position) override {
    position_ = std::clamp<std::int64_t>(position, 0, size_);
    return {};
  }

  arrow::Result<std::int64_t> Read(std::int64_t count, void* out) override {
    count = std::clamp<std::int64_t>(count, 0, size_ - position_);
    if (!read_at_(position_, {static_cast<char*>(out), static_cast<std::size_t>(count)}))
      return arrow::Status::IOError("it could not be read");
    position_ += count;
    return count;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t count) override {
    ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateBuffer(std::clamp<std::int64_t>(count, 0, size_ - position_)));
    ARROW_RETURN_NOT_OK(Read(buffer->size(), buffer->mutable_data()));
    return buffer;
  }

private:
  std::int64_t size_;
  ParquetModule::ReadAt read_at_;
  std::int64_t position_ = 0;
};

class CallbackStream final : public arrow::io::OutputStream {
public:
  explicit CallbackStream(ParquetModule::Write write) : write_{std::move(write)} {}

  arrow::Status Close() override { return {}; }
  bool closed() const override { return false; }
  arrow::Result<std::int64_t> Tell() const override { return written_; }
  using OutputStream::Write;
  arrow::Status Write(const void* bytes, std::int64_t count) override {
    written_ += count;
    const bool done = write_({static_cast<const char*>(bytes), static_cast<std::size_t>(count)});
    return done ? arrow::Status{} : arrow::Status::IOError("it could not be written");
  }

private:
  ParquetModule::Write write_;
  std::int64_t written_ = 0;
};

class RowGroup final : public ParquetRowGroup {
public:
  explicit RowGroup(std::unique_ptr<arrow::RecordBatchReader> reader) : reader_{std::move(reader)} {}

  std::optional<std::size_t> next(ArrowArray& rows) override {
    const auto batch = checked(reader_->Next());
    if (!batch) return std::nullopt;
    check(batch->ValidateFull());
    check(arrow::ExportRecordBatch(*batch, &rows));
    return arrow::util::TotalBufferSize(*batch);
  }

private:
  std::unique_ptr<arrow::RecordBatchReader> reader_;
};

using SchemaFields = std::vector<parquet::arrow::SchemaField>;

/// Adds the leaves under the field that `path` names, or under all if it is empty.
void add_leaves(const SchemaFields& fields, std::span<const std::string> path, std::vector<int>& leaves) {
  for (const auto& field : fields) {
    if (!path.empty() && field.field->name() != path[0]) continue;
    if (field.is_leaf()) leaves.push_back(field.column_index);
    add_leaves(field.children, path.subspan(path.empty() ? 0 : 1), leaves);
  }
}

class Input final : public ParquetInput {
public:
  Input(std::shared_ptr<CallbackFile> file, bool int96_as_nanoseconds) {
    parquet::ReaderProperties pages;
    pages.set_page_checksum_verification(true);
    // So a row group's reader takes all its bytes when it is made, on the caller's thread.
    pages.disable_buffered_stream();
    parquet::ArrowReaderProperties arrays{/*use_threads=*/false};
    arrays.set_pre_buffer(false);
    arrays.set_coerce_int96_timestamp_unit(int96_as_nanoseconds ? arrow::TimeUnit::NANO : arrow::TimeUnit::MICRO);
    parquet::arrow::FileReaderBuilder builder;
    check(builder.Open(std::move(file), pages));
    metadata_ = builder.raw_reader()->metadata();
    for (int leaf = 0; leaf < metadata_->num_columns(); ++leaf)
      arrays.set_read_dictionary(leaf, repeats_its_texts(leaf));
    reader_ = checked(builder.properties(arrays)->Build());
    add_leaves(reader_->manifest().schema_fields, {}, leaves_);
  }

  void describe(ArrowSchema& schema) override {
    check(arrow::ExportSchema(*checked(reader_->GetRecordBatchReader({}, leaves_))->schema(), &schema));
  }

  void choose(const std::vector<std::vector<std::string>>& paths) override {
    leaves_.clear();
    for (const auto& path : paths) add_leaves(reader_->manifest().schema_fields, path, leaves_);
    // It is one setting for the readers of all row groups.
    std::int64_t rows = std::numeric_limits<std::int32_t>::max();
    for (int group = 0; group < row_groups(); ++group) rows = std::min(rows, rows_per_batch(group));
    reader_->set_batch_size(rows);
  }

  int row_groups() const override { return metadata_->num_row_groups(); }
  std::int64_t rows_in(int group) const override { return metadata_->RowGroup(group)->num_rows(); }

  std::unique_ptr<ParquetRowGroup> read(int group) override {
    return std::make_unique<RowGroup>(checked(reader_->GetRecordBatchReader({group}, leaves_)));
  }

private:
  /// Such a column is handed on as its dictionary and indices, so each text is copied and checked once for many rows.
  bool repeats_its_texts(int leaf) const {
    // What Parquet spends on the length alone of a text that it spells out.
    constexpr std::int64_t bytes_per_value = 4;
    const parquet::ColumnDescriptor& column = *metadata_->schema()->Column(leaf);
    if (row_groups() == 0 || !column.logical_type()->is_string() || column.path()->ToDotVector().size() > 1)
      return false;
    const auto chunk = metadata_->RowGroup(0)->ColumnChunk(leaf);
    return chunk->has_dictionary_page() && chunk->total_uncompressed_size() / bytes_per_value < chunk->num_values();
  }

  /// Few enough to be small in memory if they are long.
  std::int64_t rows_per_batch(int group) const {
    constexpr std::int64_t most_rows = 65'536;
    constexpr std::int64_t most_bytes = 2 << 20;
    const auto metadata = metadata_->RowGroup(group);
    std::int64_t row_bytes = 1;
    for (const int leaf : leaves_)
      row_bytes += std::clamp<std::int64_t>(
          metadata->ColumnChunk(leaf)->total_uncompressed_size() / std::max<std::int64_t>(rows_in(group), 1), 0,
          most_bytes);
    return std::clamp<std::int64_t>(most_bytes / row_bytes, 1, most_rows);
  }

  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::vector<int> leaves_;
};

class Output final : public ParquetOutput {
public:
  Output(ArrowSchema& schema, const std::string& codec, ParquetModule::Write write)
      : schema_{checked(arrow::ImportSchema(&schema))} {
    parquet::WriterProperties::Builder pages;
    pages.compression(checked(arrow::util::Codec::GetCompressionType(codec)))->enable_page_checksum();
    writer_ = checked(parquet::arrow::FileWriter::Open(
        *schema_, arrow::default_memory_pool(), std::make_shared<CallbackStream>(std::move(write)), pages.build()));
  }

  void write_row_group(ArrowArray& rows) override {
    const auto batch = checked(arrow::ImportRecordBatch(&rows, schema_));
    check(writer_->NewRowGroup());
    for (const auto& column : batch->columns()) check(writer_->WriteColumnChunk(*column));
  }

  void finish() override { check(writer_->Close()); }

private:
  std::shared_ptr<arrow::Schema> schema_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
};

class Module final : public ParquetModule {
  std::unique_ptr<ParquetInput> open(std::uint64_t size, ReadAt read_at, bool int96_as_nanoseconds) const override {
    return std::make_unique<Input>(std::make_shared<CallbackFile>(size, std::move(read_at)), int96_as_nanoseconds);
  }

  std::unique_ptr<ParquetOutput> create(ArrowSchema& schema, const std::string& codec, Write write) const override {
    return std::make_unique<Output>(schema, codec, std::move(write));
  }
};

}  // namespace
}  // namespace weir::detail

const weir::detail::ParquetModule* weir_parquet_module_1() {
  static const weir::detail::Module module;
  return &module;
}
