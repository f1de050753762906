#pragma once

#include "clickhouse_type.hpp"
#include "connectors/common/src/loading_sink.hpp"

namespace weir::detail {

/// One table, and the statements about it. Calls throw TransientError if the server is away or busy.
class ClickHouseTable {
public:
  struct Description {
    /// Those that an insert can fill: their names and types.
    std::vector<std::pair<std::string, std::string>> columns;
    std::string engine;
    std::vector<std::string> order;
    /// Of a ReplacingMergeTree. Empty if it has none.
    std::string version_column;
    std::string deleted_column;

    bool replaces() const { return engine.ends_with("ReplacingMergeTree"); }
  };

  /// Asks for the server's release. `target` outlives it.
  explicit ClickHouseTable(const LoadTarget& target);

  /// Nothing if there is no such table.
  std::optional<Description> describe() const;
  void create(const Schema& schema, const std::vector<std::string>& key) const;
  std::uint64_t highest(const std::string& column) const;
  /// As LoadingSink::load.
  std::optional<std::string> insert(const std::vector<std::string>& columns, std::string_view rows,
                                    const std::string& id) const;

private:
  HttpAnswer post(const std::string& parameters, std::string_view body) const;
  [[noreturn]] void fail(const HttpAnswer& answer) const;
  /// Each row's cells, by their columns' names.
  std::vector<std::map<std::string, std::string>> select(const std::string& query) const;

  const LoadTarget& target_;
  std::string quoted_name_;
  std::pair<int, int> release_;
};

}  // namespace weir::detail
