#pragma once

#include "weir/aggregates.hpp"
#include "weir/detail/collector.hpp"
#include "weir/detail/time_zone.hpp"

namespace weir {

/// The times [start, end). Global and count windows span all time.
struct Window {
  Timestamp start;
  Timestamp end;

  /// The timestamp of the window's results, and the watermark that completes it.
  Timestamp last() const { return end == Timestamp::max() ? end : end - Duration{1}; }
  friend auto operator<=>(const Window&, const Window&) = default;
};
WEIR_RECORD(Window, start, end);

/// Why a window emitted a result.
enum class Firing : std::uint8_t {
  early,       ///< Before the watermark reached the window's end.
  on_time,     ///< Because it did, or because a count or global window's trigger fired.
  update,      ///< After it, for a record within the allowed lateness.
  retraction,  ///< In a changelog: takes back an earlier result, which is repeated here.
};
WEIR_ENUM(Firing, early, on_time, update, retraction);

/// One firing of one key's window.
template <class K, class V>
struct WindowResult {
  K key{};
  Window window;
  V value{};
  Firing firing = Firing::on_time;

  friend bool operator==(const WindowResult&, const WindowResult&) = default;
  WEIR_FIELDS(WindowResult, key, window, value, firing)
};

/// What a window function is told about a firing, and where it emits.
template <class K, class Out>
class WindowContext : public Collector<Out> {
public:
  WindowContext(detail::Output<Out> out, const K& key, Window window, Firing firing, detail::Millis watermark)
      : Collector<Out>{out, detail::millis(window.last())},
        key_{key},
        window_{window},
        firing_{firing},
        watermark_{watermark} {}

  const K& key() const { return key_; }
  Window window() const { return window_; }
  Firing firing() const { return firing_; }
  Timestamp watermark() const { return detail::timestamp(watermark_); }

private:
  const K& key_;
  Window window_;
  Firing firing_;
  detail::Millis watermark_;
};

namespace detail {

/// Times and lengths within these bounds cannot overflow in window arithmetic.
inline constexpr Millis latest_window_time = Millis{1} << 61;
inline constexpr Millis longest_window = Millis{1} << 58;
inline constexpr Millis most_windows_per_record = 100'000;

/// Which windows there are, whichever operator runs them.
struct WindowSpec {
  enum class Kind : std::uint8_t { fixed, session, days, months, global };

  Kind kind = Kind::global;
  /// The length, the gap, or the number of days, months or records.
  Millis size = 0;
  Millis slide = 0;
  Millis offset = 0;
  Millis max_length = 0;
  Millis lateness = 0;
  std::string zone_name;
  TimeZone zone;
  bool processing_time = false;
  bool changelog = false;

  /// Throws UsageError for a value that makes no sense.
  void check() const;
  /// Saved state fits only windows with the same signature.
  std::string signature() const;
  /// At most how long before a record's last window its first ends.
  Duration overlap() const;

  /// For fixed windows: the last start at or before `time`, and the first of a window that ends after it.
  Millis last_start(Millis time) const { return time - floor_mod(time - offset, slide); }
  Millis first_start(Millis time) const { return last_start(time - size) + slide; }
  /// The last start or end of a window at or before `time`.
  Millis slice_of(Millis time) const {
    const Millis start = last_start(time);
    return time >= start + size % slide ? start + size % slide : start;
  }

  /// Lists the windows of a record at `time`, earliest first. Not for sessions.
  void assign(Millis time, std::vector<Window>& windows) const;

  /// The watermark at which a window that ends at `end` is forgotten.
  Millis expiry(Millis end) const { return saturating_add(end - 1, lateness); }
};

[[noreturn]] void throw_time_out_of_range(Millis time);

inline void check_window_time(Millis time) {
  if (time > latest_window_time || time < -latest_window_time) [[unlikely]]
    throw_time_out_of_range(time);
}

/// Counts a record that no window took, and returns whether it is late. `expiry` is that of its last window, if any.
bool count_unwindowed(OperatorContext& context, const WindowSpec& spec, Millis time, std::optional<Millis> expiry);
void count_partly_late(OperatorContext& context, Millis first_expiry);
void count_firing(OperatorContext& context, Millis end, std::uint64_t windows);
/// Counts a record that moves a session's start to `time`, if a forgotten session may reach that far.
void count_possible_overlap(OperatorContext& context, const WindowSpec& spec, Millis time);

/// Emits a firing as a WindowResult.
template <class K, class Aggregate>
struct EmitResult {
  using Out = WindowResult<K, AggregateResult<Aggregate>>;

  void operator()(const Aggregate& aggregate, const typename Aggregate::Accumulator& accumulator, Output<Out> out,
                  const K& key, Window window, Firing firing, Millis) const {
    out.push(Out{key, window, aggregate.result(accumulator), firing}, millis(window.last()));
  }
};

/// Hands a firing to the user's window function.
template <class K, class Result, class Fn>
struct CallWindowFunction {
  using Out = Result;
  Fn fn;

  template <class Aggregate>
  void operator()(const Aggregate& aggregate, const typename Aggregate::Accumulator& accumulator, Output<Out> out,
                  const K& key, Window window, Firing firing, Millis watermark) {
    WindowContext<K, Out> context{out, key, window, firing, watermark};
    fn(aggregate.result(accumulator), context);
  }
};

/// What the user gave a window operator.
template <class Record, class KeyFn, class Agg, class Emitter>
struct WindowLogic {
  using T = Record;
  using K = ResultOf<KeyFn, T>;
  using Aggregate = Agg;
  using Accumulator = typename Agg::Accumulator;
  using Out = typename Emitter::Out;

  WindowSpec spec;
  KeyFn key_of;
  Agg aggregate;
  Emitter emitter;
};

/// What the three window operators share. Port 0 takes results, and port 1 late records.
template <class Logic>
class WindowOperator : public Operator {
protected:
  using T = typename Logic::T;
  using K = typename Logic::K;
  using Accumulator = typename Logic::Accumulator;

  WindowOperator(OperatorContext& context, Logic logic) : Operator{context}, logic_{std::move(logic)} {}

  const WindowSpec& spec() const { return logic_.spec; }
  bool expired(Millis end) const { return spec().expiry(end) <= context_.watermark; }

  void emit(const K& key, Window window, Firing firing, const Accumulator& accumulator) {
    logic_.emitter(logic_.aggregate, accumulator, out_, key, window, firing, context_.watermark);
  }

  void refuse(const T& record, Millis time, std::optional<Millis> expiry) {
    if (count_unwindowed(context_, spec(), time, expiry) && late_.connected()) late_.push(record, time);
  }

  Logic logic_;
  Output<typename Logic::Out> out_{context_.ports[0]};
  Output<T> late_{context_.ports[1]};
};

}  // namespace detail
}  // namespace weir
