// For testing a job: feed its operators by hand and read what comes out, or simulate all of it through faults.
#pragma once

#include "weir/detail/harness_ends.hpp"
#include "weir/weir.hpp"

namespace weir {

/// A time in a test: a Timestamp, or a duration since 1970 such as `3s`.
struct TestTime {
  TestTime(Timestamp time) : value{time} {}
  template <class Rep, class Period>
  TestTime(std::chrono::duration<Rep, Period> since_1970) : value{since_1970} {}
  Timestamp value;
};

/// How hard a harness is on the operators. Their output should be the same in every mode.
struct HarnessMode {
  std::uint32_t parallelism = 1;
  /// Takes a checkpoint, crashes and restores after each input.
  bool restore_after_each_input = false;
  /// Leaves room for one output per step, and evicts all state after each.
  bool cramped = false;

  /// Plain, each hardship alone, and both.
  static std::vector<HarnessMode> all() {
    return {
        {}, {.restore_after_each_input = true}, {.cramped = true}, {.restore_after_each_input = true, .cramped = true}};
  }
};

/// A stream that a test feeds by hand. Each call returns when all that follows from it has happened.
template <class T>
class TestInput : public Stream<T> {
public:
  TestInput(detail::Cursor cursor, detail::AnyTestInput input)
      : Stream<T>{std::move(cursor)}, input_{std::move(input)} {}

  /// Gives the operators one record with this timestamp.
  void push(T record, TestTime time = Timestamp{}) const {
    input_.give([record = std::move(record), time](detail::OperatorContext& context) {
      detail::Output<T>{context.ports[0]}.push(record, detail::millis(time.value));
    });
  }

  /// Ignored unless it is above the last one, and while the input is idle.
  void watermark(TestTime time) const { input_.watermark(time.value); }
  /// An idle input does not hold the watermark back.
  void set_idle(bool idle) const { input_.set_idle(idle); }
  /// Ends this input alone.
  void end() const { input_.end(); }

private:
  detail::AnyTestInput input_;
};

/// A record as it reached a test's output.
template <class T>
struct Observed {
  T value;
  Timestamp time;
  /// The last watermark to arrive before it.
  Timestamp watermark;
};

/// All that a stream has emitted.
template <class T>
class TestOutput {
public:
  const std::vector<Observed<T>>& observed() const { return recording_->records; }
  const std::vector<Timestamp>& watermarks() const { return recording_->watermarks; }
  /// True for each time that the stream went idle, and false for each time that it came back.
  const std::vector<bool>& idle_changes() const { return recording_->idle_changes; }

  /// The records since the last call.
  std::vector<T> take() const {
    std::vector<T> values;
    for (auto& next = recording_->taken; next < observed().size(); ++next) values.push_back(observed()[next].value);
    return values;
  }

private:
  friend Harness;

  using Recording = detail::RecordingOf<T, Observed<T>>;
  std::shared_ptr<Recording> recording_ = std::make_shared<Recording>();
};

/// Runs the production operators, channels and checkpoints on the calling thread, with a clock that the test sets.
/// Compose inputs, operators and outputs first; the first input starts the job. Any call throws if the job fails.
class Harness {
public:
  explicit Harness(HarnessMode mode = {});
  ~Harness();

  /// For reading from a real source.
  Job& job() { return job_; }

  /// A new stream for the test to feed.
  template <class T>
  TestInput<T> input() {
    auto script = std::make_shared<detail::Script>();
    return {add_input(detail::record_type<T>(), script), {*this, script}};
  }

  /// Ends `stream` in a recording for the test to read.
  template <class T>
  TestOutput<T> output(const Stream<T>& stream) {
    TestOutput<T> output;
    add_output(detail::Access::cursor(stream), output.recording_);
    return output;
  }

  /// Does all that can be done without time passing.
  void run();
  /// Gives the inputs made within `inputs` to the operators as one batch.
  void together(const std::function<void()>& inputs);

  /// The clock starts at 1970-01-01. Timers fire on the way, each at its own time.
  void advance_clock(Duration span);
  /// Before the job has started, this only sets the time at which it will.
  void set_clock(TestTime time);

  /// Takes a checkpoint, throws the operators away, and restores new ones: as many as before, unless given.
  void crash_and_restore(std::optional<std::uint32_t> parallelism = {});
  /// Ends every input, which fires all that is open.
  void finish();

  /// The operators' counts as they stand now.
  JobMetrics metrics();

private:
  friend detail::AnyTestInput;
  struct Parts;

  detail::Cursor add_input(const detail::RecordType& type, const std::shared_ptr<detail::Script>& script);
  static void add_output(const detail::Cursor& stream, const std::shared_ptr<detail::Recording>& recording);
  void after_input();

  Job job_{"test"};
  std::unique_ptr<Parts> parts_;
};

/// What `simulate` does.
struct SimulationOptions {
  std::uint64_t seeds = 100;
  /// To replay one seed, give it here, with `seeds` at 1.
  std::uint64_t first_seed = 1;
  /// Runs the job as `--repeatable` does.
  bool repeatable = false;
  /// For sinks of your own: reads what they have committed, in any order. `make_job` must then empty their target.
  std::function<std::vector<std::string>()> committed{};
};

/// What `simulate` has found. It is true if no seed changed the job's output.
struct SimulationReport {
  /// How many seeds gave the output of the undisturbed run.
  std::uint64_t passed = 0;
  /// The first that did not.
  std::optional<std::uint64_t> seed;
  /// The first operator whose output differs under it, unless the job failed.
  std::string operator_name;
  /// For people: the fewest faults that still show it, some rows that differ, and the likely cause.
  std::string text;

  explicit operator bool() const { return !seed; }
};

/// Runs a job whose input ends under many seeds of interleavings, crashes, lost writes, rescales and evictions, on the
/// calling thread. It compares what reaches each sink in complete checkpoints with an undisturbed run. Weir's own sinks
/// write nothing. `make_job` is called for each run. Throws Error if the undisturbed run fails.
SimulationReport simulate(const std::function<Job()>& make_job, const SimulationOptions& options = {});

}  // namespace weir

// If doctest was included first, a failed comparison shows records as JSON.
#ifdef DOCTEST_VERSION
template <class T>
  requires weir::detail::ShownAsJson<T>
struct doctest::StringMaker<T> {
  static String convert(const T& value) { return weir::to_json(value).c_str(); }
};
#endif
