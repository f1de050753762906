#pragma once

#include "core/src/column_batch.hpp"

namespace weir::detail {

/// Makes rows of a job's records, for an output that has typed columns.
class RowMaker {
public:
  /// A column for each of the record's own fields, but for those that are `left_out`.
  RowMaker(const RecordType& type, const std::vector<std::string>& left_out);
  /// A column for each of these. For rows of a schema, a leaf's offset is its column's number.
  RowMaker(const RecordType& type, const std::vector<LeafField>& leaves);
  /// For Dynamic records, whose fields of these names are taken.
  explicit RowMaker(SchemaPtr columns);

  const SchemaPtr& schema() const { return schema_; }

  /// Is told of a record that no row can hold.
  using Refuse = FunctionRef<void(std::size_t index, const std::string& cause)>;
  /// Appends a row for each of the other records in [from, to).
  void append(Batch& records, std::size_t from, std::size_t to, ColumnBatch& rows, Refuse refuse) const;

private:
  void append_cell_of(std::size_t column, Batch& records, std::size_t index, Column& to) const;

  RecordType type_;
  std::vector<LeafField> leaves_;
  SchemaPtr schema_;
  /// Whether a row of a schema may be refused.
  bool has_maps_ = false;
  /// A std::string may hold any bytes, and the strings of Parquet and Avro only UTF-8.
  bool checks_text_ = false;
};

/// A record as JSON, for a message about it.
std::string record_as_text(const RecordType& type, Batch& records, std::size_t index);

}  // namespace weir::detail
