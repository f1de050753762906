// What your sources, sinks and process functions know of the instance that they run in, and their own metrics.
#pragma once

#include "weir/detail/operator.hpp"

namespace weir {

/// A record that a source could not use, or that a sink could not write.
struct BadRecord {
  std::string where;  ///< Such as "orders.csv:812".
  std::string cause;
  std::string text;
};
WEIR_RECORD(BadRecord, where, cause, text);

/// What a source, sink or process function knows of the instance that it runs in. Use it on that thread only.
class InstanceContext {
public:
  explicit InstanceContext(detail::OperatorContext& context) : context_{context} {}

  const std::string& name() const { return context_.name; }
  std::uint32_t instance() const { return context_.instance; }
  std::uint32_t parallelism() const { return context_.parallelism; }

  /// Names the job's line of checkpoints: the same across restarts, new on a fresh start or from a savepoint.
  const std::string& run() const { return context_.run; }
  /// This attempt's epoch, and the number of the checkpoint that it started from.
  CheckpointId start() const { return context_.start; }
  /// Unset when the job takes no checkpoints.
  std::optional<Duration> checkpoint_interval() const { return context_.checkpoint_interval; }

  /// The user's own metrics. The references last as long as the instance; they start at zero on each attempt.
  std::uint64_t& counter(const std::string& name);
  double& gauge(const std::string& name);
  Histogram& histogram(const std::string& name);

  /// Calls `action` until it stops throwing TransientError, with growing pauses and a finding that names `server`.
  /// It blocks, which is backpressure, and gives up only when the job is cancelled.
  void retry(std::string_view server, detail::FunctionRef<void()> action);

  /// For a sink, in `write` or `flush`: sends a record that its target can never accept to the `rejected()` output, or
  /// fails the job if nothing reads that.
  void reject(BadRecord record);

  /// For Weir's own connectors.
  detail::OperatorContext& internals() const { return context_; }

private:
  detail::OperatorContext& context_;
};

}  // namespace weir
