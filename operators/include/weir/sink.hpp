// Writing a sink of your own, that delivers at least once or exactly once.
#pragma once

#include <span>

#include "weir/detail/any_sink.hpp"
#include "weir/instance_context.hpp"

namespace weir {

/// Where records end. Each instance of the operator has its own copy, and calls it from one thread at a time:
/// `open`, `recover`, then any number of `write`, `flush`, `prepare` and `commit`, and last `abort`.
///
/// With `write` and `flush` alone it delivers at least once. With `prepare` and `commit` it delivers exactly once.
template <class T>
class Sink : public detail::AnySink {
public:
  /// Whether calls may block. If so, each instance gets a thread of its own, or shares one if the job has more than
  /// 64 such instances. Redeclare it to say no.
  static constexpr bool blocking = true;

  /// Takes the next records, which are valid during the call only.
  virtual void write(std::span<const T> records) = 0;

  /// The context outlives the sink.
  void open(InstanceContext& /*context*/) override {}

  /// Gets all that former instances prepared and may not have committed. Some of it may be committed already.
  /// Called on instance 0 only, on every start. By default it commits each. An override should also discard what older
  /// epochs left unprepared.
  void recover(std::span<const std::string> prepared) override { AnySink::recover(prepared); }

  /// No more input is ready for now: pass on what is buffered.
  void flush() override {}

  /// Makes all that was written since the last call safe from a crash, but not yet visible. By default it flushes.
  /// Returns what `commit` needs to finish the job, even in another process; empty if nothing is to be committed.
  std::string prepare(CheckpointId id) override { return AnySink::prepare(id); }

  /// Makes a prepared transaction visible. Transactions come in order, and may come again after a crash.
  void commit(std::string_view /*transaction*/) override {}

  /// The attempt is over: discard what was written and not prepared.
  void abort() override {}

  /// Names where it writes, without secrets. A transaction that may not be committed yet is given only to a sink of the
  /// same class and target. Called before `open`.
  std::string describe_target() const override { return {}; }

private:
  void write_batch(detail::Batch& batch, std::size_t from, std::size_t to) override {
    write({detail::values_of<T>(batch) + from, to - from});
  }
};

/// A Sink that also sees event time: each record's timestamp, and the watermark.
template <class T>
class TimedSink : public Sink<T>, private detail::SinkExtension {
public:
  /// In place of `write`. There is a time for each record, which is `Timestamp::min()` if it has none.
  virtual void write_with_times(std::span<const T> records, std::span<const Timestamp> times) = 0;
  /// This instance has been given all records up to that time, but for late ones. At the end of the input it is
  /// `Timestamp::max()`.
  virtual void on_watermark(Timestamp /*watermark*/) {}

private:
  void write(std::span<const T> records) final { write_with_times(records, times_); }
  void write_batch(detail::Batch& batch, std::size_t from, std::size_t to) final {
    times_.clear();
    for (std::size_t i = from; i < to; ++i) times_.push_back(detail::timestamp(batch.times()[i]));
    write({detail::values_of<T>(batch) + from, to - from});
  }
  detail::SinkExtension* runtime_extension() final { return this; }
  bool uses_watermarks() const final { return true; }
  void watermark_rose(detail::Millis watermark) final { on_watermark(detail::timestamp(watermark)); }

  std::vector<Timestamp> times_;
};

}  // namespace weir
