#include <fmt/format.h>

#include "binder.hpp"
#include "query/src/syntax/parser.hpp"

namespace weir::detail::query {
namespace {

std::size_t declared_place(const Name& name, const std::vector<std::string>& names, std::string_view use) {
  const auto found = std::ranges::find(names, name.text);
  if (found == names.end())
    throw Mistake{name.place, fmt::format("the table has no column {} for its {}.{}", quote(name.text), use,
                                          suggest(name.text, names))};
  return static_cast<std::size_t>(found - names.begin());
}

std::vector<std::string> declared_names(const TableDeclaration& declared) {
  std::vector<std::string> names;
  std::set<std::string> taken;
  for (const ColumnDeclaration& column : declared.columns) {
    if (!taken.insert(column.name.text).second)
      throw Mistake{column.name.place, "two columns are named " + quote(column.name.text) + '.'};
    names.push_back(column.name.text);
  }
  return names;
}

}  // namespace

Scope Scope::of(Rel relation, const std::string& table, const Scope* outer) {
  Scope scope{.relation = std::move(relation), .outer = outer};
  for (const std::string& name : scope.relation->names())
    scope.visible.push_back({table, name, scope.relation->column(scope.visible.size())});
  return scope;
}

/// Over the stored fields.
Exprs Binder::table_columns(const TableDeclaration& declared, const StoredTable& table) {
  Scope stored;
  for (const auto& each : table.fields)
    stored.visible.push_back({{}, each.field.name, column_at(stored.visible.size(), each.field.type)});
  Exprs values;
  std::size_t next = 0;
  for (const ColumnDeclaration& column : declared.columns)
    values.push_back(column.computed ? bind(*column.computed, stored, {.clause = "a computed column"})
                                     : stored.visible[next++].value);
  return values;
}

TablePtr Binder::stored_table(const TableDeclaration& declared, const OptionMap& hinted) {
  const auto names = declared_names(declared);
  StoredTable table{.name = declared.name, .options = hinted};
  table.options.insert(declared.options.begin(), declared.options.end());
  std::vector<std::string> stored_names;
  for (const ColumnDeclaration& column : declared.columns) {
    if (column.computed) continue;
    table.fields.push_back({{column.name.text, column.type}, column.metadata, column.is_virtual, column.declared});
    stored_names.push_back(column.name.text);
  }
  for (const Name& name : declared.primary_key)
    table.primary_key.push_back(declared_place(name, stored_names, "primary key"));
  for (const Name& name : declared.partition_keys)
    table.partition_keys.push_back(declared_place(name, stored_names, "partitions"));
  const Exprs values = table_columns(declared, table);
  if (const auto& watermark = declared.watermark) {
    const Expr& time = values[declared_place(watermark->column, names, "watermark")];
    if (!time->type.is_timestamp() || time->type.precision() > 3 || is_call(time, "PROCTIME"))
      throw Mistake{watermark->column.place,
                    "a watermark is for a TIMESTAMP or TIMESTAMP_LTZ of precision 0 to 3, and this is " +
                        time->type.text() + '.'};
    Scope columns;
    for (const Expr& value : values) columns.visible.push_back({{}, names[columns.visible.size()], value});
    const Expr mark = bind(watermark->value, columns, {.clause = "a watermark"});
    if (!mark->type.is_timestamp())
      throw Mistake{watermark->value.place, "a watermark is a timestamp, and this is " + mark->type.text() + '.'};
    if (!context_.batch) table.event_time = time;
    if (!context_.batch) table.watermark = cast(mark, *common_type(time->type, DataType::timestamp(3)), context_.zone);
  }
  return std::make_shared<const StoredTable>(std::move(table));
}

std::vector<Attribute> Binder::declared_columns(const TableDeclaration& declared) {
  std::vector<Attribute> columns;
  for (const Expr& value : table_columns(declared, *stored_table(declared)))
    columns.push_back({declared.columns[columns.size()].name.text, value->type});
  return columns;
}

Rel Binder::read_table(const TableDeclaration& declared, const OptionMap& hinted) {
  TablePtr table = stored_table(declared, hinted);
  const ChangeMode changes = context_.open_table(table);
  Relation scan{.step = Scan{table, first_columns(table->fields.size())},
                .place = declared.name.place,
                .updating = changes != ChangeMode::inserts};
  for (const auto& each : table->fields) scan.columns.push_back({each.field.name, each.field.type});
  if (!table->primary_key.empty()) scan.unique_key = table->primary_key;
  Rel stored = finish_relation(scan);
  if (changes == ChangeMode::upserts || (scan.updating && context_.changes_may_repeat)) {
    if (!scan.unique_key)
      throw Mistake{scan.place, "this table needs a primary key, by which its changes replace each other."};
    stored = finish_relation(
        {Normalizing{table->primary_key}, {stored}, scan.columns, scan.place, /*updating=*/true, scan.unique_key});
  }
  const auto names = declared_names(declared);
  Relation read = *project(stored, table_columns(declared, *table), names);
  for (Attribute& column : read.columns) {
    const bool marked = declared.watermark && column.name == declared.watermark->column.text;
    // In a batch every window closes at the end, so any timestamp will do.
    if (marked || (context_.batch && !column.is_time() && column.type.is_timestamp() && column.type.precision() <= 3))
      column.role = Attribute::Role::event_time;
  }
  return finish_relation(std::move(read));
}

Rel Binder::renamed(const Rel& relation, const std::vector<Name>& names) {
  if (names.empty()) return relation;
  if (names.size() != relation->width())
    throw Mistake{names[0].place,
                  fmt::format("there are {} names here, for {} columns.", names.size(), relation->width())};
  std::vector<std::string> texts;
  texts.reserve(names.size());
  for (const Name& name : names) texts.push_back(name.text);
  return project(relation, relation->all_columns(), texts);
}

Rel Binder::read(const Path& path, const OptionMap& hinted) {
  for (auto named = named_.rbegin(); path.size() == 1 && named != named_.rend(); ++named) {
    if (named->first == path[0].text) return named->second;
  }
  const Catalog::Entry& entry = context_.catalog.at(path);
  std::string key = fmt::format("{}", fmt::ptr(&entry));
  for (const auto& [name, option] : hinted) key += '\n' + name + '=' + option.value;
  if (read_.contains(key)) return read_.at(key);
  if (entry.table) return read_[key] = read_table(*entry.table, hinted);

  if (depth_ >= deepest_nesting)
    throw Mistake{path.back().place, "views are nested too deeply here, or one is made of itself."};
  auto out_of_reach = std::exchange(named_, {});
  const Rel view = renamed(query(*entry.view.query), entry.view.columns);
  named_ = std::move(out_of_reach);
  return read_[key] = view;
}

}  // namespace weir::detail::query
