#pragma once

#include "formats/src/avro_binary.hpp"
#include "formats/src/avro_schema.hpp"
#include "formats/src/row_converter.hpp"

namespace weir::detail {

/// Decodes values of one schema into rows, and passes over the fields that those lack. Safe from any thread.
class AvroRowReader {
public:
  /// `needed` is `columns_of(*type)`, perhaps without some fields.
  AvroRowReader(AvroTypePtr type, const Schema& needed);

  /// Appends a row, and returns about how much memory it takes.
  /// Throws ValueError with a predicate, and the row is then unfinished.
  std::size_t read(AvroBytes& in, ColumnBatch& rows) const;

  /// A type, and which of a column's children each of its members goes into.
  struct Step {
    const AvroType* type = nullptr;
    /// Unset if it is passed over, or goes into the column itself.
    std::optional<std::size_t> child;
    std::vector<Step> members;
  };

private:
  AvroTypePtr type_;
  /// A record, or a union of one and null.
  Step root_;
};

/// Makes a job's record of each message that was written with one schema.
class AvroMessageReader {
public:
  /// Throws ValueError with a clause if no message could be such a record.
  AvroMessageReader(const AvroTypePtr& type, const RowsWanted& wanted);

  /// Throws as RowConverter::append does.
  void append(std::string_view message, Batch& out);

private:
  AvroMessageReader(const AvroTypePtr& type, const SchemaPtr& stored, const RowsWanted& wanted);

  ColumnBatch rows_;
  std::size_t held_bytes_ = 0;
  AvroRowReader reader_;
  std::unique_ptr<RowConverter> converter_;
};

}  // namespace weir::detail
