#pragma once

#include <atomic>
#include <functional>
#include <span>

#include "weir/detail/batch.hpp"
#include "weir/detail/instance_state.hpp"
#include "weir/error.hpp"
#include "weir/metrics.hpp"
#include "weir/state.hpp"

namespace weir {
struct BadRecord;
}

namespace weir::detail {

class FileSystem;
class RecentRows;

/// What a part of a job is written in, and so how its author would change a setting.
enum class Language : std::uint8_t {
  cpp,
  python,
  window_command,
  sql,
  /// For a table of SQL that has no DDL, but --table or weir.table.
  table_flag,
  python_table,
};

/// Where an operator puts one of its outputs. The host takes the batch away between steps.
struct Port {
  std::string name;
  BatchPtr batch;
  /// A step should end once the batch holds this many records. It may overshoot.
  std::size_t room = 0;
  bool connected = false;

  bool full() const { return batch->size() >= room; }
};

template <class T>
class Output {
public:
  explicit Output(Port& port) : port_{&port} {}

  BatchOf<T>& batch() const { return static_cast<BatchOf<T>&>(*port_->batch); }
  template <class U>
  void push(U&& value, Millis time) const {
    batch().push(std::forward<U>(value), time);
  }
  bool full() const { return port_->full(); }
  bool connected() const { return port_->connected; }

private:
  Port* port_;
};

/// Learns whose results a firing emits, so that it can give them places in a repeatable job's order.
class FiringLog {
public:
  /// What was emitted since the last call is this key's: on port 0, as far as `until`. A process function names its
  /// `timer`, since one that it sets in the past fires out of turn.
  virtual void fired(std::string_view key_order, Millis timer, std::size_t until) = 0;

protected:
  ~FiringLog() = default;
};

/// An operator instance's whole world. It has no other access to threads, actors or clocks.
struct OperatorContext {
  std::string name;
  std::uint32_t instance = 0;
  std::uint32_t parallelism = 1;
  std::string run;
  /// The epoch of this attempt, and the number of the checkpoint that it started from.
  CheckpointId start;
  /// Unset when the job takes no checkpoints.
  std::optional<Duration> checkpoint_interval;

  InstanceState& state;
  ActorMetrics& metrics;
  const Clock& clock;
  std::shared_ptr<FileSystem> files;
  const std::atomic<bool>& cancelled;

  std::vector<Port> ports;
  /// The smallest watermark of the inputs.
  Millis watermark = min_time;
  /// Whether downstream is told not to wait for this instance's watermark.
  bool idle = false;
  /// Asks for a `tick` soon. Safe from any thread, even after the job has ended.
  std::function<void()> wake;
  /// Shows `metrics` to readers now, for an operator that is about to block.
  std::function<void()> publish_metrics;

  /// For a source or sink: how much it may read ahead or queue.
  std::size_t queue_bytes = SIZE_MAX;

  /// All inputs have ended. The end of output then stands for the last watermark.
  bool ending = false;
  /// The snapshot that is being taken is a savepoint or the attempt's last, so a sink may keep nothing for a later one.
  bool closing = false;

  /// The job has --repeatable.
  bool repeatable = false;
  /// The records in hand have places, so none may be merged with another.
  bool keeps_records_apart = false;
  /// Set during a firing whose results need places.
  FiringLog* firings = nullptr;

  Language language = Language::cpp;
  /// Null if no one looks at the metrics.
  RecentRows* recent_rows = nullptr;

  /// Counts a record, which is of the type of the port for such late ones. It `needed` so much more disorder.
  void count_late(std::size_t port, const Batch& batch, std::size_t index, Millis needed);
  /// Counts a record, and passes it on at that port.
  void reject(Port& port, BadRecord record);

  /// Comes after each key's turn in a firing.
  template <class K>
  void fired(const K& key, Millis timer = min_time) {
    if (firings != nullptr) [[unlikely]]
      log_firing(key, timer);
  }
  template <class K>
  [[gnu::noinline]] void log_firing(const K& key, Millis timer) {
    std::string order;
    append_key_order(order, key);
    firings->fired(order, timer, SIZE_MAX);
  }

  /// Comes before anything by which the clock could change a result. `use` is such as "reads now()".
  void allow_clock(const char* use) const {
    if (repeatable) [[unlikely]]
      throw_unrepeatable(use);
  }
  [[noreturn]] static void throw_unrepeatable(const char* use);

  void emit_watermark(Millis mark) {
    if (mark == min_time || (ending && mark == max_time)) return;
    for (auto& port : ports) port.batch->mark(port.batch->size(), mark);
  }

  /// The steady time at which the wall clock reads `wall`.
  Nanos when(Millis wall) const;
  /// Adds a finding to the metrics and logs it, unless one of its kind is there.
  void raise(Finding finding);
  void resolve(std::string_view kind);
};

inline constexpr Nanos never = max_time;

/// What an actor hosts. Calls come one at a time, and each is one short step: it does about `limit` units of work,
/// stops when its output is full, and keeps no reference into state afterwards. State is declared in the constructor.
class Operator {
public:
  explicit Operator(OperatorContext& context) : context_{context} {}
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  virtual ~Operator() = default;

  /// Keyed state is restored, and may be used from here on.
  virtual void start() {}

  /// Takes one or more of the records [from, to), and returns the first that it has not. It may move from them.
  virtual std::size_t process(std::size_t /*input*/, Batch& /*batch*/, std::size_t /*from*/, std::size_t to) {
    return to;
  }

  /// The watermark rose. Called until it returns true; then the watermark is passed on.
  virtual bool fire(std::size_t /*limit*/) { return true; }

  /// The steady time at which `tick` is wanted.
  virtual Nanos next_tick() { return never; }
  virtual void tick(std::size_t /*limit*/) {}

  /// Called before anything else for as long as `unfinished()`.
  virtual void resume(std::size_t /*limit*/) {}

  virtual void on_idle(bool idle) { context_.idle = idle; }

  /// No more input is ready for now.
  virtual void flush() {}

  /// All input has ended and the last watermark has fired. Called until it returns true, and again after a restore.
  virtual bool finish(std::size_t /*limit*/) { return true; }

  /// A snapshot follows at once. What is emitted here goes ahead of the barrier.
  virtual void before_snapshot(CheckpointId /*id*/) {}
  /// This checkpoint is complete, and so is all that earlier ones covered.
  virtual void commit(CheckpointId /*id*/) {}
  /// The attempt is over, cleanly or not.
  virtual void close() {}

  /// Brings the gauges in the context's metrics up to date.
  virtual void report() {}

  bool unfinished() const { return unfinished_; }
  bool saturated() const { return saturated_; }
  bool awaiting() const { return awaiting_; }
  bool forwards_watermarks() const { return forwards_watermarks_; }

protected:
  OperatorContext& context_;
  /// A record is half handled.
  bool unfinished_ = false;
  /// It takes no input until a tick clears this.
  bool saturated_ = false;
  /// Results are still to come from outside.
  bool awaiting_ = false;
  /// False for an operator that emits its own.
  bool forwards_watermarks_ = true;
};

using MakeOperator = std::function<std::unique_ptr<Operator>(OperatorContext&)>;

inline constexpr std::size_t most_emitted_per_call = 4'000'000;
[[noreturn]] void throw_too_many_emitted();

template <class F, class T>
using ResultOf = std::remove_cvref_t<std::invoke_result_t<F&, const T&>>;

}  // namespace weir::detail
