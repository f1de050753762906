#pragma once

#include "core/src/schema.hpp"
#include "formats/src/format.hpp"

// What format.hpp's functions do for column batches, whose record type has a schema.
namespace weir::detail {

void check_column_format(const TextFormat& spelling, const Schema& schema);

/// For each of the schema's fields, the name that it has in the input. An empty one is not read, and is NULL.
std::vector<WantedColumn> input_columns(const Schema& schema, const TextFormat& spelling);

std::unique_ptr<Decoder> make_column_json_decoder(const RecordType& type, const TextFormat& spelling, char newline);

/// Those of `input_columns` that are read.
std::vector<WantedColumn> wanted_schema_columns(const Schema& schema, const TextFormat& spelling);
/// An empty cell is NULL, and `""` is the empty string. A nested value is JSON in one cell.
std::unique_ptr<Decoder> make_column_csv_decoder(const CsvHeader& header, const RecordType& type,
                                                 const TextFormat& spelling);

/// A file cannot take a row back, so `encode_chunk` throws Error for a row that is no insert. `encode_message` writes
/// any row, and its caller says what kind it is.
std::unique_ptr<Encoder> make_column_encoder(Format format, const Schema& schema, std::optional<std::size_t> field);

}  // namespace weir::detail
