#pragma once

#include "connectors/common/src/schema_registry.hpp"
#include "core/src/column_batch.hpp"
#include "formats/src/csv_splitter.hpp"
#include "formats/src/decoder.hpp"
#include "formats/src/file_encoder.hpp"
#include "formats/src/row_file.hpp"
#include "options.hpp"
#include "query/src/types/conversions.hpp"

// Flink's formats. They differ from Weir's own in formats/ wherever Flink's answers do: CSV has no header, names are
// exact, and values are rounded or made NULL.
namespace weir::detail::query {

/// A field of a message, and its column in the batch. One that is not read has none.
struct FormatField {
  Field field;
  std::optional<std::size_t> column;
  /// With each NOT NULL, which changes the bytes of Avro.
  DataType declared = field.type;
};
using FormatFields = std::vector<FormatField>;

/// A column that gets something that is known about a row, such as its file's name.
struct MetadataColumn {
  std::string key;
  std::size_t column = 0;
  /// To the column's type.
  Conversion convert;

  /// Gives this value to the rows from `first_row` to the batch's end. Throws ValueError.
  void fill(ColumnBatch& rows, std::size_t first_row, const Value& value) const;
};
using MetadataColumns = std::vector<MetadataColumn>;
using MetadataTypes = std::map<std::string, DataType>;

/// Turns a line or message into rows. For one thread at a time.
///
/// A column may stay shorter than its batch, and is then NULL from there on: `pad_columns` makes a batch whole.
class RowParser {
public:
  virtual ~RowParser() = default;

  /// For a format that asks a server. The context outlives the parser.
  virtual void start(InstanceContext& /*context*/) {}

  /// Appends all of a message's rows, or none and says why. The bytes are followed by `text_padding` more.
  std::optional<ValueError> parse(std::string_view bytes, ColumnBatch& rows);

  // A format may have a quicker way for the lines of a file.

  virtual void start_chunk(std::string_view /*chunk*/) {}
  /// Appends a row and an entry for each line from `place` on, up to the first that needs `parse`, and moves `place`.
  virtual void parse_usual_lines(ChunkIndex::Place& /*place*/, ColumnBatch& /*rows*/,
                                 std::vector<ChunkIndex::Entry>& /*entries*/) {}

  /// Why each value was made NULL, since the caller last cleared this.
  std::vector<std::string> nulled;

protected:
  /// Throws ValueError.
  virtual void append_rows(std::string_view bytes, ColumnBatch& rows) = 0;
};

void pad_columns(ColumnBatch& rows);

/// Appends a row as a message, without a line break. False if it has no bytes, as a NULL in the raw format has none.
using RowWriter = std::function<bool(std::string& out, const ColumnBatch& rows, std::size_t row)>;

struct RowFormat {
  std::string extension;
  /// Whether its messages can take rows back.
  bool has_changes = false;
  bool ignores_errors = false;
  /// Whether a ROW may be read as if it had only some of its fields.
  bool reads_parts_of_rows = false;
  /// Set if quotes can make one row of several lines.
  std::optional<CsvDialect> csv;
  MetadataTypes metadata;
  std::function<std::unique_ptr<RowParser>(const FormatFields&, const MetadataColumns&)> make_parser;
  std::function<RowWriter(const FormatFields&)> make_writer;
  /// Set if its messages start with the id of this schema, which `make_writer` leaves to the sink.
  std::function<RegisteredSchema(const FormatFields&)> registered_schema;
  /// Set if its files are not lines of messages. Parquet has only those.
  std::optional<RowFileFormat> row_file;
  TypedOutput row_file_output;
};

/// The format that an option such as 'value.format' names, for messages with these fields.
RowFormat format_named_by(const std::string& option, OptionReader& options, const FormatFields& fields);

/// As any format's options spell it.
Codec codec_named(const std::string& name);

// Each takes what its options' names start with, such as "value.json.".
RowFormat csv_format(OptionReader& options, const std::string& prefix, const FormatFields& fields);
RowFormat json_format(OptionReader& options, const std::string& prefix);
RowFormat debezium_format(OptionReader& options, const std::string& prefix);
RowFormat parquet_format(OptionReader& options, const std::string& prefix);
RowFormat avro_format(OptionReader& options, const std::string& prefix);
RowFormat confluent_format(OptionReader& options, const std::string& prefix);
RowFormat debezium_confluent_format(OptionReader& options, const std::string& prefix);
RowFormat canal_format(OptionReader& options, const std::string& prefix);

/// Debezium's "op" as the members of its envelope that hold rows, with their kinds. Empty for an unknown one.
std::vector<std::pair<const char*, RowKind>> debezium_changes(std::string_view op);
ValueError change_lacks(const char* member);

}  // namespace weir::detail::query
