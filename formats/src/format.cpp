#include "format.hpp"

#include "column_formats.hpp"
#include "dynamic_formats.hpp"
#include "struct_formats.hpp"
#include "value_parser.hpp"

namespace weir::detail {

void check_format(const TextFormat& spelling, const RecordType& type) {
  const ValueParser checks_the_zone{spelling};
  if (type.schema) check_column_format(spelling, *type.schema);
  else check_struct_format(spelling, *type.info);
}

std::vector<std::string> field_names(const RecordType& type) {
  std::vector<std::string> names;
  if (type.schema) {
    for (const auto& field : type.schema->fields()) names.push_back(field.name);
  } else {
    for (const auto& field : type.info->fields) names.emplace_back(field.name);
  }
  return names;
}

std::unique_ptr<Decoder> make_decoder(Format format, const RecordType& type, const TextFormat& spelling, char newline) {
  if (format == Format::csv) {
    const auto dialect = CsvDialect::of(spelling, newline);
    return make_csv_decoder(implied_csv_header(dialect, wanted_columns(type, spelling)), type, spelling);
  }
  if (type.reading) return make_dynamic_json_decoder(type, spelling, newline);
  if (type.schema) return make_column_json_decoder(type, spelling, newline);
  if (format == Format::plain && type.info->kind == Kind::text) return make_string_decoder(type, newline);
  return make_struct_json_decoder(type, spelling, newline);
}

std::vector<WantedColumn> wanted_columns(const RecordType& type, const TextFormat& spelling) {
  if (type.reading) return wanted_dynamic_columns(*type.reading);
  if (type.schema) return wanted_schema_columns(*type.schema, spelling);
  return wanted_struct_columns(*type.info, spelling);
}

std::unique_ptr<Decoder> make_csv_decoder(const CsvHeader& header, const RecordType& type, const TextFormat& spelling) {
  if (type.reading) return make_dynamic_csv_decoder(header, type, spelling);
  if (type.schema) return make_column_csv_decoder(header, type, spelling);
  return make_struct_csv_decoder(header, type, spelling);
}

std::unique_ptr<Encoder> make_encoder(Format format, const RecordType& type, std::optional<std::size_t> field) {
  if (type.schema) return make_column_encoder(format, *type.schema, field);
  return make_struct_encoder(format, type, field);
}

}  // namespace weir::detail
