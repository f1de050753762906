#include "sql_values.hpp"

#include <fmt/format.h>

namespace weir::detail {

SqlValue sql_value(Dialect dialect, const TypeInfo& type, SqlValue text) {
  if (!text) return text;
  if (type.kind == Kind::optional) return sql_value(dialect, *type.element, std::move(text));
  if (type.kind == Kind::boolean) return text == "true" ? "1" : "0";
  // As in JSON, a number that is not finite is null.
  if ((type.kind == Kind::floating || type.kind == Kind::number) && text == "null") return std::nullopt;
  if (type.kind == Kind::time && dialect == Dialect::mysql) {
    std::ranges::replace(*text, 'T', ' ');
    std::erase(*text, 'Z');
  }
  return text;
}

/// SQLite writes a double with 15 digits unless it is told otherwise.
std::string selection_of(Dialect dialect, const std::string& column, const TypeInfo& type) {
  if (type.kind == Kind::optional) return selection_of(dialect, column, *type.element);
  if (dialect != Dialect::sqlite) return column;
  const bool wants_the_bits = type.kind == Kind::floating || type.kind == Kind::number;
  return fmt::format("CASE typeof({0}) WHEN 'real' THEN {1}({2}{0}) ELSE {0} END", column,
                     wants_the_bits ? "printf" : "quote", wants_the_bits ? "'%!.20e', " : "");
}

void append_sql_row(ColumnValueParser& parser, const SqlRow& row, ColumnBatch& rows) {
  for (std::size_t i = 0; i < rows.columns().size(); ++i) {
    try {
      if (row[i]) parser.append_text(*row[i], rows.column(i));
      else ColumnValueParser::append_null(rows.column(i));
    } catch (const ValueError& error) {
      rows.discard_unfinished();
      throw ValueError{quote(rows.schema()->fields()[i].name) + ' ' + error.cause};
    }
  }
  rows.finish_row();
}

}  // namespace weir::detail
