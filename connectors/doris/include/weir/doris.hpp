// Apache Doris: `doris_sink` loads rows in large batches, by Stream Load. Link weir::doris.
#pragma once

#include <map>

#include "weir/detail/built_in.hpp"

namespace weir {

/// How `doris_sink` writes. A field's column is named by its path with underscores: window.start is window_start.
struct DorisSinkOptions {
  /// The table's unique key. Empty means a window result's key and window_start, and no key for any other record.
  std::vector<std::string> key;
  /// From a field's usual column to the one that it has instead, or to "" to leave the field out.
  std::map<std::string, std::string> columns;
  /// A batch is sent when it has so many rows, when it is so old, and before each checkpoint.
  std::size_t batch_rows = 500'000;
  Duration batch_age{5000};
};

/// Loads each record as a row, through the frontend at "doris://USER:PASSWORD@HOST:8030/DATABASE", or the same with
/// https://. In a table with a unique key a row replaces that of its key, and a retraction deletes it.
detail::BuiltInSink doris_sink(const std::string& address, std::string table, const DorisSinkOptions& options = {});

}  // namespace weir
