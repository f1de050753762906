#pragma once

#include <set>

#include "database.hpp"

namespace weir::detail {

/// What a database's catalogue says of a table.
class SqlTable {
public:
  /// `name` is TABLE or SCHEMA.TABLE. Throws Error if there is no such table.
  SqlTable(Database& database, const std::string& name);

  static std::string quoted_name(const Database& database, std::string_view name);

  /// The table's own spelling of a column, in which letter case may differ. Throws Error if it has none.
  std::string column(const std::string& name) const;
  /// For MySQL, a column's collation if it has one, and else its type. For SQLite, its declared type in capitals.
  const std::string& type_of(const std::string& column) const { return types_.at(column); }
  bool may_be_null(const std::string& column) const { return !never_null_.contains(column); }
  /// Empty if it has none.
  const std::vector<std::string>& primary_key() const { return primary_key_; }
  bool is_unique(const std::vector<std::string>& columns) const;
  /// The server and the table, to start a message with.
  const std::string& shown() const { return shown_; }

private:
  std::string shown_;
  std::map<std::string, std::string> types_;
  std::set<std::string> never_null_;
  std::vector<std::string> primary_key_;
  std::map<std::string, std::vector<std::string>> unique_keys_;
};

/// Throws Error for an SQLite file that is missing, which connecting would create.
void require_database(const ServerAddress& server);

}  // namespace weir::detail
