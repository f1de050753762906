#pragma once

#include "core/src/column_batch.hpp"
#include "weir/text_format.hpp"

// From the rows of a format that has types of its own, such as Parquet or Avro, to a job's records.

namespace weir::detail {

/// What a job reads, and by which names.
struct RowsWanted {
  RecordType type;
  TextFormat spelling;
  /// For rows of a schema that go into a wider batch: each field's column there.
  std::vector<std::size_t> places;
  /// Whether a column that `spelling` names must be there, even for an optional field.
  bool insists_on_names = false;
  /// Whether to warn of an optional field that no column has.
  bool warns_of_missing = false;

  /// `stored` without the columns, and the fields of ROWs, that are not needed.
  SchemaPtr needed_of(const Schema& stored) const;
  bool needs(const std::string& column) const;
  /// Whether it keeps any time to more than the microsecond.
  bool needs_nanoseconds() const;
};

/// For one thread at a time.
class RowConverter {
public:
  /// It will be given rows of `needed`. Throws ValueError with a clause if those lack a column or cannot fit, and then
  /// lists the names in `stored`.
  static std::unique_ptr<RowConverter> make(const Schema& needed, const Schema& stored, const RowsWanted& wanted);
  virtual ~RowConverter() = default;

  /// Appends one record with no time. Throws ValueError with a clause, and the caller then truncates `out`.
  virtual void append(const ColumnBatch& rows, std::size_t row, Batch& out) = 0;
  /// The same for the rows [from, to), a column at a time.
  virtual void append_all(ColumnBatch& rows, std::size_t from, std::size_t to, Batch& out);
};

/// As a JSON object, with these names for its columns.
std::string row_as_json(const ColumnBatch& rows, std::size_t row, const Schema& names);
inline std::string row_as_json(const ColumnBatch& rows, std::size_t row) {
  return row_as_json(rows, row, *rows.schema());
}

}  // namespace weir::detail
