#pragma once

#include "weir/detail/server_address.hpp"
#include "weir/files.hpp"
#include "weir/sink.hpp"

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

struct SqlSinkSpec {
  std::string address, table;
  SqlSinkOptions options;

  std::function<std::unique_ptr<AnySink>()> for_type(const RecordType& type) const;
};

class SqlSourceBase : public AnySource {
public:
  SqlSourceBase(const std::string& address, std::string table, SqlSourceOptions options, const RecordType& type);

  std::vector<std::string> splits(const SplitRequest& /*request*/) override { return {table_}; }
  void start(InstanceContext& context) override { context_ = &context; }
  std::unique_ptr<AnyReader> open_reader(const std::string& split, const std::string& position) override;

private:
  ServerAddress server_;
  FirstContact contact_;
  std::string table_;
  SqlSourceOptions options_;
  RecordType type_;
  InstanceContext* context_ = nullptr;
};

template <class T>
struct SqlSource final : SqlSourceBase {
  using Record = T;
  using SqlSourceBase::SqlSourceBase;
};

}  // namespace detail

/// Upserts each record as a row, so that replays and updates overwrite, and deletes the row of a retraction.
/// `address` is postgresql://USER:PASSWORD@HOST:PORT/DATABASE, the same with mysql://, or sqlite:PATH.
inline detail::SqlSinkSpec sql_sink(std::string address, std::string table, SqlSinkOptions options = {}) {
  return {std::move(address), std::move(table), std::move(options)};
}

/// Reads a table that has a primary key, in order and as one split. A restored job goes on after the last row read.
template <class T>
detail::SqlSource<T> sql_source(const std::string& address, std::string table, SqlSourceOptions options = {}) {
  return {address, std::move(table), std::move(options), detail::described_record_type<T>()};
}

}  // namespace weir
