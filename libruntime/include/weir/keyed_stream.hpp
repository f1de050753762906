// Streams with a key, and pairs of streams: state per key, joins, and functions of two inputs.
#pragma once

#include "weir/detail/keyed_functions.hpp"
#include "weir/windowed_stream.hpp"

namespace weir {

template <class L, class LeftKey, class R, class RightKey>
class ConnectedStreams;

/// A key's running aggregate after one more record.
template <class K, class V>
struct KeyedValue {
  K key{};
  V value{};

  friend bool operator==(const KeyedValue&, const KeyedValue&) = default;
  WEIR_FIELDS(KeyedValue, key, value)
};

/// How far a right record's time may lie from a left one's: left + lower <= right <= left + upper.
class Interval {
public:
  Interval(Duration lower, Duration upper) : lower_{lower}, upper_{upper} {
    constexpr Duration longest{std::int64_t{1} << 58};
    if (lower > upper || lower < -longest || upper > longest)
      throw UsageError{"an interval's lower bound must not be above its upper bound, and neither may be endless."};
  }

  /// The same without a right record that lies exactly on that bound.
  [[nodiscard]] Interval exclude_lower() const { return shifted(1, 0); }
  [[nodiscard]] Interval exclude_upper() const { return shifted(0, -1); }
  Duration lower() const { return lower_; }
  Duration upper() const { return upper_; }

private:
  Interval shifted(int lower, int upper) const {
    Interval changed = *this;
    changed.lower_ += Duration{lower};
    changed.upper_ += Duration{upper};
    return changed;
  }

  Duration lower_;
  Duration upper_;
};

inline Interval between(Duration lower, Duration upper) { return {lower, upper}; }

/// A stream whose records are grouped by a key. Operators on it keep their state, windows and timers per key.
template <class T, class KeyFn>
class KeyedStream {
public:
  using Key = detail::ResultOf<KeyFn, T>;

  KeyedStream(detail::Cursor cursor, KeyFn key_of, std::shared_ptr<const detail::Partitioner> partitioner)
      : input_{{.cursor = std::move(cursor),
                .partitioner = std::move(partitioner),
                .single = std::same_as<KeyFn, detail::NoKey>},
               std::move(key_of)} {}

  /// Takes `tumbling(...)`, `sliding(...)`, `session(...)` or another kind from windows.hpp.
  template <detail::WindowPath Path, class Gap>
  [[nodiscard]] WindowedStream<T, KeyFn, Path, Gap> window(detail::WindowKind<Path, Gap> kind) const {
    return {input_, std::move(kind)};
  }

  /// Runs a process function (see process.hpp) with keyed state and timers, which emits `Out`.
  template <class Out, class Fn>
  [[nodiscard]] Stream<Out> process(Fn fn) const {
    return run<Out>("process", std::move(fn));
  }
  template <detail::ForgottenOut... Nothing, class Fn>
  Stream<T> process(const Fn& /*fn*/) const {
    detail::require_output_type<Fn>();
    return Stream<T>{input_.cursor};
  }

  /// Emits the key's aggregate so far, as a KeyedValue, after each record.
  template <class Aggregate>
  [[nodiscard]] auto aggregate(Aggregate aggregate, std::optional<Ttl> ttl = {}) const {
    using Fn = detail::RunningAggregate<Key, detail::Bound<Aggregate, T>>;
    const Fn fn{detail::bind_aggregate<T>(std::move(aggregate)), ttl};
    auto results = run<typename Fn::Out>("aggregate", fn);
    detail::name_aggregate(input_, detail::Access::cursor(results), detail::name_of_aggregate<T>(fn.aggregate));
    return results;
  }

  /// The same, with the key's records combined two at a time, in order of arrival.
  template <std::invocable<const T&, const T&> Fn>
  [[nodiscard]] auto reduce(Fn combine, std::optional<Ttl> ttl = {}) const {
    return aggregate(detail::Reduce<T, Fn>{std::move(combine)}, ttl);
  }

  /// Drops a record whose time is less than `horizon` from that of the latest kept record of its key.
  [[nodiscard]] Stream<T> deduplicate(Duration horizon) const {
    input_.cursor.require_timestamps("deduplicate");
    return run<T>("deduplicate", detail::Deduplicate<Key, T>{horizon});
  }

  /// Holds each record until the watermark reaches it, so that each instance emits in order of event time.
  [[nodiscard]] WindowStream<T, T> sort_by_time() const {
    return window(tumbling(Duration{1}))
        .template process<T>([](const std::vector<T>& records, WindowContext<Key, T>& context) {
          for (const T& record : records) context.emit(record);
        });
  }

  /// Pairs this stream with another of the same key type, for a process function, a window join or a cogroup.
  template <class U, class OtherKey>
  [[nodiscard]] ConnectedStreams<T, KeyFn, U, OtherKey> connect(const KeyedStream<U, OtherKey>& right) const {
    return {input_, right.input_};
  }

  /// Pairs it with a stream without keys, which is broadcast: `on_right` sees each of its records in every instance.
  template <class U>
  [[nodiscard]] ConnectedStreams<T, KeyFn, U, None> connect(const Stream<U>& right) const {
    return {input_, {{detail::Access::cursor(right.broadcast())}}};
  }

  /// Emits `fn(left, right)` for each two records of one key whose times lie within `interval`, at the later time.
  template <class U, class OtherKey, std::invocable<const T&, const U&> Fn>
  [[nodiscard]] auto interval_join(const KeyedStream<U, OtherKey>& right, Interval interval, Fn fn) const {
    using Kernel = detail::JoinKernelOf<T, U, KeyFn, OtherKey, Fn>;
    using Out = typename Kernel::Out;
    detail::require_same_key<Key, typename KeyedStream<U, OtherKey>::Key>();
    const detail::JoinTypes types{detail::record_type<T>(), detail::record_type<U>(), detail::record_type<Out>()};
    auto make = detail::factory<detail::JoinKernel, Kernel>(input_.key_of, right.input_.key_of, std::move(fn));
    return JoinStream<Out, T, U>{
        detail::add_interval_join(input_, right.input_, interval.lower(), interval.upper(), types, std::move(make))};
  }
  template <class U, class OtherKey, class Fn>
  Stream<T> interval_join(const KeyedStream<U, OtherKey>& /*right*/, Interval /*interval*/, Fn /*fn*/) const {
    detail::require_join_function<Fn>();
    return Stream<T>{input_.cursor};
  }

private:
  template <class, class>
  friend class KeyedStream;

  template <class Out, class Fn>
  Stream<Out> run(const char* kind, Fn fn) const {
    using Input = detail::ProcessInput<T, KeyFn>;
    auto make = detail::factory<detail::Operator, detail::ProcessOperator<Out, Fn, Key, Input>>(
        std::move(fn), std::tuple{Input{input_.key_of}});
    return Stream<Out>{detail::add_function(input_, kind, detail::record_type<Out>(), std::move(make))};
  }

  detail::KeyedInput<KeyFn> input_;
};

/// A record of one of two streams: just one side is set.
template <class L, class R>
struct Either {
  std::optional<L> left;
  std::optional<R> right;
  WEIR_FIELDS(Either, left, right)
};

/// Two keyed streams in one set of windows. Their late records come as `Either<L, R>`.
template <class K, class L, class R, class Windowed>
class WindowedPair {
public:
  explicit WindowedPair(Windowed windowed) : windowed_{std::move(windowed)} {}

  /// As WindowedStream::allow_lateness. A late firing repeats the window's earlier pairs.
  [[nodiscard]] WindowedPair allow_lateness(Duration lateness) const {
    return WindowedPair{windowed_.allow_lateness(lateness)};
  }

  /// Calls `fn(lefts, rights, WindowContext<Key, Out>&)` for each firing, even if one side is empty.
  template <class Out, std::invocable<const std::vector<L>&, const std::vector<R>&, WindowContext<K, Out>&> Fn>
  [[nodiscard]] WindowStream<Out, Either<L, R>> cogroup(Fn fn) const {
    return windowed_.template process<Out>(
        detail::KeepBothSides<L, R>{}, [fn = std::move(fn)](const auto& sides, WindowContext<K, Out>& context) mutable {
          fn(sides.first, sides.second, context);
        });
  }

  /// Emits `fn(left, right)` for each pair in a window: four million at most for one key and firing.
  template <std::invocable<const L&, const R&> Fn>
  [[nodiscard]] auto join(Fn fn) const {
    using Out = std::remove_cvref_t<std::invoke_result_t<Fn&, const L&, const R&>>;
    return cogroup<Out>([fn = std::move(fn)](const std::vector<L>& lefts, const std::vector<R>& rights,
                                             WindowContext<K, Out>& context) mutable {
      for (const L& left : lefts) {
        for (const R& right : rights) context.emit(fn(left, right));
      }
    });
  }
  template <class Fn>
  auto join(Fn /*fn*/) const {
    detail::require_join_function<Fn>();
    return join([](const L& left, const R&) { return left; });
  }

private:
  Windowed windowed_;
};

/// Two streams that one operator takes together. A key function is None for a side without keys.
template <class L, class LeftKey, class R, class RightKey>
class ConnectedStreams {
  static constexpr bool left_keyed = !std::same_as<LeftKey, None>;
  static constexpr bool right_keyed = !std::same_as<RightKey, None>;
  using K = detail::ResultOf<std::conditional_t<left_keyed, LeftKey, detail::NoKey>, L>;

public:
  ConnectedStreams(detail::KeyedInput<LeftKey> left, detail::KeyedInput<RightKey> right)
      : left_{std::move(left)}, right_{std::move(right)} {
    if constexpr (right_keyed) detail::require_same_key<K, detail::ResultOf<RightKey, R>>();
    left_.cursor.require_same_job(right_.cursor);
  }

  /// Runs a process function with `on_left` and `on_right`. A side without timestamps does not hold the watermark back.
  template <class Out, class Fn>
  [[nodiscard]] Stream<Out> process(Fn fn) const {
    using Left = detail::ProcessInput<L, LeftKey>;
    using Right = detail::ProcessInput<R, RightKey>;
    auto make = detail::factory<detail::Operator, detail::ProcessOperator<Out, Fn, K, Left, Right>>(
        std::move(fn), std::tuple{Left{left_.key_of}, Right{right_.key_of}});
    return Stream<Out>{detail::add_two_input_function(left_, right_, detail::record_type<Out>(), std::move(make))};
  }

  template <detail::ForgottenOut... Nothing, class Fn>
  Stream<L> process(const Fn& /*fn*/) const {
    detail::require_output_type<Fn>();
    return Stream<L>{left_.cursor};
  }

  /// Puts both streams into the same windows, for `join` or `cogroup`.
  template <detail::WindowPath Path>
  [[nodiscard]] auto window(detail::WindowKind<Path> kind) const
    requires(left_keyed && right_keyed)
  {
    using Both = Either<L, R>;
    const auto lefts = Stream<L>{left_.cursor}.map([](const L& left) { return Both{left, {}}; });
    const auto rights = Stream<R>{right_.cursor}.map([](const R& right) { return Both{{}, right}; });
    const auto key_of = [left_key = left_.key_of, right_key = right_.key_of](const Both& both) -> K {
      return both.left ? K(std::invoke(left_key, *both.left)) : K(std::invoke(right_key, both.right.value()));
    };
    auto windowed = lefts.union_with(rights).key_by(key_of).window(std::move(kind));
    return WindowedPair<K, L, R, decltype(windowed)>{std::move(windowed)};
  }

private:
  detail::KeyedInput<LeftKey> left_;
  detail::KeyedInput<RightKey> right_;
};

template <class T>
template <class U>
auto Stream<T>::connect(const Stream<U>& right) const {
  return ConnectedStreams<T, None, U, None>{{{cursor_}}, {{detail::Access::cursor(right)}}};
}

}  // namespace weir
