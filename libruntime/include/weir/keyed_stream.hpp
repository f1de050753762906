#pragma once

#include "weir/connected_streams.hpp"
#include "weir/detail/interval_join.hpp"
#include "weir/detail/keyed_functions.hpp"

namespace weir {

/// A stream whose records are grouped by a key. Operators on it keep their state, windows and timers per key.
template <class T, class KeyFn>
class KeyedStream {
public:
  using Key = detail::ResultOf<KeyFn, T>;

  KeyedStream(detail::Cursor cursor, KeyFn key_of, std::shared_ptr<const detail::Partitioner> partitioner)
      : input_{std::move(cursor), std::move(key_of), std::move(partitioner)} {}

  /// Takes `tumbling(...)`, `sliding(...)`, `session(...)` or another kind from window_kinds.hpp.
  template <detail::WindowPath Path, class Gap>
  [[nodiscard]] WindowedStream<T, KeyFn, Path, Gap> window(detail::WindowKind<Path, Gap> kind) const {
    return {input_, std::move(kind)};
  }

  /// Runs a process function (see process.hpp) with keyed state and timers, which emits `Out`.
  template <class Out, class Fn>
  [[nodiscard]] Stream<Out> process(Fn fn) const {
    return run<Out>("process", std::move(fn));
  }

  /// Emits the key's aggregate so far, as a KeyedValue, after each record.
  template <class Aggregate>
  [[nodiscard]] auto aggregate(Aggregate aggregate, std::optional<Ttl> ttl = {}) const {
    using Fn = detail::RunningAggregate<Key, detail::Bound<Aggregate, T>>;
    return run<typename Fn::Out>("aggregate", Fn{detail::bind_aggregate<T>(std::move(aggregate)), ttl});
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
    return {input_, {detail::Access::cursor(right.broadcast())}};
  }

  /// Emits `fn(left, right)` for each two records of one key whose times lie within `interval`, at the later time.
  template <class U, class OtherKey, std::invocable<const T&, const U&> Fn>
  [[nodiscard]] auto interval_join(const KeyedStream<U, OtherKey>& right, Interval interval, Fn fn) const {
    using Op = detail::IntervalJoin<T, U, KeyFn, OtherKey, Fn>;
    input_.cursor.merged(right.input_.cursor).require_timestamps("an interval join");
    auto vertex =
        detail::vertex_for<Op, typename Op::Out>("join", interval, input_.key_of, right.input_.key_of, std::move(fn));
    vertex.signature = "join from " + format_duration(interval.lower()) + " to " + format_duration(interval.upper());
    vertex.ports.push_back({"late left", detail::record_type<T>()});
    vertex.ports.push_back({"late right", detail::record_type<U>()});
    return JoinStream<typename Op::Out, T, U>{connect(right).add(std::move(vertex))};
  }

private:
  template <class, class>
  friend class KeyedStream;

  template <class Out, class Fn>
  Stream<Out> run(const char* kind, Fn fn) const {
    using Input = detail::ProcessInput<T, KeyFn>;
    return Stream<Out>{input_.then(detail::vertex_for<detail::ProcessOperator<Out, Fn, Key, Input>, Out>(
        kind, std::move(fn), std::tuple{Input{input_.key_of}}))};
  }

  detail::KeyedInput<T, KeyFn> input_;
};

}  // namespace weir
