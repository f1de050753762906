#include "column_fitter.hpp"
#include "core/src/arrow_export.hpp"
#include "nested_types.hpp"
#include "parquet_file.hpp"
#include "parquet_loading.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

/// In memory, before it is encoded.
constexpr std::size_t row_group_bytes = 16 << 20;

/// Parquet has no intervals, so they are their months or milliseconds. Throws UsageError for a ROW without fields.
DataType type_in_parquet(const DataType& type) {
  std::vector<Field> fields;
  for (const Field& field : type.fields()) fields.push_back({field.name, type_in_parquet(field.type)});
  if (type.id() == TypeId::row && fields.empty()) throw UsageError{"Parquet cannot hold a record without fields."};
  const DataType stored = type.id() == TypeId::interval_year_month ? DataType::integer()
                          : type.id() == TypeId::interval_day_time ? DataType::bigint()
                                                                   : with_parts(type, std::move(fields));
  return type.nullable() ? stored : stored.not_null();
}

class ParquetEncoder final : public RowsEncoder {
public:
  ParquetEncoder(const RecordType& type, const RowMaker& maker, FileOutput output, Codec codec)
      : RowsEncoder{type, maker, std::move(output), row_group_bytes}, codec_{codec} {
    const DataType stored = type_in_parquet(maker.schema()->row_type());
    schema_ = make_schema({stored.fields().begin(), stored.fields().end()});
  }

  ~ParquetEncoder() override {
    abandoned_ = true;
    file_.reset();
  }

  void finish() override {
    flush();
    if (file_) write_parquet([&] { file_->finish(); });
  }

  WrittenHead head() const override { return {.hash = hash_bytes(schema_->text())}; }

private:
  void write_rows(ColumnBatch& rows) override {
    ColumnBatch stored{schema_};
    for (std::size_t i = 0; i < rows.columns().size(); ++i) {
      Column& column = rows.column(i);
      stored.column(i) = ColumnFitter{column.type(), schema_->fields()[i].type, {}}.convert(column.share());
    }
    stored.finish_rows(rows.size());
    write_parquet([&] {
      if (!file_) create();
      ArrowArray array = export_batch(stored);
      file_->write_row_group(array);
    });
  }

  void create() {
    const auto gather = [this](std::string_view bytes) {
      constexpr std::size_t bytes_per_write = 1 << 20;
      // Arrow writes a footer when it is destroyed.
      return abandoned_ || calls_.call_back([&] {
        gathered_ += bytes;
        if (gathered_.size() >= bytes_per_write) output_.write(std::exchange(gathered_, {}));
      });
    };
    const char* const codec = codec_ == Codec::none   ? "uncompressed"
                              : codec_ == Codec::gzip ? "gzip"
                              : codec_ == Codec::zstd ? "zstd"
                                                      : "snappy";
    ArrowSchema described = export_schema(*schema_);
    file_ = parquet_module().create(described, codec, gather);
  }

  void write_parquet(FunctionRef<void()> action) {
    try {
      calls_.call(action);
    } catch (const ValueError& error) {
      throw Error{"a Parquet file cannot be written: " + error.cause + '.'};
    }
    output_.write(std::exchange(gathered_, {}));
  }

  Codec codec_;
  SchemaPtr schema_;
  ParquetCalls calls_;
  std::string gathered_;
  bool abandoned_ = false;
  std::unique_ptr<ParquetOutput> file_;
};

void join_parquet(Codec codec, std::span<const std::string> paths, FileSystem& files, const WriteBytes& write) {
  std::optional<ParquetEncoder> joined;
  for (const std::string& path : paths) {
    try {
      const auto bytes = files.open(path);
      const auto file = bytes ? open_parquet_file(*bytes, /*nanoseconds=*/true) : nullptr;
      if (!file) throw ValueError{"this file was deleted or cut short before it was committed"};
      file->select(file->schema);
      const RecordType type = record_type(file->schema);
      if (!joined) joined.emplace(type, RowMaker{type, std::vector<std::string>{}}, FileOutput{write}, codec);
      while (const auto part = file->next_part(0)) {
        while (const auto rows = part->next_rows())
          std::ignore = joined->add(*rows->slice(0, rows->size()), 0, rows->size());
      }
    } catch (const ValueError& error) {
      throw Error{printable(path) + ": " + error.cause + '.'};
    }
  }
  if (joined) joined->finish();
}

}  // namespace

TypedOutput parquet_output(Codec codec) {
  return [codec](const RecordType& type, const RowMaker& maker) {
    parquet_module();
    type_in_parquet(maker.schema()->row_type());
    return OutputFormat{
        .extension = ".parquet",
        .open =
            [=](FileOutput output) { return std::make_unique<ParquetEncoder>(type, maker, std::move(output), codec); },
        .join = std::bind_front(join_parquet, codec)};
  };
}

}  // namespace weir::detail
