#include "row_format.hpp"

#include "formats/src/csv_cells.hpp"
#include "formats/src/parquet_file.hpp"
#include "formats/src/text.hpp"

namespace weir::detail::query {
namespace {

class RawParser final : public RowParser {
public:
  explicit RawParser(FormatField field) : field_{std::move(field)} {}

private:
  void append_rows(std::string_view bytes, ColumnBatch& rows) override {
    if (field_.column) {
      if (field_.field.type.holds_characters()) check_utf8(bytes);
      rows.column(*field_.column).pad_with_nulls(rows.size());
      rows.column(*field_.column).append_text(bytes);
    }
    rows.finish_row();
  }

  FormatField field_;
};

RowFormat raw_format(OptionReader& options, const std::string& prefix, const std::string& option,
                     const FormatFields& fields) {
  options.choice(prefix + "charset", {"UTF-8"});
  options.text(prefix + "endianness");
  if (fields.size() != 1 || fields[0].field.type.layout() != Layout::text)
    throw options.mistake(option, "in Weir the raw format is for one column, of STRING or BYTES.");
  RowFormat format{.extension = ".txt"};
  format.make_parser = [](const FormatFields& read, const auto&) { return std::make_unique<RawParser>(read[0]); };
  format.make_writer = [](const FormatFields& written) -> RowWriter {
    return [column = *written[0].column](std::string& out, const ColumnBatch& rows, std::size_t row) {
      out += rows.column(column).text(row);
      return !rows.column(column).is_null(row);
    };
  };
  return format;
}

}  // namespace

void pad_columns(ColumnBatch& rows) {
  for (Column& column : rows.columns()) column.pad_with_nulls(rows.size());
}

void MetadataColumn::fill(ColumnBatch& rows, std::size_t first_row, const Value& value) const {
  Column& out = rows.column(column);
  out.pad_with_nulls(first_row);
  const Value converted = value.is_null() ? value : convert(value);
  while (out.size() < rows.size()) append_value(out, converted);
}

std::optional<ValueError> RowParser::parse(std::string_view bytes, ColumnBatch& rows) {
  const std::size_t size = rows.size();
  const std::size_t nulled_before = nulled.size();
  try {
    append_rows(bytes, rows);
    return std::nullopt;
  } catch (ValueError& error) {
    pad_columns(rows);
    rows.truncate(size);
    nulled.resize(nulled_before);
    return std::move(error);
  }
}

RowFormat parquet_format(OptionReader& options, const std::string& prefix) {
  const std::string codec = options.choice(prefix + "compression", {"SNAPPY", "UNCOMPRESSED", "GZIP", "ZSTD"});
  for (const char* name :
       {"utc-timezone", "batch-size", "block.size", "page.size", "timestamp.time.unit", "write.int64.timestamp"})
    options.not_needed({prefix + name});
  return {.row_file = RowFileFormat::parquet, .row_file_output = parquet_output(codec_named(codec))};
}

Codec codec_named(const std::string& name) {
  if (same_name(name, "snappy")) return Codec::snappy;
  if (same_name(name, "gzip") || same_name(name, "deflate")) return Codec::gzip;
  return same_name(name, "zstd") || same_name(name, "zstandard") ? Codec::zstd : Codec::none;
}

RowFormat format_named_by(const std::string& option, OptionReader& options, const FormatFields& fields) {
  options.required(option);
  const std::string name = options.choice(option, {"csv", "json", "raw", "debezium-json", "canal-json", "parquet",
                                                   "avro", "avro-confluent", "debezium-avro-confluent"});
  const std::string prefix = option.substr(0, option.rfind("format")) + name + '.';
  RowFormat format = name == "csv"                       ? csv_format(options, prefix, fields)
                     : name == "json"                    ? json_format(options, prefix)
                     : name == "raw"                     ? raw_format(options, prefix, option, fields)
                     : name == "parquet"                 ? parquet_format(options, prefix)
                     : name == "avro"                    ? avro_format(options, prefix)
                     : name == "avro-confluent"          ? confluent_format(options, prefix)
                     : name == "debezium-avro-confluent" ? debezium_confluent_format(options, prefix)
                     : name == "canal-json"              ? canal_format(options, prefix)
                                                         : debezium_format(options, prefix);
  options.ignore_unknown(prefix);
  return format;
}

}  // namespace weir::detail::query
