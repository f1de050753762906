#pragma once

#include <mutex>
#include <set>

#include "formats/src/avro_reader.hpp"
#include "formats/src/decoder.hpp"
#include "http_service.hpp"

// Confluent's schema registry. A message starts with a zero byte and its schema's id, and is then Avro.

namespace weir::detail {

/// Copies share what they have learnt. Safe from any thread.
class SchemaRegistry {
public:
  /// At http://[USER:PASSWORD@]HOST:PORT[/PATH], or https. With `token`, that is the login. Throws UsageError.
  explicit SchemaRegistry(const std::string& address, std::string token = {});

  /// Throws ValueError with a clause for an id that it lacks, or whose schema cannot be used.
  AvroTypePtr schema_with_id(InstanceContext& context, std::int32_t id) const;
  /// For a job that has not started, so it tries just once.
  AvroTypePtr latest_schema(const std::string& subject) const;
  /// Adds a schema to a subject, unless it is there. Returns what its messages start with.
  std::string register_schema(InstanceContext& context, const std::string& subject, const std::string& schema) const;

private:
  HttpAnswer call(const std::string& path, const std::string& body = {}) const;
  AvroTypePtr schema_in(const HttpAnswer& answer) const;
  void add_references(const HttpAnswer& answer, std::set<std::string>& seen, std::vector<std::string>& schemas) const;
  [[noreturn]] void refuse(const HttpAnswer& answer, const std::string& attempt) const;

  HttpService server_;
  std::string token_;
  struct Known {
    std::mutex mutex;
    std::map<std::int32_t, AvroTypePtr> schemas;
  };
  std::shared_ptr<Known> known_ = std::make_shared<Known>();
};

/// The schema that a sink's keys or values are written with.
struct RegisteredSchema {
  SchemaRegistry registry;
  /// Empty means the topic's name, and then "-key" or "-value".
  std::string subject;
  std::string text;
};

/// Reads each message by the schema that it was written with. For one thread at a time.
class RegistryMessageReader {
public:
  /// The context outlives it.
  RegistryMessageReader(SchemaRegistry registry, RowsWanted wanted, InstanceContext& context)
      : registry_{std::move(registry)}, wanted_{std::move(wanted)}, context_{context} {}

  /// Throws as RowConverter::append does.
  void append(std::string_view message, Batch& out);

private:
  struct Entry {
    /// Null if there is a `fault`, which is asked about again after a while.
    std::unique_ptr<AvroMessageReader> reader;
    std::string fault;
    Nanos asked_at = 0;
  };

  AvroMessageReader& reader_for(std::int32_t id);

  SchemaRegistry registry_;
  RowsWanted wanted_;
  InstanceContext& context_;
  std::map<std::int32_t, Entry> entries_;
};

/// The same as a Decoder, of messages only.
std::unique_ptr<Decoder> make_registry_decoder(SchemaRegistry registry, RowsWanted wanted, InstanceContext& context);

bool has_schema_id(std::string_view message);

}  // namespace weir::detail
