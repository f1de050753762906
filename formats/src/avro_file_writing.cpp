#include "avro_binary.hpp"
#include "avro_file.hpp"
#include "avro_writer.hpp"
#include "row_converter.hpp"

namespace weir::detail {
namespace {

/// In memory, before it is encoded.
constexpr std::size_t avro_block_bytes = 256 << 10;

struct AvroFileSpec {
  Codec codec;
  std::string schema_text;
  AvroTypePtr type;
};

class AvroFileEncoder final : public RowsEncoder {
public:
  AvroFileEncoder(const RecordType& type, const RowMaker& maker, FileOutput output, AvroFileSpec spec)
      : RowsEncoder{type, maker, std::move(output), avro_block_bytes},
        spec_{std::move(spec)},
        sync_{to_bytes(std::pair{hash_bytes(output_.series), hash_bytes(output_.series + spec_.schema_text)})} {}

  WrittenHead head() const override { return WrittenHead::of(header()); }

private:
  std::string header() const {
    const Codec codec = spec_.codec;
    std::string bytes{avro_magic};
    put_avro_long(bytes, 2);
    put_avro_bytes(bytes, "avro.schema");
    put_avro_bytes(bytes, spec_.schema_text);
    put_avro_bytes(bytes, "avro.codec");
    put_avro_bytes(bytes, codec == Codec::none      ? "null"
                          : codec == Codec::deflate ? "deflate"
                          : codec == Codec::zstd    ? "zstandard"
                                                    : "snappy");
    put_avro_long(bytes, 0);
    return bytes + sync_;
  }

  void write_rows(ColumnBatch& rows) override {
    std::string records;
    std::int64_t count = 0;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const std::size_t start = records.size();
      try {
        write_avro_record(records, *spec_.type, rows.columns(), row);
        ++count;
      } catch (const ValueError& error) {
        records.resize(start);
        output_.refuse(error.cause, row_as_json(rows, row));
      }
    }
    std::string packed;
    compress(packed, records, spec_.codec);
    std::string block = std::exchange(started_, true) ? "" : header();
    put_avro_long(block, count);
    put_avro_bytes(block, packed);
    output_.write(block += sync_);
  }

  AvroFileSpec spec_;
  std::string sync_;
  bool started_ = false;
};

}  // namespace

TypedOutput avro_output(Codec codec, AvroTimestamps timestamps) {
  return [codec, timestamps](const RecordType& type, const RowMaker& maker) {
    AvroFileSpec spec{codec == Codec::gzip ? Codec::deflate : codec,
                      avro_schema_text(maker.schema()->row_type(), timestamps)};
    spec.type = parse_avro_schema(spec.schema_text);
    return OutputFormat{.extension = ".avro", .open = [=](FileOutput output) {
                          return std::make_unique<AvroFileEncoder>(type, maker, std::move(output), spec);
                        }};
  };
}

}  // namespace weir::detail
