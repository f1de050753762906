// Flink's formats avro, avro-confluent and debezium-avro-confluent.

#include "formats/src/avro_file.hpp"
#include "formats/src/avro_writer.hpp"
#include "query/src/functions/aggregate.hpp"
#include "row_format.hpp"

namespace weir::detail::query {
namespace {

DataType row_type_of(const FormatFields& fields) {
  std::vector<Field> all;
  all.reserve(fields.size());
  for (const FormatField& each : fields) all.push_back(each.field);
  return DataType::row(std::move(all)).not_null();
}

DataType declared_type_of(FormatFields fields) {
  for (FormatField& each : fields) each.field.type = each.declared;
  return row_type_of(fields);
}

/// The fields that have a column.
RowsWanted rows_wanted(const FormatFields& fields) {
  RowsWanted wanted;
  std::vector<Field> read;
  for (const FormatField& each : fields) {
    if (!each.column) continue;
    read.push_back(each.field);
    wanted.places.push_back(*each.column);
  }
  wanted.type = record_type(make_schema(std::move(read)));
  return wanted;
}

DataType debezium_envelope(const DataType& row) {
  return DataType::row({{"before", row.or_null()}, {"after", row.or_null()}, {"op", DataType::string()}}).not_null();
}

DataType message_type(const DataType& row, bool as_change) { return as_change ? debezium_envelope(row) : row; }

SchemaPtr schema_of_row(const DataType& row) { return make_schema({row.fields().begin(), row.fields().end()}); }

/// Messages without a schema's id have the table's schema.
class AvroParser final : public RowParser {
public:
  AvroParser(const AvroTypePtr& type, const FormatFields& fields) : reader_{type, rows_wanted(fields)} {}

private:
  void append_rows(std::string_view bytes, ColumnBatch& rows) override { reader_.append(bytes, rows); }

  AvroMessageReader reader_;
};

class ConfluentParser : public RowParser {
public:
  ConfluentParser(SchemaRegistry registry, RowsWanted wanted)
      : registry_{std::move(registry)}, wanted_{std::move(wanted)} {}

  void start(InstanceContext& context) final { reader_.emplace(registry_, wanted_, context); }

protected:
  void append_rows(std::string_view bytes, ColumnBatch& rows) override { reader_->append(bytes, rows); }

private:
  SchemaRegistry registry_;
  RowsWanted wanted_;
  std::optional<RegistryMessageReader> reader_;
};

class DebeziumAvroParser final : public ConfluentParser {
public:
  DebeziumAvroParser(const SchemaRegistry& registry, const RowsWanted& row)
      : DebeziumAvroParser{registry, row.places, schema_of_row(debezium_envelope(row.type.schema->row_type()))} {}

private:
  DebeziumAvroParser(const SchemaRegistry& registry, std::vector<std::size_t> places, const SchemaPtr& envelope)
      : ConfluentParser{registry, {record_type(envelope)}}, places_{std::move(places)}, envelope_{envelope} {}

  void append_rows(std::string_view bytes, ColumnBatch& rows) override {
    if (bytes.empty()) return;
    envelope_.clear();
    ConfluentParser::append_rows(bytes, envelope_);
    const std::string_view op = envelope_.column(2).text(0);
    const auto changes = debezium_changes(op);
    if (changes.empty()) throw ValueError{"this change has the unknown op " + quote(op)};
    for (const auto& [member, kind] : changes) {
      const Column& row = envelope_.column(adds_row(kind) ? 1 : 0);
      if (row.is_null(0)) throw change_lacks(member);
      for (std::size_t i = 0; i < places_.size(); ++i) {
        rows.column(places_[i]).pad_with_nulls(rows.size());
        rows.column(places_[i]).append_range(row.children()[i], 0, 1);
      }
      rows.finish_row(min_time, kind);
    }
  }

  std::vector<std::size_t> places_;
  ColumnBatch envelope_;
};

/// Writes a table's rows by a schema, which may be the user's own. A copy has buffers of its own.
class AvroRowWriter {
public:
  AvroRowWriter(const std::string& schema_text, const FormatFields& fields, bool as_change)
      : fields_{fields}, as_change_{as_change}, type_{parse_avro_schema(schema_text)} {
    const Buffers checks_the_types{*this};
  }
  AvroRowWriter(const AvroRowWriter& other)
      : fields_{other.fields_}, as_change_{other.as_change_}, type_{other.type_} {}
  AvroRowWriter& operator=(const AvroRowWriter&) = delete;
  ~AvroRowWriter() = default;

  bool operator()(std::string& out, const ColumnBatch& rows, std::size_t row) {
    if (!buffers_) buffers_.emplace(*this);
    auto& [given, fitted, converter] = *buffers_;
    given.clear();
    fitted.clear();
    if (as_change_) append_change(rows, row, given);
    else append_fields(rows, row, given.columns());
    given.finish_row();
    converter->append(given, 0, fitted);
    write_avro_record(out, *type_, fitted.columns(), 0);
    return true;
  }

private:
  struct Buffers {
    explicit Buffers(const AvroRowWriter& writer)
        : given{schema_of_row(message_type(row_type_of(writer.fields_), writer.as_change_))},
          fitted{columns_of(*writer.type_)},
          converter{RowConverter::make(*given.schema(), *given.schema(), {record_type(fitted.schema())})} {
      for (const Field& field : given.schema()->fields()) {
        if (!fitted.schema()->find(field.name)) throw ValueError{"the schema has no field " + quote(field.name)};
      }
    }

    ColumnBatch given;
    ColumnBatch fitted;
    std::unique_ptr<RowConverter> converter;
  };

  void append_fields(const ColumnBatch& rows, std::size_t row, std::span<Column> to) const {
    for (std::size_t i = 0; i < to.size(); ++i) to[i].append_range(rows.column(*fields_[i].column), row, row + 1);
  }

  /// As in Flink, an update is a deletion and an insertion.
  void append_change(const ColumnBatch& rows, std::size_t row, ColumnBatch& envelope) const {
    const bool adds = adds_row(rows.kinds()[row]);
    append_fields(rows, row, envelope.column(adds ? 1 : 0).children());
    envelope.column(adds ? 1 : 0).finish_row();
    envelope.column(adds ? 0 : 1).append_null();
    envelope.column(2).append_text(adds ? "c" : "d");
  }

  FormatFields fields_;
  bool as_change_;
  AvroTypePtr type_;
  std::optional<Buffers> buffers_;
};

RowWriter avro_row_writer(const std::string& schema_text, const FormatFields& fields, bool as_change) {
  try {
    return AvroRowWriter{schema_text, fields, as_change};
  } catch (const ValueError& error) {
    throw UsageError{"the table does not fit its Avro schema: " + error.cause + '.'};
  }
}

SchemaRegistry registry_of(OptionReader& options, const std::string& prefix) {
  const auto older_name = options.text(prefix + "schema-registry.url");
  std::string url = older_name ? *older_name : options.required(prefix + "url");
  // Of several servers, the first is asked.
  url = url.substr(0, url.find(','));
  options.lacks({prefix + "ssl.", prefix + "properties."});
  options.choice(prefix + "basic-auth.credentials-source", {"USER_INFO", "URL"});
  options.choice(prefix + "bearer-auth.credentials-source", {"STATIC_TOKEN"});
  if (const auto login = options.text(prefix + "basic-auth.user-info")) {
    const std::size_t colon = std::min(login->find(':'), login->size());
    url = with_login(url, login->substr(0, colon), login->substr(std::min(colon + 1, login->size())));
  }
  return SchemaRegistry{url, options.text(prefix + "bearer-auth.token").value_or("")};
}

RowFormat registry_format(OptionReader& options, const std::string& prefix, bool has_changes) {
  const SchemaRegistry registry = registry_of(options, prefix);
  const auto schema_for = [has_changes, given = options.text(prefix + "schema")](const FormatFields& fields) {
    return given ? *given
                 : avro_schema_text(message_type(declared_type_of(fields), has_changes), AvroTimestamps::legacy);
  };
  const std::string subject =
      options.text(prefix + "subject").value_or(options.text(prefix + "schema-registry.subject").value_or(""));
  RowFormat format{.has_changes = has_changes, .reads_parts_of_rows = true};
  format.make_parser = [=](const FormatFields& fields, const MetadataColumns&) -> std::unique_ptr<RowParser> {
    if (has_changes) return std::make_unique<DebeziumAvroParser>(registry, rows_wanted(fields));
    return std::make_unique<ConfluentParser>(registry, rows_wanted(fields));
  };
  format.make_writer = [=](const FormatFields& fields) {
    return avro_row_writer(schema_for(fields), fields, has_changes);
  };
  format.registered_schema = [=](const FormatFields& fields) {
    return RegisteredSchema{registry, subject, schema_for(fields)};
  };
  return format;
}

}  // namespace

RowFormat avro_format(OptionReader& options, const std::string& prefix) {
  options.choice(prefix + "encoding", {"binary"});
  const std::string codec = options.choice(prefix + "codec", {"snappy", "null", "deflate", "zstandard"});
  const auto timestamps =
      options.flag(prefix + "timestamp_mapping.legacy", true) ? AvroTimestamps::legacy : AvroTimestamps::local;
  RowFormat format{.row_file = RowFileFormat::avro, .row_file_output = avro_output(codec_named(codec), timestamps)};
  format.make_parser = [=](const FormatFields& fields, const MetadataColumns&) {
    return std::make_unique<AvroParser>(parse_avro_schema(avro_schema_text(declared_type_of(fields), timestamps)),
                                        fields);
  };
  format.make_writer = [=](const FormatFields& fields) {
    return avro_row_writer(avro_schema_text(declared_type_of(fields), timestamps), fields, /*as_change=*/false);
  };
  return format;
}

RowFormat confluent_format(OptionReader& options, const std::string& prefix) {
  return registry_format(options, prefix, /*has_changes=*/false);
}

RowFormat debezium_confluent_format(OptionReader& options, const std::string& prefix) {
  return registry_format(options, prefix, /*has_changes=*/true);
}

}  // namespace weir::detail::query
