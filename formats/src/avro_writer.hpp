#pragma once

#include "formats/src/avro_schema.hpp"
#include "formats/src/encoder.hpp"
#include "formats/src/row_maker.hpp"

namespace weir::detail {

/// Appends a value whose column is laid out as `type.type` is. Throws ValueError with a predicate.
void write_avro(std::string& out, const AvroType& type, const Column& column, std::size_t row);

/// The same for a row of such columns, and a type that is a record or a union with one. The error is a clause.
void write_avro_record(std::string& out, const AvroType& type, std::span<const Column> columns, std::size_t row);

/// Writes each record, or one of its columns, as a message. `encode_message` throws ValueError with a clause.
struct AvroMessages {
  /// Throws UsageError if Avro cannot hold them.
  explicit AvroMessages(const RowMaker& maker, const std::string& only_column = {});

  std::string schema_text;
  std::function<std::unique_ptr<Encoder>()> make_encoder;
};

}  // namespace weir::detail
