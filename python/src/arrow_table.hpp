#pragma once

#include "core/src/arrow_import.hpp"
#include "core/src/dynamic.hpp"
#include "formats/src/value_parser.hpp"
#include "module.hpp"
#include "weir/detail/built_in.hpp"

namespace weir::detail::python {

/// Rows in memory, which stay where their library put them. Cheap to copy.
class ArrowTable {
public:
  /// Reads all of an Arrow C stream, from its capsule. Throws UsageError for a type that SQL cannot hold.
  static ArrowTable of_stream(const nb::capsule& capsule);
  static ArrowTable of_batches(const SchemaPtr& schema, std::span<const std::shared_ptr<ColumnBatch>> batches);

  const SchemaPtr& schema() const { return schema_; }
  std::size_t size() const;
  /// All columns, a batch for each of its arrays.
  std::vector<std::shared_ptr<ColumnBatch>> batches() const;

  /// A source of some columns, in one split. They have the types of `wanted`: the table's own, but that the column
  /// at `time`, if there is one, is read as a TIMESTAMP(3). Rows in which it is no time are rejected.
  BuiltInSource source(const std::vector<std::size_t>& columns, const SchemaPtr& wanted,
                       std::optional<std::size_t> time, const TextFormat& spelling) const;

private:
  class Reader;

  ArrowTable(const ArrowSchema& taken_over, std::vector<SharedArrowArray> arrays);

  std::shared_ptr<const ArrowSchema> arrow_schema_;
  std::vector<SharedArrowArray> arrays_;
  SchemaPtr schema_;
};

/// The capsule of an Arrow C stream of these batches, which copies no value.
nb::capsule export_stream(const SchemaPtr& schema, std::span<const std::shared_ptr<ColumnBatch>> batches);

/// The event time that a value spells: it is a time, a text or a number. Throws ValueError with a predicate.
Millis event_time_of(DynamicView value, const ValueParser& parser);

/// A column's type from SQL's spelling of it. Throws UsageError.
DataType parse_type(const std::string& text);
/// Names, and such spellings.
using SpelledColumns = std::vector<std::pair<std::string, std::string>>;
SchemaPtr parse_schema(const SpelledColumns& columns);

}  // namespace weir::detail::python
