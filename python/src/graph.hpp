#pragma once

#include "actors/src/graph.hpp"
#include "formats/src/dynamic_formats.hpp"
#include "host.hpp"
#include "module.hpp"
#include "weir/harness.hpp"

// A stream from Python has Dynamic records. On its way into a keyed step they become DynamicRows.
namespace weir::detail::python {

/// The job that one run of a weir.Job, or a weir.Harness, is built in.
struct PythonGraph {
  Host host;
  Job job;
  /// Null but in a test. It shares the job's graph.
  std::shared_ptr<Harness> harness = nullptr;

  const std::shared_ptr<Graph>& graph() const { return Access::graph(job); }
  Vertex& last_added() const { return graph()->vertices.back(); }
  /// Says that the last step calls Python. It gets threads of its own, so that no other step waits for the GIL.
  void mark_as_python() const;
};

using RowKey = Dynamic DynamicRow::*;

inline KeyedStream<DynamicRow, RowKey> keyed(const Cursor& rows) {
  return Stream<DynamicRow>{rows}.key_by(&DynamicRow::key);
}

}  // namespace weir::detail::python
