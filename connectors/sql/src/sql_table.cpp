#include "sql_table.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "formats/src/text.hpp"

namespace weir::detail {
namespace {

struct CatalogueQueries {
  /// Gives each column's name, its type, and 1 if it cannot be NULL.
  std::string columns;
  /// Gives each unique index's name, a column of it, and 1 if it is the primary key.
  std::string keys;
  SqlRow values;
};

CatalogueQueries catalogue_queries(const Database& database, const std::string& name) {
  if (database.dialect() == Dialect::postgresql) {
    return {
        "SELECT attname, '', attnotnull::int FROM pg_attribute WHERE attrelid = to_regclass(:v) AND attnum > 0 AND NOT "
        "attisdropped",
        "SELECT indexrelid, attname, indisprimary::int FROM pg_index, unnest(indkey) WITH ORDINALITY k(number, n), "
        "pg_attribute WHERE indrelid = to_regclass(:v) AND indisunique AND indpred IS NULL AND indexprs IS NULL "
        "AND n <= indnkeyatts AND attrelid = indrelid AND attnum = number ORDER BY n",
        {SqlTable::quoted_name(database, name)}};
  }
  const auto dot = name.find('.');
  const auto schema = dot == std::string::npos ? SqlValue{} : name.substr(0, dot);
  const SqlRow values{name.substr(schema ? dot + 1 : 0), schema};
  if (database.dialect() == Dialect::mysql) {
    const std::string where = " WHERE table_name = :v AND table_schema = coalesce(:v, database())";
    return {
        "SELECT column_name, if(data_type IN ('enum', 'set'), data_type, coalesce(collation_name, data_type)), "
        "is_nullable = 'NO' "
        "FROM information_schema.columns" +
            where,
        "SELECT index_name, if(sub_part IS NULL, column_name, ''), index_name = 'PRIMARY' "
        "FROM information_schema.statistics" +
            where + " AND non_unique = 0 ORDER BY seq_in_index",
        values};
  }
  // An INTEGER PRIMARY KEY has no index.
  return {
      "SELECT name, upper(type), \"notnull\" FROM pragma_table_xinfo(?1, coalesce(?2, 'main'))",
      "SELECT i, c, p FROM (SELECT '' i, name c, 1 p, pk n FROM pragma_table_info(?1, coalesce(?2, 'main')) "
      "WHERE pk > 0 UNION ALL SELECT l.name, k.name, 0, k.seqno FROM pragma_index_list(?1, coalesce(?2, 'main')) l, "
      "pragma_index_info(l.name) k WHERE l.\"unique\" AND NOT l.partial) ORDER BY n",
      values};
}

}  // namespace

SqlTable::SqlTable(Database& database, const std::string& name)
    : shown_{fmt::format("{}: the table {}", database.server().shown(), quote(name))} {
  const auto queries = catalogue_queries(database, name);
  for (const auto& row : database.run(queries.columns, queries.values, 3)) {
    types_[*row[0]] = row[1].value_or("");
    if (row[2] == "1") never_null_.insert(*row[0]);
  }
  if (types_.empty()) throw Error{shown_ + " does not exist, or this user may not see it. Check its name."};
  for (const auto& row : database.run(queries.keys, queries.values, 3)) {
    unique_keys_[row[0].value_or("")].push_back(row[1].value_or(""));
    if (row[2] == "1") primary_key_.push_back(row[1].value_or(""));
  }
  // A key on the first letters of a column is of no use here.
  if (std::ranges::count(primary_key_, "") > 0) primary_key_.clear();
}

std::string SqlTable::quoted_name(const Database& database, std::string_view name) {
  const auto dot = name.find('.');
  if (dot == std::string_view::npos) return database.quoted(name);
  return database.quoted(name.substr(0, dot)) + '.' + database.quoted(name.substr(dot + 1));
}

std::string SqlTable::column(const std::string& name) const {
  if (types_.contains(name)) return name;
  std::vector<std::string> names;
  for (const auto& [other, type] : types_) {
    if (same_name(name, other)) return other;
    names.push_back(other);
  }
  throw Error{fmt::format("{} has no column {}. It has {}.\nAdd the column, or name another in the options.", shown_,
                          quote(name), list_names(names))};
}

bool SqlTable::is_unique(const std::vector<std::string>& columns) const {
  return std::ranges::any_of(unique_keys_,
                             [&](const auto& key) { return std::ranges::is_permutation(key.second, columns); });
}

void require_database(const ServerAddress& server) {
  if (std::error_code ignored; dialect_of(server) == Dialect::sqlite && !std::filesystem::exists(server.path, ignored))
    throw Error{printable(server.path) + ": there is no such database. Check the path."};
}

}  // namespace weir::detail
