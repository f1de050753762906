#include <fmt/format.h>

#include <charconv>
#include <filesystem>

#include "connector.hpp"
#include "connectors/files/src/custom_formats.hpp"
#include "formats/src/line_decoding.hpp"
#include "io/src/any_file_system.hpp"
#include "lake_options.hpp"
#include "weir/detail/vertices.hpp"

namespace weir::detail::query {
namespace {

/// A column that has one value for all rows of a file.
using ConstantColumns = std::vector<std::pair<MetadataColumn, Value>>;

/// Where a file's rows end.
struct RowLines {
  /// Unset if each line is a row.
  std::optional<CsvDialect> csv;

  std::string_view first(std::string_view text) const {
    return csv ? csv->first_row(text) : text.substr(0, text.find('\n'));
  }
  std::uint32_t lines_in(std::string_view row) const {
    return csv ? 1 + static_cast<std::uint32_t>(std::ranges::count(row, '\n')) : 1;
  }
};

class FileRowDecoder final : public Decoder {
public:
  FileRowDecoder(std::unique_ptr<RowParser> parser, std::optional<CsvDialect> csv, ConstantColumns constants)
      : parser_{std::move(parser)}, csv_{csv}, constants_{std::move(constants)} {}

  std::size_t chunk_length(std::string_view bytes) const override {
    return csv_ ? csv_->whole_length(bytes) : bytes.rfind('\n') + 1;
  }

  void decode_chunk(std::string_view chunk, Batch& batch, ChunkIndex& index) override {
    ColumnBatch& rows = as_columns(batch);
    const RowLines lines{csv_ && csv_->may_join_lines(chunk) ? csv_ : std::nullopt};
    index.nulled = {};
    const auto parse_line = [&](std::string_view line, ChunkIndex::Entry entry) {
      if (line.ends_with('\r')) line.remove_suffix(1);
      if (auto error = parser_->parse(line, rows))
        index.bad.push_back({index.good.size(), entry, std::move(error->cause), std::string{line}});
      while (index.good.size() < rows.size()) index.good.push_back(entry);
      if (parser_->nulled.empty()) return;
      if (index.nulled.count == 0)
        index.nulled = {.first_line = entry.first_line, .first_cause = parser_->nulled.front()};
      index.nulled.count += std::exchange(parser_->nulled, {}).size();
    };
    parser_->start_chunk(chunk);
    for_each_line(chunk, lines, batch, index, parse_line,
                  [&](ChunkIndex::Place& place) { parser_->parse_usual_lines(place, rows, index.good); });
    for (const auto& [column, value] : constants_) column.fill(rows, 0, value);
    pad_columns(rows);
    for (Column& column : rows.columns()) column.drop_needless_validity();
  }

  std::optional<ValueError> decode_line(std::string_view line, Batch& batch) override {
    const std::size_t first = batch.size();
    auto error = parser_->parse(line, as_columns(batch));
    for (const auto& [column, value] : constants_) column.fill(as_columns(batch), first, value);
    pad_columns(as_columns(batch));
    return error;
  }

  std::optional<ValueError> decode_message(std::string_view message, Batch& batch) override {
    const std::string padded = std::string{message}.append(text_padding, '\0');
    return decode_line({padded.data(), message.size()}, batch);
  }

private:
  std::unique_ptr<RowParser> parser_;
  std::optional<CsvDialect> csv_;
  ConstantColumns constants_;
};

const MetadataTypes& file_metadata() {
  static const MetadataTypes types{{"file.path", DataType::string()},
                                   {"file.name", DataType::string()},
                                   {"file.size", DataType::bigint()},
                                   {"file.modification-time", DataType::timestamp_ltz(3)}};
  return types;
}

Value metadata_of_file(const std::string& key, const std::string& path) {
  if (key == "file.path") return is_remote(path) ? path : std::filesystem::absolute(path).string();
  if (key == "file.name") return path.substr(path.rfind('/') + 1);
  const FileStatus status = any_file_system()->status(path);
  if (status.kind != FileStatus::Kind::file) return {};
  return key == "file.size" ? static_cast<std::int64_t>(status.size) : status.modified / nanos_per_milli;
}

/// Also as ISO 8601 spells it, with a T and perhaps a Z.
Value partition_timestamp(const Conversion& local, const Conversion& in_utc, const Value& value) {
  std::string text{value.text()};
  std::ranges::replace(text, 'T', ' ');
  return text.ends_with('Z') ? in_utc(text.substr(0, text.size() - 1)) : local(text);
}

/// The columns whose values a file's path or status tells.
struct ColumnsOfFile {
  MetadataColumns metadata;
  /// Each key is a column's name.
  MetadataColumns partitions;
  std::string null_name;

  ConstantColumns values_for(const std::string& path) const {
    ConstantColumns constants;
    for (const MetadataColumn& column : metadata) constants.emplace_back(column, metadata_of_file(column.key, path));
    const auto values = partition_values_in(path, null_name);
    for (const MetadataColumn& column : partitions) {
      const auto found = std::ranges::find(values, column.key, &PartitionValue::column);
      if (found == values.end()) {
        throw ValueError{fmt::format("the table is partitioned by {0}, and this file is in no folder named {0}=...",
                                     printable(column.key))};
      }
      constants.emplace_back(MetadataColumn{{}, column.column, std::identity{}},
                             found->value ? column.convert(*found->value) : Value{});
    }
    return constants;
  }

  /// The same as one row, whose columns are named as they are in `read`.
  std::unique_ptr<ColumnBatch> row_for(const std::string& path, const Schema& read) const {
    const ConstantColumns constants = values_for(path);
    std::vector<Field> fields;
    for (const auto& [column, value] : constants) fields.push_back(read.fields()[column.column]);
    auto row = std::make_unique<ColumnBatch>(make_schema(std::move(fields)));
    for (std::size_t i = 0; i < constants.size(); ++i) {
      const auto& [column, value] = constants[i];
      append_value(row->column(i), value.is_null() ? value : column.convert(value));
    }
    row->finish_row();
    return row;
  }
};

class FilesystemConnector final : public Connector {
public:
  FilesystemConnector(const TablePtr& declared, const Zone& zone, OptionReader& options)
      : Connector{declared, zone},
        path_{plain_path(options.required("path"))},
        format_{format_named_by("format", options, physical_fields({}, table->partition_keys))},
        monitor_{options.duration("source.monitor-interval")},
        text_codec_{codec_named(options.choice("sink.compression", {"none", "gzip", "zstd"}))} {
    try {
      lake_ = lake_spec_from(options, path_, partition_names());
    } catch (const Mistake&) {
      throw;
    } catch (const UsageError& error) {
      throw options.mistake("path", error.what());
    }
    if (format_.registered_schema)
      throw options.mistake("format", "a file holds its own schema. Use the format 'avro'.");
    if (format_.row_file && text_codec_ != Codec::none)
      throw options.mistake("sink.compression", "this is for text. Use 'parquet.compression' or 'avro.codec'.");
    check_metadata(file_metadata(), format_.metadata);
    options.lacks({"source.path.regex-pattern"});
    options.not_needed({"source.report-statistics"});
    gives = takes = format_.has_changes ? ChangeMode::retractions : ChangeMode::inserts;
    ends = !monitor_;
    ignores_bad_rows = format_.ignores_errors;
    reads_parts_of_rows = format_.reads_parts_of_rows || format_.row_file;
    refuses_rows = format_.row_file || !table->partition_keys.empty();
    location = lake_.folder + '/';
    is_folder = true;
    reads_typed_files = format_.row_file.has_value();
  }

  std::vector<BuiltInSource> sources(const Columns& fields) const override {
    const SchemaPtr schema = read_schema(fields);
    const ColumnsOfFile of_file{metadata_among(fields, file_metadata()), partitions_among(fields), lake_.null_name};
    OwnFormat format{.rows = format_.row_file};
    format.constants = [of_file, schema](const std::string& path, const Schema&) {
      return of_file.row_for(path, *schema);
    };
    if (!format_.row_file) format.read_head = text_heads(fields, of_file);
    BuiltInSource source = files_in_own_format({path_}, record_type(schema), format);
    if (monitor_) follow_files(source, *monitor_);
    return {source};
  }

  Cursor write(const Cursor& rows, const SchemaPtr& schema) const override {
    LakeSpec spec = lake_;
    spec.type = record_type(schema);
    const Columns fields = written_fields();
    for (const std::size_t key : table->partition_keys) {
      const auto column = static_cast<std::size_t>(std::ranges::find(fields, key) - fields.begin());
      spec.columns.push_back({table->fields[key].field.name, partition_text(column)});
    }
    const FormatFields stored = physical_fields(fields, table->partition_keys);
    if (stored.empty()) throw Mistake{table->name.place, "a table cannot be partitioned by all of its columns."};
    std::vector<LeafField> leaves;
    for (const FormatField& each : stored) leaves.push_back({each.field.name, *each.column, nullptr});
    const OutputFormat output = format_.row_file
                                    ? format_.row_file_output(spec.type, RowMaker{spec.type, leaves})
                                    : text_output([write = format_.make_writer(stored)] { return line_encoder(write); },
                                                  format_.extension, text_codec_);
    spec.make_format = [output] { return OutputFormat{output}; };
    return add_sink(rows, /*blocking=*/true, lake_sinks(std::move(spec)));
  }

private:
  std::vector<std::string> partition_names() const {
    std::vector<std::string> names;
    names.reserve(table->partition_keys.size());
    for (const std::size_t key : table->partition_keys) names.push_back(table->fields[key].field.name);
    return names;
  }

  MetadataColumns partitions_among(const Columns& fields) const {
    MetadataColumns partitions;
    for (std::size_t column = 0; column < fields.size(); ++column) {
      const Field& field = table->fields[fields[column]].field;
      if (std::ranges::count(table->partition_keys, fields[column]) == 0) continue;
      Conversion convert = find_conversion(DataType::string(), field.type, zone_);
      if (!convert) throw Mistake{table->name.place, "a table cannot be partitioned by " + field.type.text() + '.'};
      if (field.type.is_timestamp())
        convert = std::bind_front(partition_timestamp, convert, find_conversion(DataType::string(), field.type, {}));
      partitions.push_back({field.name, column, std::move(convert)});
    }
    return partitions;
  }

  /// As in Flink, the empty string goes into the partition of NULL.
  decltype(PartitionColumn::text_of) partition_text(std::size_t column) const {
    return [column, zone = zone_](Batch& rows, std::size_t row, std::string& text) {
      const Column& values = as_columns(rows).column(column);
      if (values.is_null(row)) return false;
      if (values.type().holds_characters()) text = values.text(row);
      else text = text_of(value_at(values, row), values.type(), zone);
      return !text.empty();
    };
  }

  ReadFileHead text_heads(const Columns& fields, const ColumnsOfFile& of_file) const {
    const auto make_parser = [make = format_.make_parser, read = physical_fields(fields, table->partition_keys),
                              metadata = metadata_among(fields, format_.metadata)] { return make(read, metadata); };
    return [make_parser, of_file, csv = format_.csv](const FileStart& start) -> std::optional<FileHead> {
      if (!start.ended && start.bytes.size() < byte_order_mark.size() && byte_order_mark.starts_with(start.bytes))
        return std::nullopt;
      if (const auto other = row_file_format_of(start.bytes))
        throw ValueError{fmt::format("this file is {}, which is not the table's 'format'", name_of(*other))};
      const ConstantColumns constants = of_file.values_for(std::string{start.path});
      return FileHead{.bytes = start.bytes.starts_with(byte_order_mark) ? byte_order_mark.size() : 0,
                      .make_decoder = [=] { return std::make_unique<FileRowDecoder>(make_parser(), csv, constants); }};
    };
  }

  std::string path_;
  RowFormat format_;
  std::optional<Duration> monitor_;
  Codec text_codec_;
  LakeSpec lake_;
};

}  // namespace

std::shared_ptr<Connector> filesystem_connector(const TablePtr& table, const Zone& zone, OptionReader& options) {
  return std::make_shared<FilesystemConnector>(table, zone, options);
}

}  // namespace weir::detail::query
