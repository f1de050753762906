// ClickHouse: `clickhouse_sink` inserts rows in large batches. Link weir::clickhouse.
#pragma once

#include <map>

#include "weir/detail/built_in.hpp"

namespace weir {

/// How `clickhouse_sink` writes. A field's column is named by its path with underscores: window.start is window_start.
struct ClickHouseSinkOptions {
  /// The columns that tell rows apart, by which the table must be ordered. Empty means a window result's key and
  /// window_start, and no key for any other record.
  std::vector<std::string> key;
  /// From a field's usual column to the one that it has instead, or to "" to leave the field out.
  std::map<std::string, std::string> columns;
  /// Whether to create the table if it is missing. With a key it is a ReplacingMergeTree.
  bool create = false;
  /// A batch is sent when it has so many rows, when it is so old, and before each checkpoint.
  std::size_t batch_rows = 500'000;
  Duration batch_age{1000};
};

/// Inserts each record as a row, at "clickhouse://USER:PASSWORD@HOST:8123/DATABASE", or the same with https://.
/// In a ReplacingMergeTree a row replaces that of its key, and a retraction deletes it, so a replay changes nothing.
detail::BuiltInSink clickhouse_sink(const std::string& address, std::string table,
                                    const ClickHouseSinkOptions& options = {});

}  // namespace weir
