#include "column_formats.hpp"

#include "weir/error.hpp"

namespace weir::detail {

void check_column_format(const TextFormat& spelling, const Schema& schema) {
  for (const auto& [name, column] : spelling.columns) {
    const auto index = schema.find(name);
    if (!index) throw UsageError{"the format names the field " + quote(name) + ", which the record does not have."};
    if (column.empty() && !schema.fields()[*index].type.nullable())
      throw UsageError{"the format reads nothing into the field " + quote(name) + ", which is NOT NULL."};
  }
  if (!spelling.whole_row.empty()) throw UsageError{"whole_row must name a field of type weir::Json."};
}

std::vector<WantedColumn> input_columns(const Schema& schema, const TextFormat& spelling) {
  std::vector<WantedColumn> columns;
  for (const Field& field : schema.fields()) {
    const auto renaming = spelling.columns.find(field.name);
    const bool renamed = renaming != spelling.columns.end();
    columns.push_back({.name = renamed ? renaming->second : field.name, .required = renamed || !field.type.nullable()});
  }
  return columns;
}

std::vector<WantedColumn> wanted_schema_columns(const Schema& schema, const TextFormat& spelling) {
  auto columns = input_columns(schema, spelling);
  std::erase_if(columns, [](const WantedColumn& column) { return column.name.empty(); });
  return columns;
}

}  // namespace weir::detail
