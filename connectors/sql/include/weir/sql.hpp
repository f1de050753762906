// Tables of PostgreSQL, MySQL and SQLite: `sql_sink` upserts rows and `sql_source` reads them. Link weir::sql.
#pragma once

#include "weir/files.hpp"

namespace weir {

/// How `sql_sink` writes. A field's column is named by its path with underscores: window.start is window_start.
struct SqlSinkOptions {
  /// The columns that tell rows apart, which must be a unique key of the table.
  /// Empty means a window result's key and window_start.
  std::vector<std::string> key;
  /// From a field's usual column to the one that it has instead, or to "" to leave the field out.
  std::map<std::string, std::string> columns;
  /// Whether to create the table if it is missing.
  bool create = false;
};

/// How `sql_source` reads.
struct SqlSourceOptions {
  /// The column in whose order rows are read. The primary key breaks ties, and is the order if this is empty.
  std::string order_by;
  /// As in SqlSinkOptions.
  std::map<std::string, std::string> columns;
  /// If set, the source never ends, and looks this often for rows that sort after the last one read.
  std::optional<Duration> follow;
};

namespace detail {

BuiltInSource make_sql_source(const std::string& address, const std::string& table, const SqlSourceOptions& options,
                              const RecordType& type);

}  // namespace detail

/// Upserts each record as a row, so that replays and updates overwrite, and deletes the row of a retraction.
/// `address` is postgresql://USER:PASSWORD@HOST:PORT/DATABASE, the same with mysql://, or sqlite:PATH.
detail::BuiltInSink sql_sink(std::string address, std::string table, SqlSinkOptions options = {});

/// Reads a table that has a primary key, in order and as one split. A restored job goes on after the last row read.
template <class T>
detail::BuiltInSourceOf<T> sql_source(const std::string& address, const std::string& table,
                                      const SqlSourceOptions& options = {}) {
  const auto type = detail::described_record_type<T>();
  return detail::BuiltInSourceOf<T>{detail::make_sql_source(address, table, options, type)};
}

}  // namespace weir
