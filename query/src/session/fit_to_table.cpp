#include <fmt/format.h>

#include "query/src/expressions/evaluator.hpp"
#include "session.hpp"

namespace weir::detail::query {
namespace {

/// As in Flink, text is not cut or padded to a column's length.
DataType without_length(const DataType& type) {
  if (type.holds_characters()) return DataType::string();
  return is_binary(type) ? DataType::bytes() : type;
}

/// A condition that is TRUE for every row, or fails the job.
Expr not_null_check(const Expr& value, const std::string& column, const Place& place) {
  const Kernel check = [column](KernelCall& call) {
    for (std::size_t row = 0; row < call.rows; ++row) {
      if (call.arguments[0].is_null(row))
        throw ValueError{"the column " + quote(column) +
                         " is NOT NULL, and a row has NULL for it. Filter such rows out, or SET "
                         "'table.exec.sink.not-null-enforcer' = 'DROP'"};
      call.out.append_boolean(true);
    }
  };
  return make_expression({.kind = Expression::Kind::call,
                          .type = DataType::boolean(),
                          .arguments = {value},
                          .name = "REQUIRE",
                          .kernel = check,
                          .place = place,
                          .variation = Expression::Variation::each_call});
}

}  // namespace

Rel fit_to_table(const Rel& rows, const Insert& insert, const Connector& sink, Binder& binder,
                 const ScriptSettings& settings) {
  const StoredTable& table = *sink.table;
  const Place& place = insert.table.back().place;
  const Columns fields = sink.written_fields();
  std::vector<std::string> names;
  for (const std::size_t field : fields) names.push_back(table.fields[field].field.name);
  std::map<std::string, Expr> given;
  const auto give = [&](const Name& name, Expr value) {
    if (std::ranges::count(names, name.text) == 0)
      throw Mistake{name.place, "the table has no column " + quote(name.text) + " that can be written." +
                                    suggest(name.text, names)};
    if (!given.emplace(name.text, std::move(value)).second) throw Mistake{name.place, "this column is named twice."};
  };
  for (const auto& [name, value] : insert.partition) give({name, value.place}, binder.constant_term(value));
  std::vector<Name> filled = insert.columns;
  for (const std::string& name : insert.columns.empty() ? names : std::vector<std::string>{}) {
    if (!given.contains(name)) filled.push_back({name, place});
  }
  if (filled.size() != rows->width()) {
    std::vector<std::string> wanted(filled.size());
    std::ranges::transform(filled, wanted.begin(), [](const Name& name) { return printable(name.text); });
    throw Mistake{place, fmt::format("the query has {} columns, and the table takes {}: {}.", rows->width(),
                                     filled.size(), fmt::join(wanted, ", "))};
  }
  for (std::size_t i = 0; i < filled.size(); ++i) give(filled[i], rows->column(i));

  Exprs values;
  Exprs conditions;
  for (const std::size_t field : fields) {
    const auto& [name, type] = table.fields[field].field;
    const Expr value = given.contains(name) ? given.at(name) : constant({}, type);
    if (!is_assignable(value->type, type))
      throw Mistake{place, fmt::format("the column {} is {}, and the query gives it {}. Add a CAST.", quote(name),
                                       type.text(), value->type.text())};
    values.push_back(cast(value, without_length(type), settings.zone, place));
    if (table.fields[field].declared.nullable() && std::ranges::count(table.primary_key, field) == 0) continue;
    conditions.push_back(settings.drops_rows_with_nulls ? bind_call("NOT", {bind_call("IS NULL", {values.back()})})
                                                        : not_null_check(values.back(), name, place));
  }
  return make_calc(rows, all_of(conditions), values, names);
}

}  // namespace weir::detail::query
