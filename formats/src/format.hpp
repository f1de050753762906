#pragma once

#include <memory>

#include "formats/src/csv_header.hpp"
#include "formats/src/decoder.hpp"
#include "formats/src/encoder.hpp"
#include "weir/text_format.hpp"

// Where a connector gets its decoder or encoder. Each function here chooses by the format and by the record type.
namespace weir::detail {

enum class Format : std::uint8_t {
  json,
  csv,
  /// A string as it is, and any other record as JSON. Times and enums are written without quotes.
  plain,
};

/// Throws UsageError if `spelling` names a field that `type` lacks, or an unknown zone.
void check_format(const TextFormat& spelling, const RecordType& type);

/// The names of a record's own fields, in order.
std::vector<std::string> field_names(const RecordType& type);

/// For bytes with no header, so CSV's cells are in the order of the fields. For a file, see `read_file_head`.
std::unique_ptr<Decoder> make_decoder(Format format, const RecordType& type, const TextFormat& spelling,
                                      char newline = '\n');

/// The columns that `type` is read from.
std::vector<WantedColumn> wanted_columns(const RecordType& type, const TextFormat& spelling);
/// For the rows under `header`, which was matched with those columns.
std::unique_ptr<Decoder> make_csv_decoder(const CsvHeader& header, const RecordType& type, const TextFormat& spelling);

/// Whether any of these whole lines has a field of exactly this name. See Decoder::ask_about_names.
bool json_lines_have_field(std::string_view lines, const std::string& name);

/// With `field`, an index into `field_names`, it writes that field in place of the whole record.
std::unique_ptr<Encoder> make_encoder(Format format, const RecordType& type,
                                      std::optional<std::size_t> field = std::nullopt);

}  // namespace weir::detail
