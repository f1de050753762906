#pragma once

#include <span>

#include "weir/instance_context.hpp"

namespace weir {
namespace detail {

/// The part of a sink that does not depend on the record type. See Sink for the order of calls.
class AnySink {
public:
  virtual ~AnySink() = default;

  /// The context outlives the sink.
  virtual void open(InstanceContext& /*context*/) {}

  /// Gets all that any former instance prepared up to the restored checkpoint, some of it perhaps committed already.
  /// Called on instance 0 only, on every start. An override should also discard what older epochs left unprepared.
  virtual void recover(std::span<const std::string> prepared) {
    for (const auto& transaction : prepared) commit(transaction);
  }

  /// No more input is ready for now: pass on what is buffered.
  virtual void flush() {}

  /// Makes all that was written since the last call safe from a crash, but not yet visible.
  /// Returns what `commit` needs to finish the job, even in another process; empty if nothing is to be committed.
  virtual std::string prepare(CheckpointId /*id*/) {
    flush();
    return {};
  }

  /// Makes a prepared transaction visible. Transactions come in order, and may come again after a crash.
  virtual void commit(std::string_view /*transaction*/) {}

  /// The attempt is over: discard what was written and not prepared.
  virtual void abort() {}

  /// Takes the records [from, to), and leaves the batch as it is.
  virtual void write_batch(Batch& batch, std::size_t from, std::size_t to) = 0;
};

/// Runs a sink's two-phase commit against the job's checkpoints.
class SinkOperator final : public Operator {
public:
  SinkOperator(OperatorContext& context, std::unique_ptr<AnySink> sink);

  void start() override;
  std::size_t process(std::size_t input, Batch& batch, std::size_t from, std::size_t to) override;
  void flush() override;
  bool finish(std::size_t limit) override;
  void before_snapshot(CheckpointId id) override;
  void commit(CheckpointId id) override;
  void close() override { sink_->abort(); }

private:
  InstanceContext instance_{context_};
  std::unique_ptr<AnySink> sink_;
  std::vector<std::pair<CheckpointId, std::string>>& prepared_;
  bool written_ = false;
};

}  // namespace detail

/// Where records end. Each instance of the operator has its own copy, and calls it from one thread at a time:
/// `open`, `recover`, then any number of `write`, `flush`, `prepare` and `commit`, and last `abort`.
///
/// With `write` and `flush` alone it delivers at least once. With `prepare` and `commit` it delivers exactly once.
template <class T>
class Sink : public detail::AnySink {
public:
  /// Whether calls may block. If so, each instance gets a thread of its own. Redeclare it to say no.
  static constexpr bool blocking = true;

  /// Takes the next records, which are valid during the call only.
  virtual void write(std::span<const T> records) = 0;

private:
  void write_batch(detail::Batch& batch, std::size_t from, std::size_t to) final {
    write({detail::values_of<T>(batch) + from, to - from});
  }
};

}  // namespace weir
