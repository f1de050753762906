// Weir's own sources, and their place in a graph.
#include <numeric>

#include "arrow_table.hpp"
#include "described.hpp"
#include "formats/src/dynamic_cells.hpp"
#include "source_of_records.hpp"
#include "weir/kafka.hpp"
#include "weir/sql.hpp"
#include "weir/tcp.hpp"

namespace weir::detail::python {
namespace {

Dynamic& record_of_row(Batch& batch, std::size_t index, Dynamic& /*spare*/) {
  return values_of<DynamicRow>(batch)[index].record;
}

Dynamic& record_of_columns(Batch& batch, std::size_t index, Dynamic& spare) {
  add_row(spare, as_columns(batch), index);
  return spare;
}

Dynamic& record_of_bytes(Batch& batch, std::size_t index, Dynamic& spare) {
  spare.add_text(values_of<std::string>(batch)[index], DynamicType::bytes);
  return spare;
}

template <class T>
Dynamic& record_of_described(Batch& batch, std::size_t index, Dynamic& spare) {
  return spare = to_dynamic(values_of<T>(batch)[index]);
}

/// From a weir._formats.Reading.
RecordType rows_read_as(nb::handle given) {
  DynamicReading reading;
  Attributes{given}
      .read("time", reading.time)
      .read("key", reading.key)
      .read("value", reading.value)
      .read("whole_record", reading.whole_record);
  for (const auto& [name, type] : Attributes{given}.get<std::map<std::string, int>>("types"))
    reading.types[name] = static_cast<DynamicType>(type);
  return record_type(std::move(reading));
}

SourceOfRecords file_source(const std::vector<std::string>& paths, Millis follow, nb::handle spelling,
                            nb::handle reading) {
  const RecordType type = rows_read_as(reading);
  BuiltInSource source = make_file_source(paths, text_format_of(spelling), type);
  if (follow > 0) follow_files(source, Duration{follow});
  return {source, type, record_of_row};
}

/// Without `reading`, the values are bytes.
SourceOfRecords topic_source(const std::string& address, nb::handle given, nb::handle spelling, nb::handle reading) {
  KafkaSourceOptions options{.format = text_format_of(spelling)};
  const Attributes attributes{given};
  attributes.read("until_end", options.until_end)
      .read("group", options.group)
      .read("discovery", options.discovery)
      .read("settings", options.settings)
      .read("schema_registry", options.schema_registry);
  if (const auto time = attributes.get<std::optional<Millis>>("start_time")) options.start = timestamp(*time);
  else options.start = attributes.get<KafkaStart>("start");
  const auto source_of = [&]<class T>(std::type_identity<T> record, SourceOfRecords::RecordAt record_at) {
    KafkaRecordType type = kafka_record_type(record);
    if (!reading.is_none()) type.value = rows_read_as(reading);
    return SourceOfRecords{make_kafka_source(address, options, type),
                           type.append_message ? record_type<T>() : type.value, record_at};
  };
  if (!attributes.get<bool>("messages")) {
    return reading.is_none() ? source_of(std::type_identity<std::string>{}, record_of_bytes)
                             : source_of(std::type_identity<DynamicRow>{}, record_of_row);
  }
  return reading.is_none()
             ? source_of(std::type_identity<KafkaMessage<std::string>>{},
                         record_of_described<KafkaMessage<std::string>>)
             : source_of(std::type_identity<KafkaMessage<DynamicRow>>{}, record_of_described<KafkaMessage<DynamicRow>>);
}

SourceOfRecords socket_source(const std::string& address, bool follow, nb::handle spelling, nb::handle reading) {
  const RecordType type = reading.is_none() ? record_type<std::string>() : rows_read_as(reading);
  return {make_tcp_source(address, {text_format_of(spelling), follow}, type), type,
          reading.is_none() ? record_of_bytes : record_of_row};
}

SourceOfRecords database_source(const std::string& address, const std::string& table,
                                const std::vector<std::pair<std::string, std::string>>& columns,
                                const std::string& order_by, Millis follow) {
  const RecordType type = record_type(parse_schema(columns));
  const SqlSourceOptions options{.order_by = order_by,
                                 .follow = follow > 0 ? std::optional{Duration{follow}} : std::nullopt};
  return {make_sql_source(address, table, options, type), type, record_of_columns};
}

SourceOfRecords table_source(const ArrowTable& table) {
  std::vector<std::size_t> all(table.schema()->fields().size());
  std::iota(all.begin(), all.end(), 0);
  return {table.source(all, table.schema(), std::nullopt, {}), record_type(table.schema()), record_of_columns};
}

class ToRecords final : public Operator {
public:
  ToRecords(OperatorContext& context, SourceOfRecords::RecordAt record_at) : Operator{context}, record_at_{record_at} {}

  std::size_t process(std::size_t /*input*/, Batch& batch, std::size_t from, std::size_t to) override {
    for (std::size_t i = from; i < to; ++i) {
      Dynamic spare;
      out_.push(std::move(record_at_(batch, i, spare)), batch.times()[i]);
    }
    return to;
  }

private:
  SourceOfRecords::RecordAt record_at_;
  Output<Dynamic> out_{context_.ports[0]};
};

Cursor read_source(const PythonGraph& in, const SourceOfRecords& read, nb::handle time) {
  const bool reads_time = read.type.reading && !read.type.reading->time.empty();
  return add_source(in.graph(), read.type, time_rules_of(in.host, time, read.record_at, reads_time),
                    [source = read.source] { return std::make_unique<BuiltInSource>(source); });
}

Cursor records_of_source(const Cursor& given, const SourceOfRecords& read) {
  if (read.type.same_as(record_type<Dynamic>())) return given;
  return add_transformation(given, "records", record_type<Dynamic>(), factory<Operator, ToRecords>(read.record_at));
}

Cursor assign_time(const PythonGraph& in, const Cursor& records, nb::handle time) {
  const Cursor timed = add_timestamps(records, record_type<Dynamic>(),
                                      time_rules_of(in.host, time, own_record_at, /*reads_time=*/false));
  if (Attributes{time}.get<bool>("calls_python")) in.mark_as_python();
  return timed;
}

}  // namespace

void bind_sources(nb::module_& module) {
  const nb::class_<SourceOfRecords> source{module, "Source"};
  module.def("file_source", file_source);
  module.def("kafka_source", topic_source, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("tcp_source", socket_source, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("sql_source", database_source);
  module.def("table_source", table_source);
  module.def("own_source", [](const PythonGraph& in, nb::handle adapter) { return own_source(in.host, adapter); });
  module.def("read", read_source, nb::arg(), nb::arg(), nb::arg().none());
  module.def("history_then_live", [](const Cursor& history, const Cursor& live, Millis seam) {
    add_history_then_live(history, live, timestamp(seam));
  });
  module.def("records_of_source", records_of_source);
  module.def("assign_time", assign_time);
}

}  // namespace weir::detail::python
