#pragma once

#include "formats/src/encoder.hpp"
#include "query/src/binding/binder.hpp"
#include "query/src/formats/row_format.hpp"
#include "query/src/operators/operators.hpp"
#include "weir/detail/built_in.hpp"
#include "weir/detail/graph_cursor.hpp"

namespace weir::detail::query {

/// One table's way to its rows: Flink's options, put to one of Weir's own connectors. What it cannot do is a Mistake.
class Connector {
public:
  Connector(TablePtr declared, Zone zone) : table{std::move(declared)}, zone_{std::move(zone)} {}
  virtual ~Connector() = default;

  /// The schema in which it gives these of the table's stored fields.
  virtual SchemaPtr read_schema(const Columns& fields) const;
  /// Sources of such rows, which together are the table.
  virtual std::vector<BuiltInSource> sources(const Columns& fields) const;
  /// In place of those, for a table that is a stream of the job.
  virtual std::optional<Cursor> stream(const Columns& /*fields*/, bool /*all_watermarks*/) const {
    return std::nullopt;
  }
  /// `key` is among `fields`.
  virtual LookupSetup lookup(const Columns& fields, const Columns& key) const;

  /// The stored fields that an INSERT fills.
  Columns written_fields() const;
  /// Adds a sink for rows with those fields.
  virtual Cursor write(const Cursor& rows, const SchemaPtr& schema) const;

  const TablePtr table;
  ChangeMode gives = ChangeMode::inserts;
  ChangeMode takes = ChangeMode::inserts;
  /// Whether reading it comes to an end.
  bool ends = true;
  /// If not, its event time moves only when it ends.
  bool has_watermarks = true;
  bool ignores_bad_rows = false;
  /// Whether it has `lookup`. Another table that ends is read whole for a lookup join.
  bool answers_lookups = false;
  /// Whether it gives the same for a table whose ROWs lack the fields that are not needed.
  bool reads_parts_of_rows = false;
  /// Whether its sink may set rows aside.
  bool refuses_rows = false;
  /// Whether it reads Parquet or Avro files, whose batches come much faster than those of text.
  bool reads_typed_files = false;
  /// Whether its `location` is a folder.
  bool is_folder = false;
  /// The same for all tables over the same files or database table. Empty for any other.
  std::string location;
  std::optional<Duration> idle_timeout;
  std::optional<std::int64_t> sink_parallelism;

protected:
  /// The fields that are no metadata and not `left_out`, and where each is among `columns`.
  FormatFields physical_fields(const Columns& columns, const Columns& left_out = {}) const;
  /// Those of `columns` that are metadata with one of these keys, after `prefix`.
  MetadataColumns metadata_among(const Columns& columns, const MetadataTypes& types,
                                 const std::string& prefix = {}) const;
  /// Refuses metadata with any other key.
  void check_metadata(const MetadataTypes& own, const MetadataTypes& of_format = {},
                      const std::string& prefix = {}) const;
  /// For a sink that overwrites by key.
  std::vector<std::string> primary_key_names() const;
  Mistake cannot(std::string_view verb) const;

  const Zone zone_;
};

using ConnectorPtr = std::shared_ptr<const Connector>;
using MakeConnector = std::shared_ptr<Connector> (*)(const TablePtr&, const Zone&, OptionReader&);

/// Throws Mistake for any option that is missing, wrong or unknown. Adds those that Weir does not need to `unneeded`.
ConnectorPtr make_connector(const TablePtr& table, const Zone& zone, std::set<std::string>& unneeded);

std::shared_ptr<Connector> filesystem_connector(const TablePtr& table, const Zone& zone, OptionReader& options);
std::shared_ptr<Connector> datagen_connector(const TablePtr& table, const Zone& zone, OptionReader& options);
std::shared_ptr<Connector> print_connector(const TablePtr& table, const Zone& zone, OptionReader& options);
std::shared_ptr<Connector> blackhole_connector(const TablePtr& table, const Zone& zone, OptionReader& options);
std::shared_ptr<Connector> clickhouse_connector(const TablePtr& table, const Zone& zone, OptionReader& options);
std::shared_ptr<Connector> doris_connector(const TablePtr& table, const Zone& zone, OptionReader& options);
/// For upsert-kafka too.
std::shared_ptr<Connector> kafka_connector(const TablePtr& table, const Zone& zone, OptionReader& options);
std::shared_ptr<Connector> jdbc_connector(const TablePtr& table, const Zone& zone, OptionReader& options);
std::shared_ptr<Connector> redis_connector(const TablePtr& table, const Zone& zone, OptionReader& options);

/// Reads Flink's 'lookup.*' options.
LookupSetup lookup_cache_of(OptionReader& options);
/// Without the "file://" that Flink's paths may have.
std::string plain_path(std::string path);

Cursor write_to(const Cursor& rows, const BuiltInSink& sink, const RecordType& type);
/// Lines for a sink of files or for standard output.
std::unique_ptr<Encoder> line_encoder(RowWriter write);

/// A source of `count` rows, which `append` makes by their numbers. Zero rows a second is no limit.
using AppendRow = std::function<void(std::uint64_t number, OperatorContext& context, ColumnBatch& rows)>;
BuiltInSource counted_source(std::uint64_t count, std::int64_t rows_per_second, AppendRow append);

}  // namespace weir::detail::query
