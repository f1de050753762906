#include "connector.hpp"

#include <fmt/format.h>

#include "weir/detail/vertices.hpp"

namespace weir::detail::query {
namespace {

/// Null for one that this build lacks.
const std::map<std::string, MakeConnector>& connectors() {
  static const auto all = [] {
    std::map<std::string, MakeConnector> named{
        {"filesystem", filesystem_connector}, {"clickhouse", clickhouse_connector}, {"doris", doris_connector},
        {"datagen", datagen_connector},       {"print", print_connector},           {"blackhole", blackhole_connector}};
    named["kafka"] = named["upsert-kafka"] = named["jdbc"] = named["redis"] = nullptr;
#ifdef WEIR_WITH_KAFKA
    named["kafka"] = named["upsert-kafka"] = kafka_connector;
#endif
#ifdef WEIR_WITH_SQL
    named["jdbc"] = jdbc_connector;
#endif
#ifdef WEIR_WITH_REDIS
    named["redis"] = redis_connector;
#endif
    return named;
  }();
  return all;
}

class LineEncoder final : public Encoder {
public:
  explicit LineEncoder(RowWriter write) : write_{std::move(write)} {}

  std::size_t encode_chunk(Batch& batch, std::size_t from, std::size_t to, std::string& out,
                           std::size_t full) override {
    do {
      encode_message(batch, from, out);
      out += '\n';
    } while (++from < to && out.size() < full);
    return from;
  }
  bool encode_message(Batch& batch, std::size_t index, std::string& out) override {
    return write_(out, as_columns(batch), index);
  }

private:
  RowWriter write_;
};

}  // namespace

ConnectorPtr make_connector(const TablePtr& table, const Zone& zone, std::set<std::string>& unneeded) {
  OptionReader options{table->options, table->name.place};
  std::vector<std::string> names;
  for (const auto& [name, make] : connectors()) names.push_back(name);
  options.required("connector");
  const MakeConnector make = connectors().at(options.choice("connector", names));
  if (make == nullptr)
    throw options.mistake("connector",
                          "this Weir was built without that connector's client library. Install it, and build again.");
  const auto connector = make(table, zone, options);
  connector->idle_timeout = options.duration("scan.watermark.idle-timeout");
  connector->sink_parallelism = options.number("sink.parallelism", 1);
  options.not_needed({"scan.watermark.", "scan.parallelism"});
  options.refuse_unknown();
  unneeded.insert(options.unneeded().begin(), options.unneeded().end());
  return connector;
}

Mistake Connector::cannot(std::string_view verb) const {
  const auto connector = table->options.find("connector");
  return {
      table->name.place,
      fmt::format("{} cannot be {}{}.", quote(table->name.text), verb,
                  connector == table->options.end() ? "" : ", as its connector is " + quote(connector->second.value))};
}

SchemaPtr Connector::read_schema(const Columns& fields) const {
  std::vector<Field> read;
  read.reserve(fields.size());
  for (const std::size_t field : fields) read.push_back(table->fields[field].field);
  return make_schema(std::move(read));
}

std::vector<BuiltInSource> Connector::sources(const Columns&) const { throw cannot("read from start to end"); }
LookupSetup Connector::lookup(const Columns&, const Columns&) const {
  throw cannot("looked up by a join as of the processing time");
}
Cursor Connector::write(const Cursor&, const SchemaPtr&) const { throw cannot("written"); }

Columns Connector::written_fields() const {
  Columns fields = first_columns(table->fields.size());
  std::erase_if(fields, [&](std::size_t field) { return table->fields[field].is_virtual; });
  return fields;
}

FormatFields Connector::physical_fields(const Columns& columns, const Columns& left_out) const {
  FormatFields fields;
  for (std::size_t field = 0; field < table->fields.size(); ++field) {
    if (table->fields[field].metadata || std::ranges::count(left_out, field) > 0) continue;
    const auto place = std::ranges::find(columns, field);
    const DataType& declared = table->fields[field].declared;
    const bool in_key = std::ranges::count(table->primary_key, field) > 0;
    fields.push_back({.field = table->fields[field].field, .declared = in_key ? declared.not_null() : declared});
    if (place != columns.end()) fields.back().column = place - columns.begin();
  }
  return fields;
}

MetadataColumns Connector::metadata_among(const Columns& columns, const MetadataTypes& types,
                                          const std::string& prefix) const {
  MetadataColumns found;
  for (std::size_t column = 0; column < columns.size(); ++column) {
    const StoredTable::StoredField& stored = table->fields[columns[column]];
    if (!stored.metadata || !stored.metadata->starts_with(prefix)) continue;
    const auto known = types.find(stored.metadata->substr(prefix.size()));
    if (known == types.end()) continue;
    const DataType& declared = stored.field.type;
    Conversion convert = known->second == declared ? std::identity{} : find_conversion(known->second, declared, zone_);
    if (!convert)
      throw Mistake{table->name.place, fmt::format("the metadata {} is {}, which cannot be cast to {}.",
                                                   quote(known->first), known->second.text(), declared.text())};
    found.push_back({known->first, column, std::move(convert)});
  }
  return found;
}

void Connector::check_metadata(const MetadataTypes& own, const MetadataTypes& of_format,
                               const std::string& prefix) const {
  std::vector<std::string> keys;
  for (const auto& [key, type] : own) keys.push_back(key);
  for (const auto& [key, type] : of_format) keys.push_back(prefix + key);
  for (const auto& stored : table->fields) {
    if (stored.metadata && std::ranges::count(keys, *stored.metadata) == 0)
      throw Mistake{table->name.place,
                    "this table has no metadata " + quote(*stored.metadata) + '.' + suggest(*stored.metadata, keys)};
  }
}

std::vector<std::string> Connector::primary_key_names() const {
  std::vector<std::string> names;
  names.reserve(table->primary_key.size());
  for (const std::size_t field : table->primary_key) names.push_back(table->fields[field].field.name);
  return names;
}

LookupSetup lookup_cache_of(OptionReader& options) {
  const auto either = [](auto newer, auto older) { return newer ? newer : older; };
  const auto rows =
      either(options.number("lookup.partial-cache.max-rows", 1), options.number("lookup.cache.max-rows", -1));
  const auto after_write =
      either(options.duration("lookup.partial-cache.expire-after-write"), options.duration("lookup.cache.ttl"));
  const auto after_access = options.duration("lookup.partial-cache.expire-after-access");
  const bool cached = options.choice("lookup.cache", {"NONE", "PARTIAL"}) == "PARTIAL" ||
                      options.number("lookup.cache.max-rows", -1) > 0;
  constexpr std::int64_t usual_most_keys = 1'000'000;
  options.not_needed({"lookup.max-retries"});
  return {.most_cached = cached ? static_cast<std::size_t>(rows.value_or(usual_most_keys)) : 0,
          .expire_after_write = after_write.value_or(Duration::max()).count(),
          .expire_after_access = after_access.value_or(Duration::max()).count(),
          .caches_missing_keys = options.flag("lookup.partial-cache.cache-missing-key",
                                              options.flag("lookup.cache.caching-missing-key", true))};
}

std::string plain_path(std::string path) {
  for (const std::string_view scheme : {"file://", "file:"}) {
    if (path.starts_with(scheme)) return path.substr(scheme.size());
  }
  return path;
}

Cursor write_to(const Cursor& rows, const BuiltInSink& sink, const RecordType& type) {
  return add_sink(rows, /*blocking=*/true, sink.for_type(type));
}

std::unique_ptr<Encoder> line_encoder(RowWriter write) { return std::make_unique<LineEncoder>(std::move(write)); }

}  // namespace weir::detail::query
