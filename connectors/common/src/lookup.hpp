#pragma once

#include "core/src/column_batch.hpp"
#include "weir/instance_context.hpp"

namespace weir::detail {

/// Finds a table's rows by key on a server. For one thread at a time, which it may block.
class Lookup {
public:
  virtual ~Lookup() = default;

  /// The context outlives it.
  virtual void open(InstanceContext& context) = 0;
  /// Appends the rows that have any of these keys. There is a column for each part of the key, and no NULL.
  virtual void find(std::span<const Column> keys, ColumnBatch& found) = 0;
};

}  // namespace weir::detail
