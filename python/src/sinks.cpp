#include "arrow_table.hpp"
#include "connectors/files/src/lake_spec.hpp"
#include "connectors/kafka/src/registered_sink.hpp"
#include "flat_records.hpp"
#include "formats/src/avro_writer.hpp"
#include "formats/src/dynamic_text.hpp"
#include "formats/src/format.hpp"
#include "graph.hpp"
#include "instance.hpp"
#include "selector.hpp"
#include "weir/clickhouse.hpp"
#include "weir/doris.hpp"
#include "weir/kafka.hpp"
#include "weir/redis.hpp"
#include "weir/sql.hpp"
#include "weir/tcp.hpp"

namespace weir::detail::python {
namespace {

/// Watermarks cut a batch into short runs. These sinks gather them, so that the GIL is taken once for many.
constexpr std::size_t records_per_write = 4096;
constexpr std::size_t bytes_per_write = 1 << 20;

class PythonSink final : public AnySink, private SinkExtension {
public:
  /// `adapter` is a weir._sinks.SinkAdapter.
  PythonSink(Host host, nb::handle adapter) : host_{std::move(host)}, sink_{adapter} {
    Attributes{adapter}.read("kind", kind_).read("target", target_).read("timed", timed_);
  }

  std::string built_in_kind() const override { return kind_; }
  bool runs_users_code() const override { return true; }
  std::string describe_target() const override { return target_; }

  void open(InstanceContext& context) override {
    host_.run([&] {
      link_ = std::make_shared<InstanceLink>(host_, context);
      sink_ = Object{sink_.attribute("opened")(link_->object())};
    });
  }

  SinkExtension* runtime_extension() override { return timed_ ? this : nullptr; }

  void write_batch(Batch& batch, std::size_t from, std::size_t to) override {
    for (const Dynamic& record : std::span{values_of<Dynamic>(batch) + from, to - from}) {
      gathered_.push_back(record);
      gathered_bytes_ += record.bytes.size();
    }
    if (timed_) times_.insert(times_.end(), batch.times() + from, batch.times() + to);
    if (gathered_.size() >= records_per_write || gathered_bytes_ >= bytes_per_write) write_gathered();
  }

  void recover(std::span<const std::string> prepared) override {
    call("recover", std::vector<std::string>{prepared.begin(), prepared.end()});
  }
  void flush() override {
    write_gathered();
    if (std::exchange(has_written_, false)) call("flush");
  }
  std::string prepare(CheckpointId id) override {
    write_gathered();
    return host_.run([&] { return nb::cast<std::string>(sink_.attribute("prepare")(id.epoch, id.number)); });
  }
  void commit(std::string_view transaction) override { call("commit", transaction); }
  void abort() override { call("abort"); }

private:
  bool uses_watermarks() const override { return true; }
  void watermark_rose(Millis watermark) override {
    write_gathered();
    host_.run([&] { sink_.attribute("on_watermark")(time_object(watermark)); });
  }

  nb::object time_object(Millis time) const {
    Dynamic value;
    if (time != min_time) value.add_millis(time);
    return host_.unpack(value);
  }

  template <class... Arguments>
  void call(const char* method, const Arguments&... arguments) const {
    host_.run([&] { sink_.attribute(method)(arguments...); });
  }

  void write_gathered() {
    if (gathered_.empty()) return;
    has_written_ = true;
    gathered_bytes_ = 0;
    host_.run([&] {
      nb::list records;
      for (const Dynamic& record : std::exchange(gathered_, {})) records.append(host_.unpack(record));
      if (!timed_) return void(sink_.attribute("write")(records));
      nb::list times;
      for (const Millis time : std::exchange(times_, {})) times.append(time_object(time));
      sink_.attribute("write_with_times")(records, times);
    });
  }

  Host host_;
  /// From `open` on, this instance's own.
  Object sink_;
  std::string kind_, target_;
  std::shared_ptr<InstanceLink> link_;
  std::vector<Dynamic> gathered_;
  bool timed_ = false;
  std::vector<Millis> times_;
  std::size_t gathered_bytes_ = 0;
  bool has_written_ = false;
};

std::unique_ptr<Encoder> line_encoder(bool as_csv) {
  return as_csv ? flat_csv_encoder() : make_encoder(Format::json, record_type<Dynamic>());
}

/// Hands lines to Python, since a notebook shows only what goes through sys.stdout.
class TextSink final : public AnySink {
public:
  TextSink(Host host, Object print, bool as_csv)
      : host_{std::move(host)}, print_{std::move(print)}, encoder_{line_encoder(as_csv)} {}

  std::string built_in_kind() const override { return "standard output"; }

  void write_batch(Batch& batch, std::size_t from, std::size_t to) override {
    while (from < to) {
      from = encoder_->encode_chunk(batch, from, to, lines_, bytes_per_write);
      if (lines_.size() >= bytes_per_write) flush();
    }
  }

  void flush() override {
    if (lines_.empty()) return;
    if (!std::exchange(has_printed_, true)) lines_.insert(0, encoder_->header());
    host_.run([&] { print_(std::exchange(lines_, {})); });
  }

private:
  Host host_;
  Object print_;
  std::unique_ptr<Encoder> encoder_;
  std::string lines_;
  bool has_printed_ = false;
};

struct OutgoingMessage {
  std::optional<std::string> key, value;
  std::vector<std::pair<std::string, std::string>> headers;
};
WEIR_RECORD(OutgoingMessage, key, value, headers);

std::optional<std::string> message_bytes(DynamicView value) {
  std::optional<std::string> bytes;
  if (value.type() == DynamicType::bytes) bytes = value.text();
  else if (!value.is_none()) write_text(bytes.emplace(), value);
  return bytes;
}

/// Dicts as Avro records of declared columns.
class AvroValues {
public:
  explicit AvroValues(SchemaPtr columns) : messages_{RowMaker{std::move(columns)}} {}

  const std::string& schema_text() const { return messages_.schema_text; }

  std::optional<std::string> bytes_of(Dynamic value) const {
    if (value.view().is_none()) return std::nullopt;
    BatchOf<Dynamic> one;
    one.push(std::move(value), min_time);
    std::string bytes;
    try {
      messages_.make_encoder()->encode_message(one, 0, bytes);
    } catch (const ValueError& error) {
      throw Error{"a record does not fit kafka_sink's columns: " + error.cause + '.'};
    }
    return bytes;
  }

private:
  AvroMessages messages_;
};

void add_headers(OutgoingMessage& message, DynamicView headers) {
  const auto refuse = [&] {
    return Error{"a message's headers are " + describe_value(headers) + ", and no dict or list of pairs."};
  };
  if (!headers.is_none() && !headers.has_items()) throw refuse();
  const auto add_pair = [&](DynamicView::Items& items) {
    const DynamicView name = items.take();
    if (items.empty()) throw refuse();
    message.headers.emplace_back(message_bytes(name).value_or(""), message_bytes(items.take()).value_or(""));
  };
  for (auto items = headers.items(); !items.empty();) {
    if (headers.type() == DynamicType::map) {
      add_pair(items);
      continue;
    }
    const DynamicView pair = items.take();
    auto parts = pair.items();
    if (!pair.has_items() || parts.empty()) throw refuse();
    add_pair(parts);
  }
}

template <class T>
Cursor write_to(const Cursor& records, const BuiltInSink& sink) {
  return add_sink(records, /*blocking=*/true, sink.for_type(record_type<T>()));
}

/// `given` is a weir._connectors.TopicWriting.
Cursor write_topic(const PythonGraph& in, const Cursor& records, const std::string& address, nb::handle given) {
  KafkaSinkOptions options{.key = "key", .value = "value", .headers = "headers"};
  Attributes{given}
      .read("exactly_once", options.exactly_once)
      .read("commit_topic", options.commit_topic)
      .read("max_pending_bytes", options.max_pending_bytes)
      .read("settings", options.settings);
  const auto optional_selector = [&](nb::handle what) {
    return what.is_none() ? std::nullopt : std::optional{Selector{in.host, what}};
  };
  const auto key = optional_selector(given.attr("key"));
  const auto headers = optional_selector(given.attr("headers"));
  const Selector value{in.host, given.attr("value")};
  MessageSchemas schemas;
  std::optional<AvroValues> avro;
  if (const auto registry = Attributes{given}.get<std::string>("schema_registry"); !registry.empty()) {
    avro.emplace(parse_schema(Attributes{given}.get<SpelledColumns>("columns")));
    schemas.value = {SchemaRegistry{registry}, {}, avro->schema_text()};
  }
  const auto message_of = [key, headers, value, avro](const Dynamic& record) {
    Dynamic selected = value(record.view());
    OutgoingMessage message{.value = avro ? avro->bytes_of(std::move(selected)) : message_bytes(selected.view())};
    if (key) message.key = message_bytes((*key)(record.view()).view());
    if (headers) add_headers(message, (*headers)(record.view()).view());
    return message;
  };
  const Cursor messages = add_transformation(records, "messages", record_type<OutgoingMessage>(),
                                             factory<Operator, MapOperator<Dynamic, decltype(message_of)>>(message_of));
  if (value.calls_python() || (key && key->calls_python()) || (headers && headers->calls_python())) in.mark_as_python();
  return write_to<OutgoingMessage>(messages, kafka_sink_with_schemas(address, options, schemas));
}

Cursor write_by_key(const Cursor& records, const BuiltInSink& sink, const char* kind) {
  return add_sink(records, /*blocking=*/true, [sink, kind] { return sink_with_found_columns(sink, kind); });
}

/// `given` is a weir._warehouses.Loading.
template <class Options>
Cursor write_warehouse(const Cursor& records, const std::string& address, const std::string& table, nb::handle given) {
  Options options;
  const Attributes attributes{given};
  attributes.read("key", options.key)
      .read("columns", options.columns)
      .read("batch_rows", options.batch_rows)
      .read("batch_age", options.batch_age);
  if constexpr (std::same_as<Options, ClickHouseSinkOptions>) {
    attributes.read("create", options.create);
    return write_by_key(records, clickhouse_sink(address, table, options), "ClickHouse");
  } else {
    return write_by_key(records, doris_sink(address, table, options), "Doris");
  }
}

PartitionColumn partition_by_field(const std::string& name) {
  return {name, [name](Batch& records, std::size_t index, std::string& text) {
            try {
              const DynamicView value = field_of(values_of<Dynamic>(records)[index].view(), name);
              write_text(text, value);
              return !value.is_none();
            } catch (const ValueError& error) {
              throw ValueError{"the record " + error.cause};
            }
          }};
}

OutputFormat output_of_records(const LakeOptions& options, const SchemaPtr& declared) {
  if (options.format == FileFormat::csv || options.format == FileFormat::json_lines) {
    const bool as_csv = options.format == FileFormat::csv;
    return text_output([as_csv] { return line_encoder(as_csv); }, as_csv ? ".csv" : ".jsonl", codec_of(options));
  }
  if (declared->fields().empty()) return output_with_found_columns(typed_output_of(options), options.partition_by);
  return typed_output_of(options)(record_type<Dynamic>(), RowMaker{declared});
}

/// `given` is a weir._lakes.Layout.
Cursor write_lake(const Cursor& records, const std::string& path, nb::handle given) {
  LakeOptions options;
  Attributes{given}
      .read("format", options.format)
      .read("compression", options.compression)
      .read("partition_by", options.partition_by)
      .read("partition_by_time", options.partition_by_time)
      .read("time_zone", options.time_zone)
      .read("mark_success", options.mark_success)
      .read("success_delay", options.success_delay)
      .read("roll_bytes", options.roll_bytes)
      .read("roll_after", options.roll_after)
      .read("compact", options.compact);
  LakeSpec spec = lake_spec_of(path, options);
  spec.type = record_type<Dynamic>();
  std::ranges::transform(options.partition_by, std::back_inserter(spec.columns), partition_by_field);
  spec.make_format =
      std::bind_front(output_of_records, options, parse_schema(Attributes{given}.get<SpelledColumns>("columns")));
  // What is wrong with the options shows before the job starts.
  spec.make_format();
  return add_sink(records, /*blocking=*/true, lake_sinks(std::move(spec)));
}

}  // namespace

void bind_sinks(nb::module_& module) {
  module.def("write_own", [](const PythonGraph& in, const Cursor& records, nb::handle adapter) {
    return add_sink(records, /*blocking=*/true,
                    [sink = PythonSink{in.host, adapter}] { return std::make_unique<PythonSink>(sink); });
  });
  module.def("write_text", [](const PythonGraph& in, const Cursor& records, nb::handle print, bool as_csv) {
    return add_sink(records, /*blocking=*/true, [host = in.host, print = Object{print}, as_csv] {
      return std::make_unique<TextSink>(host, print, as_csv);
    });
  });
  module.def("write_lake", write_lake);
  module.def("write_clickhouse", write_warehouse<ClickHouseSinkOptions>);
  module.def("write_doris", write_warehouse<DorisSinkOptions>);
  module.def("write_tcp", [](const Cursor& records, std::string address) {
    return write_to<Dynamic>(records, tcp_sink(std::move(address)));
  });
  module.def("write_kafka", write_topic);
  module.def("write_sql", [](const Cursor& records, std::string address, std::string table,
                             std::vector<std::string> key, std::map<std::string, std::string> columns, bool create) {
    return write_by_key(records,
                        sql_sink(std::move(address), std::move(table), {std::move(key), std::move(columns), create}),
                        "a database table");
  });
  module.def("write_redis", [](const Cursor& records, std::string address, std::string prefix,
                               std::vector<std::string> key, Millis expiry) {
    const RedisSinkOptions options{std::move(key), expiry > 0 ? std::optional{Duration{expiry}} : std::nullopt};
    return write_by_key(records, redis_sink(std::move(address), std::move(prefix), options), "Redis");
  });
}

}  // namespace weir::detail::python
