#include "weir/kafka.hpp"

#include <fmt/format.h>

#include "connector.hpp"
#include "connectors/kafka/src/registered_sink.hpp"
#include "formats/src/decoder.hpp"
#include "operators/src/source_extension.hpp"
#include "query/src/operators/rows.hpp"
#include "query/src/types/regex.hpp"
#include "weir/detail/vertices.hpp"

namespace weir::detail::query {
namespace {

const MetadataTypes& kafka_metadata() {
  static const MetadataTypes types{{"topic", DataType::string()},
                                   {"partition", DataType::integer()},
                                   {"offset", DataType::bigint()},
                                   {"timestamp", DataType::timestamp_ltz(3)},
                                   {"headers", DataType::map(DataType::string(), DataType::bytes())}};
  return types;
}

/// How a topic's messages become the rows that a job reads.
struct MessageLayout {
  std::string topic;
  bool upserts = false;
  std::function<std::unique_ptr<RowParser>()> value_parser;
  /// Null if the key is not read. It gives `key_schema`, whose fields are these columns of a row.
  std::function<std::unique_ptr<RowParser>()> key_parser;
  SchemaPtr key_schema;
  Columns key_columns;
  bool value_has_key = true;
  MetadataColumns metadata;
};

class MessageDecoder final : public KafkaRowDecoder {
public:
  MessageDecoder(MessageLayout layout, InstanceContext& context)
      : layout_{std::move(layout)},
        context_{context},
        values_{layout_.value_parser()},
        keys_{layout_.key_parser ? layout_.key_parser() : nullptr},
        key_row_{layout_.key_schema} {
    values_->start(context);
    if (keys_) keys_->start(context);
  }

  bool takes_tombstones() const override { return layout_.upserts; }

  std::optional<std::string> decode(const KafkaEnvelope& message, std::optional<std::string_view> value,
                                    Batch& batch) override {
    ColumnBatch& rows = as_columns(batch);
    const std::size_t first = rows.size();
    const bool reads_key = keys_ && message.key && (!value || !layout_.value_has_key);
    if (!value && !reads_key) return "this tombstone has no key";
    key_row_.clear();
    if (const auto error = reads_key ? parse(*keys_, *message.key, key_row_, message) : std::nullopt)
      return "in the key, " + error->cause;
    if (const auto error = value ? parse(*values_, *value, rows, message) : std::nullopt) return error->cause;
    if (!value) rows.finish_row(min_time, RowKind::remove);
    for (std::size_t i = 0; !key_row_.empty() && i < layout_.key_columns.size(); ++i) {
      Column& column = rows.column(layout_.key_columns[i]);
      key_row_.column(i).pad_with_nulls(1);
      column.pad_with_nulls(first);
      append_values(column, {&key_row_.column(i), 0, 0}, rows.size() - first);
    }
    for (const MetadataColumn& column : layout_.metadata) column.fill(rows, first, metadata_of(message, column.key));
    pad_columns(rows);
    return std::nullopt;
  }

private:
  std::optional<ValueError> parse(RowParser& parser, std::string_view bytes, ColumnBatch& rows,
                                  const KafkaEnvelope& message) {
    padded_.assign(bytes).append(text_padding, '\0');
    auto error = parser.parse({padded_.data(), bytes.size()}, rows);
    if (parser.nulled.empty()) return error;
    count_nulled_values(context_, parser.nulled.size(),
                        fmt::format("topic {}, partition {}, offset {}: {}", layout_.topic, message.partition,
                                    message.offset, parser.nulled.front()));
    parser.nulled.clear();
    return error;
  }

  Value metadata_of(const KafkaEnvelope& message, const std::string& key) const {
    if (key == "timestamp") return message.time == min_time ? Value{} : message.time;
    if (key == "offset") return message.offset;
    if (key == "partition") return message.partition;
    if (key == "topic") return layout_.topic;
    std::map<std::string, std::string> last_of_each;
    for (const auto& [name, value] : message.headers) last_of_each[name] = value;
    Value::List headers;
    for (const auto& [name, value] : last_of_each) headers.emplace_back(Value::List{name, value});
    return headers;
  }

  MessageLayout layout_;
  InstanceContext& context_;
  std::unique_ptr<RowParser> values_;
  std::unique_ptr<RowParser> keys_;
  ColumnBatch key_row_;
  std::string padded_;
};

struct EncodedMessage {
  std::optional<std::string> key;
  std::optional<std::string> value;
  std::vector<std::pair<std::string, std::string>> headers;
  WEIR_FIELDS(EncodedMessage, key, value, headers)
};

struct MessageWriters {
  /// Null for messages without a key.
  RowWriter key;
  RowWriter value;
  bool upserts = false;
  std::optional<std::size_t> headers;
  std::optional<std::size_t> time;
  Conversion time_to_instant;
};

class MessageEncoder final : public Operator {
public:
  MessageEncoder(OperatorContext& context, MessageWriters writers) : Operator{context}, writers_{std::move(writers)} {}

  std::size_t process(std::size_t, Batch& batch, std::size_t from, std::size_t to) override {
    const ColumnBatch& rows = as_columns(batch);
    for (std::size_t row = from; row < to; ++row) {
      EncodedMessage message;
      try {
        if (writers_.key && !writers_.key(message.key.emplace(), rows, row)) message.key.reset();
        const bool deletes = writers_.upserts && rows.kinds()[row] == RowKind::remove;
        if (deletes || !writers_.value(message.value.emplace(), rows, row)) message.value.reset();
      } catch (const ValueError& error) {
        throw Error{fmt::format("the row {} cannot be written: {}.", quote(row_as_json(rows, row)), error.cause)};
      }
      if (const Value headers = value_in(rows, writers_.headers, row); !headers.is_null()) {
        for (const Value& header : headers.items()) {
          if (!header.items()[0].is_null() && !header.items()[1].is_null())
            message.headers.emplace_back(header.items()[0].text(), header.items()[1].text());
        }
      }
      const Value time = value_in(rows, writers_.time, row);
      out_.push(std::move(message), time.is_null() ? min_time : writers_.time_to_instant(time).integer());
    }
    return to;
  }

private:
  static Value value_in(const ColumnBatch& rows, std::optional<std::size_t> column, std::size_t row) {
    return column ? value_at(rows.column(*column), row) : Value{};
  }

  MessageWriters writers_;
  Output<EncodedMessage> out_{context_.ports[0]};
};

/// Java's client has its login in one property, and some properties that librdkafka names otherwise or does not need.
KafkaSettings librdkafka_settings(std::map<std::string, std::string> properties) {
  if (const auto login = properties.extract("sasl.jaas.config")) {
    for (const std::string part : {"username", "password"}) {
      Regex quoted{"\\b" + part + R"(\s*=\s*(["'])(.*?)\1)"};
      if (quoted.search(login.mapped())) properties["sasl." + part] = *quoted.group(2);
    }
  }
  if (const auto size = properties.extract("max.request.size")) properties["message.max.bytes"] = size.mapped();
  for (const auto* name :
       {"bootstrap.servers", "group.id", "auto.offset.reset", "enable.auto.commit", "auto.commit.interval.ms",
        "isolation.level", "max.poll.records", "fetch.max.wait.ms", "buffer.memory", "commit.offsets.on.checkpoint"})
    properties.erase(name);
  return properties;
}

class KafkaConnector final : public Connector {
public:
  KafkaConnector(const TablePtr& declared, const Zone& zone, OptionReader& options)
      : Connector{declared, zone}, upserts_{options.text("connector") == "upsert-kafka"} {
    options.lacks(
        {"topic-pattern", "scan.startup.specific-offsets", "properties.ssl.truststore", "properties.ssl.keystore"});
    options.required("topic");
    topics_ = options.list("topic");
    servers_ = options.required("properties.bootstrap.servers");
    read_formats(options);
    read_source_options(options);
    const std::string guarantee = options.choice("sink.delivery-guarantee", {"at-least-once", "exactly-once", "none"});
    sink_ = {.key = "key",
             .value = "value",
             .headers = "headers",
             .exactly_once = guarantee == "exactly-once",
             .settings = source_.settings};
    // Messages without a key are spread over the partitions in any case.
    if (key_.empty()) options.choice("sink.partitioner", {"default", "round-robin"});
    else options.choice("sink.partitioner", {"default"});
    options.not_needed({"sink.transactional-id-prefix", "sink.transaction-naming-strategy", "sink.buffer-flush."});
    gives = takes = upserts_                    ? ChangeMode::upserts
                    : value_format_.has_changes ? ChangeMode::retractions
                                                : ChangeMode::inserts;
    ends = source_.until_end;
    ignores_bad_rows = value_format_.ignores_errors;
    reads_parts_of_rows = value_format_.reads_parts_of_rows && (!key_format_ || key_format_->reads_parts_of_rows);
    refuses_rows = true;
  }

  std::vector<BuiltInSource> sources(const Columns& fields) const override {
    if (source_.start == decltype(source_.start){KafkaStart::committed} && source_.group.empty())
      throw Mistake{table->name.place, "to be read, this table needs 'properties.group.id' or a 'scan.startup.mode'."};
    MessageLayout layout{
        .upserts = upserts_, .value_has_key = value_has_key_, .metadata = metadata_among(fields, kafka_metadata())};
    layout.value_parser = std::bind_front(value_format_.make_parser, value_fields(fields),
                                          metadata_among(fields, value_format_.metadata, "value."));
    Columns read_key = key_;
    std::erase_if(read_key, [&](std::size_t field) { return std::ranges::count(fields, field) == 0; });
    for (const std::size_t field : read_key)
      layout.key_columns.push_back(static_cast<std::size_t>(std::ranges::find(fields, field) - fields.begin()));
    layout.key_schema = read_schema(read_key);
    if (!read_key.empty())
      layout.key_parser = std::bind_front(key_format_->make_parser, key_fields(read_key), MetadataColumns{});
    std::vector<BuiltInSource> all;
    for (const std::string& topic : topics_) {
      layout.topic = topic;
      KafkaRecordType type{record_type(read_schema(fields))};
      type.make_row_decoder = [layout](InstanceContext& context) {
        return std::make_unique<MessageDecoder>(layout, context);
      };
      type.tells_group_without_checkpoints = auto_commits_;
      type.new_group_starts_at_end = resets_to_end_;
      all.push_back(make_kafka_source(address_of(topic), source_, type));
    }
    return all;
  }

  Cursor write(const Cursor& rows, const SchemaPtr& schema) const override {
    if (topics_.size() != 1) throw Mistake{table->options.at("topic").place, "a table that is written has one topic."};
    const Columns fields = written_fields();
    MessageWriters writers{.value = value_format_.make_writer(value_fields(fields)), .upserts = upserts_};
    if (key_format_) writers.key = key_format_->make_writer(key_fields(fields));
    for (std::size_t column = 0; column < fields.size(); ++column) {
      const auto& key = table->fields[fields[column]].metadata;
      const DataType& type = schema->fields()[column].type;
      if (key == "headers" && type.id() == TypeId::map && type.fields()[0].type.layout() == Layout::text &&
          type.fields()[1].type.layout() == Layout::text) {
        writers.headers = column;
      } else if (key == "timestamp" && type.is_timestamp()) {
        writers.time = column;
        writers.time_to_instant = type == DataType::timestamp_ltz(3)
                                      ? std::identity{}
                                      : find_conversion(type, DataType::timestamp_ltz(3), zone_);
      } else if (key) {
        throw Mistake{table->name.place, "the metadata " + quote(*key) + " cannot be written. Declare it VIRTUAL."};
      }
    }
    const RecordType type = record_type<EncodedMessage>();
    const Cursor messages = add_transformation(rows, "encode", type, factory<Operator, MessageEncoder>(writers));
    MessageSchemas schemas;
    if (key_format_ && key_format_->registered_schema) schemas.key = key_format_->registered_schema(key_fields(fields));
    if (value_format_.registered_schema) schemas.value = value_format_.registered_schema(value_fields(fields));
    return write_to(messages, kafka_sink_with_schemas(address_of(topics_[0]), sink_, schemas), type);
  }

private:
  std::string address_of(const std::string& topic) const { return fmt::format("kafka://{}/{}", servers_, topic); }

  FormatFields value_fields(const Columns& columns) const {
    return physical_fields(columns, value_has_key_ ? Columns{} : key_);
  }

  FormatFields key_fields(const Columns& columns) const {
    const FormatFields all = physical_fields(columns);
    FormatFields fields;
    for (const std::size_t key : key_) {
      const std::string& name = table->fields[key].field.name;
      fields.push_back(*std::ranges::find(all, name, [](const FormatField& each) { return each.field.name; }));
      if (name.starts_with(key_prefix_)) fields.back().field.name = name.substr(key_prefix_.size());
    }
    return fields;
  }

  void read_formats(OptionReader& options) {
    std::vector<std::string> names;
    names.reserve(table->fields.size());
    for (const auto& stored : table->fields) names.push_back(stored.metadata ? "" : stored.field.name);
    for (const std::string& name : upserts_ ? primary_key_names() : options.list("key.fields")) {
      key_.push_back(static_cast<std::size_t>(std::ranges::find(names, name) - names.begin()));
      if (key_.back() == names.size() || name.empty())
        throw options.mistake("key.fields",
                              "the table has no stored column " + quote(name) + '.' + suggest(name, names));
    }
    if (upserts_ && key_.empty()) throw Mistake{table->name.place, "an upsert-kafka table needs a primary key."};
    if (key_.empty() && options.text("key.format")) options.required("key.fields");
    key_prefix_ = options.text("key.fields-prefix").value_or("");
    value_has_key_ = options.choice("value.fields-include", {"ALL", "EXCEPT_KEY"}) == "ALL";
    if (!key_.empty()) key_format_ = format_named_by("key.format", options, key_fields({}));
    const std::string option = upserts_ || options.text("value.format") ? "value.format" : "format";
    value_format_ = format_named_by(option, options, value_fields({}));
    if (!value_format_.make_parser || (key_format_ && !key_format_->make_parser))
      throw options.mistake(option, "Parquet is a format of files, and not of messages.");
    if ((key_format_ && key_format_->has_changes) || (upserts_ && value_format_.has_changes))
      throw options.mistake(option, "a format of changes cannot be a key's, nor that of upsert-kafka.");
    if (!upserts_ && !table->primary_key.empty() && !value_format_.has_changes)
      throw Mistake{table->name.place, "in this format, a kafka table cannot have a primary key. Use 'upsert-kafka'."};
    check_metadata(kafka_metadata(), value_format_.metadata, "value.");
  }

  void read_source_options(OptionReader& options) {
    source_.settings = librdkafka_settings(options.with_prefix("properties."));
    source_.group = options.text("properties.group.id").value_or("");
    auto_commits_ = options.choice("properties.enable.auto.commit", {"false", "true"}) == "true";
    const std::string mode =
        upserts_
            ? "earliest-offset"
            : options.choice("scan.startup.mode", {"group-offsets", "earliest-offset", "latest-offset", "timestamp"});
    if (mode == "group-offsets") {
      resets_to_end_ = options.choice("properties.auto.offset.reset", {"earliest", "latest", "none"}) == "latest";
      source_.start = KafkaStart::committed;
    } else if (mode == "latest-offset") {
      source_.start = KafkaStart::latest;
    } else if (mode == "timestamp") {
      options.required("scan.startup.timestamp-millis");
      source_.start = timestamp(*options.number("scan.startup.timestamp-millis"));
    }
    source_.until_end = options.choice("scan.bounded.mode", {"unbounded", "latest-offset"}) == "latest-offset";
    const auto discovery = options.duration("scan.topic-partition-discovery.interval");
    if (discovery > Duration::zero()) source_.discovery = *discovery;
  }

  bool upserts_;
  std::vector<std::string> topics_;
  std::string servers_;
  Columns key_;
  std::string key_prefix_;
  bool value_has_key_ = true;
  bool auto_commits_ = false;
  bool resets_to_end_ = false;
  std::optional<RowFormat> key_format_;
  RowFormat value_format_;
  KafkaSourceOptions source_;
  KafkaSinkOptions sink_;
};

}  // namespace

std::shared_ptr<Connector> kafka_connector(const TablePtr& table, const Zone& zone, OptionReader& options) {
  return std::make_shared<KafkaConnector>(table, zone, options);
}

}  // namespace weir::detail::query
