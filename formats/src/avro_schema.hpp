#pragma once

#include "core/src/schema.hpp"
#include "formats/src/value_error.hpp"

namespace weir::detail {

/// One type of an Avro schema, with the SQL type that holds its values.
struct AvroType {
  enum class Kind : std::uint8_t {
    null,
    boolean,
    /// An int or a long, which are encoded alike.
    integer,
    float32,
    float64,
    bytes,
    string,
    fixed,
    enumeration,
    record,
    array,
    map,
    /// A union. With one branch besides null it has that branch's type. With more it is a ROW with a field for each.
    choice,
  };

  Kind kind = Kind::null;
  DataType type = DataType::null();
  /// What a union calls it.
  std::string name;
  /// Of a fixed.
  std::size_t size = 0;
  std::vector<std::string> symbols;
  /// A record's fields, a union's branches, or the items of an array or map.
  std::vector<std::shared_ptr<const AvroType>> members;
  /// How many types it has within it, counting a named one each time that it is used.
  std::size_t extent = 1;

  /// Of a union: how many of its branches are not null.
  std::size_t alternatives() const;
};
using AvroTypePtr = std::shared_ptr<const AvroType>;

/// Reads a schema's JSON. It may use the types that `referenced` names, each of which may use those before it.
/// Throws ValueError with a clause.
AvroTypePtr parse_avro_schema(std::string_view json, std::span<const std::string> referenced = {});

/// A record's fields. Any other type is the one column "value".
SchemaPtr columns_of(const AvroType& type);

/// How a TIMESTAMP without a zone is declared.
enum class AvroTimestamps : std::uint8_t {
  local,
  /// As an instant, which is Flink's default.
  legacy,
};

/// The schema that Flink gives such values. Throws UsageError if Avro cannot hold them.
std::string avro_schema_text(const DataType& type, AvroTimestamps timestamps = AvroTimestamps::local);

}  // namespace weir::detail
