#include <fmt/format.h>

#include <charconv>
#include <filesystem>

#include "connector.hpp"
#include "connectors/files/src/custom_formats.hpp"
#include "formats/src/line_decoding.hpp"
#include "io/src/file_system.hpp"

namespace weir::detail::query {
namespace {

/// A column that has one value for all rows of a file.
using FileConstants = std::vector<std::pair<MetadataColumn, Value>>;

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
  FileRowDecoder(std::unique_ptr<RowParser> parser, std::optional<CsvDialect> csv, FileConstants constants)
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
  FileConstants constants_;
};

const MetadataTypes& file_metadata() {
  static const MetadataTypes types{{"file.path", DataType::string()},
                                   {"file.name", DataType::string()},
                                   {"file.size", DataType::bigint()},
                                   {"file.modification-time", DataType::timestamp_ltz(3)}};
  return types;
}

Value metadata_of_file(const std::string& key, const std::filesystem::path& path) {
  if (key == "file.path") return std::filesystem::absolute(path).string();
  if (key == "file.name") return path.filename().string();
  std::error_code gone;
  const auto size = static_cast<std::int64_t>(std::filesystem::file_size(path, gone));
  const auto changed = std::chrono::file_clock::to_sys(std::filesystem::last_write_time(path, gone));
  if (gone) return {};
  return key == "file.size" ? size : millis(std::chrono::floor<Duration>(changed));
}

/// From a folder named as in region=north, with Hive's escapes.
std::string partition_value(const std::string& column, const std::filesystem::path& path) {
  for (const auto& folder : path.parent_path()) {
    if (!folder.string().starts_with(column + '=')) continue;
    std::string value = folder.string().substr(column.size() + 1);
    for (std::size_t at = value.find('%'); at != npos && at + 2 < value.size(); at = value.find('%', at + 1)) {
      std::uint8_t code = 0;
      if (std::from_chars(&value[at + 1], &value[at + 3], code, 16).ptr == &value[at + 3])
        value.replace(at, 3, 1, static_cast<char>(code));
    }
    return value;
  }
  throw ValueError{
      fmt::format("the table is partitioned by {0}, and this file is in no folder named {0}=...", printable(column))};
}

class FilesystemConnector final : public Connector {
public:
  FilesystemConnector(const TablePtr& declared, const Zone& zone, OptionReader& options)
      : Connector{declared, zone},
        path_{plain_path(options.required("path"))},
        format_{format_named_by("format", options, physical_fields({}, table->partition_keys))},
        monitor_{options.duration("source.monitor-interval")},
        null_partition_{options.text("partition.default-name").value_or("__DEFAULT_PARTITION__")} {
    if (path_.find("://") != npos)
      throw lacking(table->options.at("path").place, "tables in other file systems than the local one");
    check_metadata(file_metadata(), format_.metadata);
    options.lacks({"source.path.regex-pattern", "sink.partition-commit."});
    options.not_needed({"sink.rolling-policy.", "auto-compaction", "compaction.", "sink.shuffle-by-partition",
                        "source.report-statistics", "partition.time-extractor."});
    gives = takes = format_.has_changes ? ChangeMode::retractions : ChangeMode::inserts;
    ends = !monitor_;
    ignores_bad_rows = format_.ignores_errors;
    reads_parts_of_rows = format_.reads_parts_of_rows;
    location = (std::filesystem::absolute(path_) / "").lexically_normal();
  }

  std::vector<BuiltInSource> sources(const Columns& fields) const override {
    MetadataColumns partitions;
    for (std::size_t column = 0; column < fields.size(); ++column) {
      const Field& field = table->fields[fields[column]].field;
      if (std::ranges::count(table->partition_keys, fields[column]) == 0) continue;
      partitions.push_back({field.name, column, find_conversion(DataType::string(), field.type, zone_)});
      if (!partitions.back().convert)
        throw Mistake{table->name.place, "a table cannot be partitioned by " + field.type.text() + '.'};
    }
    const auto make_parser = [make = format_.make_parser, read = physical_fields(fields, table->partition_keys),
                              metadata = metadata_among(fields, format_.metadata)] { return make(read, metadata); };
    const auto read_head = [make_parser, partitions, of_file = metadata_among(fields, file_metadata()),
                            csv = format_.csv,
                            null_partition = null_partition_](const FileStart& start) -> std::optional<FileHead> {
      if (!start.ended && start.bytes.size() < byte_order_mark.size() && byte_order_mark.starts_with(start.bytes))
        return std::nullopt;
      FileConstants constants;
      for (const MetadataColumn& column : of_file)
        constants.emplace_back(column, metadata_of_file(column.key, start.path));
      for (const MetadataColumn& column : partitions) {
        const std::string text = partition_value(column.key, start.path);
        constants.emplace_back(MetadataColumn{{}, column.column, std::identity{}},
                               text == null_partition ? Value{} : column.convert(text));
      }
      return FileHead{.bytes = start.bytes.starts_with(byte_order_mark) ? byte_order_mark.size() : 0,
                      .make_decoder = [=] { return std::make_unique<FileRowDecoder>(make_parser(), csv, constants); }};
    };
    BuiltInSource source = files_in_own_format({path_}, record_type(read_schema(fields)), read_head);
    if (monitor_) follow_files(source, *monitor_);
    return {source};
  }

  Cursor write(const Cursor& rows, const SchemaPtr& schema) const override {
    if (!table->partition_keys.empty()) throw lacking(table->name.place, "INSERT into a partitioned table");
    const auto make_encoder = [write = format_.make_writer(physical_fields(written_fields()))](const RecordType&) {
      return line_encoder(write);
    };
    return write_to(rows, directory_in_own_format(path_, make_encoder, format_.extension), record_type(schema));
  }

private:
  std::string path_;
  RowFormat format_;
  std::optional<Duration> monitor_;
  std::string null_partition_;
};

}  // namespace

std::shared_ptr<Connector> filesystem_connector(const TablePtr& table, const Zone& zone, OptionReader& options) {
  return std::make_shared<FilesystemConnector>(table, zone, options);
}

}  // namespace weir::detail::query
