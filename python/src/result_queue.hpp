#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "core/src/column_batch.hpp"
#include "weir/detail/any_sink.hpp"

namespace weir::detail::python {

/// A query's rows on their way from its sinks to Python. It holds a few batches, so a slow reader slows the job.
class ResultQueue : public std::enable_shared_from_this<ResultQueue> {
public:
  explicit ResultQueue(SchemaPtr schema) : schema_{std::move(schema)} {}

  const SchemaPtr& schema() const { return schema_; }
  /// For one instance.
  std::unique_ptr<AnySink> make_sink();

  /// Null if none came in time, or none is left after `close`.
  std::shared_ptr<ColumnBatch> take(Duration longest);
  /// From now on nobody waits, on either side.
  void close();

private:
  class QueueSink;

  void put(std::shared_ptr<ColumnBatch> rows, const std::atomic<bool>& cancelled);

  SchemaPtr schema_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::shared_ptr<ColumnBatch>> batches_;
  bool closed_ = false;
};

}  // namespace weir::detail::python
