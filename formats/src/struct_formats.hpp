#pragma once

#include "formats/src/format.hpp"

// What format.hpp's functions do for C++ records, whose fields are found through their TypeInfo.
namespace weir::detail {

void check_struct_format(const TextFormat& spelling, const TypeInfo& type);

std::unique_ptr<Decoder> make_string_decoder(const RecordType& type, char newline);
std::unique_ptr<Decoder> make_struct_json_decoder(const RecordType& type, const TextFormat& spelling, char newline);

std::vector<WantedColumn> wanted_struct_columns(const TypeInfo& type, const TextFormat& spelling);
std::unique_ptr<Decoder> make_struct_csv_decoder(const CsvHeader& header, const RecordType& type,
                                                 const TextFormat& spelling);

std::unique_ptr<Encoder> make_struct_encoder(Format format, const RecordType& type, std::optional<std::size_t> field);

}  // namespace weir::detail
