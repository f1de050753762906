// A stream of records, and what can be done with it before it has a key.
#pragma once

#include "weir/detail/async_map.hpp"
#include "weir/detail/process_operator.hpp"
#include "weir/detail/stateless.hpp"
#include "weir/detail/stream_parts.hpp"
#include "weir/event_time.hpp"
#include "weir/source.hpp"
#include "weir/windows.hpp"

namespace weir {

template <class T, class KeyFn>
class KeyedStream;
template <class T>
class Stream;

namespace detail {

/// The settings that every operator has. Each returns the stream again, for chaining.
template <class Self>
class Settings {
public:
  /// Names the operator that made this stream, in metrics and errors. The name also ties it to its saved state.
  Self name(std::string name) const {
    Access::cursor(self()).set_name(std::move(name));
    return self();
  }

  /// Its number of instances, whatever the job's.
  Self parallelism(std::uint32_t instances) const {
    Access::cursor(self()).set_parallelism(instances);
    return self();
  }

  /// Says what its state means, beyond the types that Weir can see: which column is the key, say.
  /// State that was saved under another description is refused.
  Self describe(const std::string& meaning) const {
    Access::cursor(self()).describe(meaning);
    return self();
  }

private:
  const Self& self() const { return static_cast<const Self&>(*this); }
};

/// The end of a stream. It can still be given a name and a parallelism.
class Written : public Settings<Written> {
public:
  explicit Written(const Cursor& cursor) : cursor_{cursor} {}

  /// The records that the sink's target can never accept. Unless this is used, the first of them fails the job.
  [[nodiscard]] Stream<BadRecord> rejected() const;

private:
  friend Access;
  Cursor cursor_;
};

}  // namespace detail

/// A flow of records in a job that is being composed. Streams are cheap to copy, and one may feed several operators.
/// Each function given to it is copied for each instance, and called from one thread at a time.
template <class T>
class Stream : public detail::Settings<Stream<T>> {
public:
  using Record = T;

  explicit Stream(const detail::Cursor& cursor) : cursor_{cursor} {}

  /// One record for each.
  template <class Fn>
  [[nodiscard]] auto map(Fn fn) const {
    detail::require_function<Fn, T>();
    if constexpr (detail::FunctionOf<Fn, T>)
      return then<detail::MapOperator<T, Fn>, detail::ResultOf<Fn, T>>("map", std::move(fn));
    else return *this;
  }

  /// The records for which `keep` is true. The others are counted as filtered.
  template <class Fn>
  [[nodiscard]] Stream filter(Fn keep) const {
    constexpr bool valid = std::predicate<Fn&, const T&>;
    static_assert(valid, "weir: a filter must take the stream's record as const T&, and return a bool.");
    if constexpr (valid) return then<detail::FilterOperator<T, Fn>, T>("filter", std::move(keep));
    else return *this;
  }

  /// Any number of records for each: `fn` returns a range, which may be lazy, and the same range each time.
  template <class Fn>
  [[nodiscard]] auto flat_map(Fn fn) const {
    detail::require_function<Fn, T>();
    if constexpr (detail::FunctionOf<Fn, T>)
      return then<detail::FlatMapOperator<T, Fn>, detail::ItemOf<detail::ResultOf<Fn, T>>>("flat_map", std::move(fn));
    else return *this;
  }

  /// Calls `request(record, Reply<Out>)`, which starts a request and returns at once.
  /// After a restore, requests that were in flight are made again.
  template <class Out, std::invocable<const T&, Reply<Out>> Fn>
  [[nodiscard]] Stream<Out> async_map(Fn request, AsyncOptions options = {}) const {
    if (options.capacity == 0 || options.timeout <= Duration::zero())
      throw UsageError{"async_map needs a capacity and a timeout above zero."};
    auto make = detail::factory<detail::Operator, detail::AsyncMap<T, Out, Fn>>(std::move(request), options);
    return Stream<Out>{detail::add_async_map(cursor_, detail::record_type<Out>(), std::move(make), options.ordered)};
  }

  /// Runs a process function (see process.hpp) that emits `Out`.
  template <class Out, class Fn>
  [[nodiscard]] Stream<Out> process(Fn fn) const {
    using Input = detail::ProcessInput<T, None>;
    using Op = detail::ProcessOperator<Out, Fn, None, Input>;
    if constexpr (requires(Context<Out>& context) { fn.on_watermark(context); }) {
      return Stream<Out>{
          detail::add_function({cursor_}, "process", detail::record_type<Out>(),
                               detail::factory<detail::Operator, Op>(std::move(fn), std::tuple<Input>{}))};
    } else {
      return then<Op, Out>("process", std::move(fn), std::tuple<Input>{});
    }
  }

  template <detail::ForgottenOut... Nothing, class Fn>
  Stream process(const Fn& /*fn*/) const {
    detail::require_output_type<Fn>();
    return *this;
  }

  /// Whether some of its records take earlier ones back, as a changelog's results do. What a function of yours makes
  /// of those is a plain stream again.
  bool carries_retractions() const { return cursor_.carries_retractions(); }

  /// What the process function that made this stream emits to `output`.
  template <class U>
  [[nodiscard]] Stream<U> side(SideOutput<U> output) const {
    return Stream<U>{cursor_.side_port(output.name, detail::record_type<U>())};
  }

  /// Gives the records new timestamps and watermarks, with one watermark per instance.
  template <class TimeOf, class Generator>
  [[nodiscard]] Stream assign_time(EventTime<TimeOf, Generator> time) const {
    return Stream{detail::add_timestamps(cursor_, detail::record_type<T>(), time.template rules_for<T>())};
  }

  /// Sends records with equal keys to the same instance. A key is an integer, string, time or enum, or a tuple or
  /// record of those.
  template <class KeyFn>
  [[nodiscard]] auto key_by(KeyFn key_of) const {
    detail::require_function<KeyFn, T>();
    constexpr bool hashable = requires { requires detail::Key<detail::ResultOf<KeyFn, T>>; };
    static_assert(hashable || !detail::FunctionOf<KeyFn, T>,
                  "weir: this key cannot be hashed. Use an integer, std::string, time or enum, or a tuple or "
                  "WEIR_RECORD (with ==) of those.");
    if constexpr (hashable) {
      auto partitioner = std::make_shared<const detail::Partitioner>(detail::partition_by<T>(key_of));
      return KeyedStream<T, KeyFn>{cursor_, std::move(key_of), std::move(partitioner)};
    } else {
      // A key that works keeps the rest of the chain from adding errors of its own.
      return key_by(detail::NoKey{});
    }
  }

  /// Windows over the whole stream, in one instance. Their key is `weir::None`.
  template <detail::WindowPath Path, class Gap>
  [[nodiscard]] auto window(detail::WindowKind<Path, Gap> kind) const {
    return key_by(detail::NoKey{}).window(std::move(kind));
  }

  /// The whole stream in order of event time, in one instance.
  [[nodiscard]] auto sort_by_time() const { return key_by(detail::NoKey{}).sort_by_time(); }

  /// The records of both streams. Its watermark is the smaller of theirs.
  [[nodiscard]] Stream union_with(const Stream& other) const { return Stream{cursor_.merged(other.cursor_)}; }

  /// Deals batches out to the next operator's instances in turn.
  [[nodiscard]] Stream rebalance() const { return Stream{cursor_.routed(detail::Route::rebalance)}; }

  /// Sends each record to every instance of the next operator.
  [[nodiscard]] Stream broadcast() const { return Stream{cursor_.routed(detail::Route::broadcast)}; }

  /// Pairs two streams for a process function with `on_left` and `on_right`. See also KeyedStream::connect.
  template <class U>
  [[nodiscard]] auto connect(const Stream<U>& right) const;

  /// Ends the stream in a sink: one of Weir's, such as `print()`, or a copyable subclass of Sink<T>.
  template <class Target>
  detail::Written write(Target target) const {
    if constexpr (std::derived_from<Target, Sink<T>>) {
      static_assert(std::copy_constructible<Target>,
                    "weir: a sink is copied for each instance. Acquire what cannot be copied in open().");
      auto make = [target = std::move(target)] { return std::unique_ptr<detail::AnySink>{new Target(target)}; };
      return detail::Written{detail::add_sink(cursor_, Target::blocking, std::move(make))};
    } else {
      static_assert(
          requires { target.for_type(std::declval<const detail::RecordType&>()); },
          "weir: write() needs a sink, such as weir::print(), or a subclass of weir::Sink<T> for this stream's T.");
      return detail::Written{
          detail::add_sink(cursor_, /*blocking=*/true, target.for_type(detail::described_record_type<T>()))};
    }
  }

  /// Ends the stream by calling `fn` with each record, at least once. It may block, and its instances run at once.
  template <std::invocable<const T&> Fn>
  detail::Written for_each(Fn fn) const {
    return write(detail::CallbackSink<T, Fn>{std::move(fn)});
  }

protected:
  friend detail::Access;
  detail::Cursor cursor_;

private:
  template <class Op, class Out, class... Arguments>
  Stream<Out> then(const char* kind, Arguments... arguments) const {
    return Stream<Out>{detail::add_transformation(cursor_, kind, detail::record_type<Out>(),
                                                  detail::factory<detail::Operator, Op>(std::move(arguments)...))};
  }
};

inline Stream<BadRecord> detail::Written::rejected() const { return Stream<BadRecord>{cursor_.rejected_by_sink()}; }

/// A stream straight from a source.
template <class T>
class SourceStream : public Stream<T>, public detail::Settings<SourceStream<T>> {
public:
  using Stream<T>::Stream, detail::Settings<SourceStream>::name, detail::Settings<SourceStream>::parallelism,
      detail::Settings<SourceStream>::describe;

  /// The records that could not be read. Unless this is used, the first of them fails the job.
  [[nodiscard]] Stream<BadRecord> rejected() const { return Stream<BadRecord>{this->cursor_.port(1)}; }

  /// For a table that a stream is looked up in. The sources that it meets start only when the operators in which they
  /// meet have taken all of it. It must have an end.
  SourceStream read_first() const {
    this->cursor_.set_read_first();
    return *this;
  }
};

/// The results of windows over records of type `In`.
template <class T, class In>
class WindowStream : public Stream<T>, public detail::Settings<WindowStream<T, In>> {
public:
  using detail::Settings<WindowStream>::name, detail::Settings<WindowStream>::parallelism,
      detail::Settings<WindowStream>::describe;
  using Unwrap = Stream<In> (*)(detail::Cursor);

  explicit WindowStream(
      detail::Cursor cursor, Unwrap unwrap = [](detail::Cursor late) { return Stream<In>{std::move(late)}; })
      : Stream<T>{std::move(cursor)}, unwrap_{unwrap} {}

  /// The records that came too late for all their windows. They are counted whether or not this is used.
  [[nodiscard]] Stream<In> late() const { return unwrap_(this->cursor_.port(1)); }

private:
  Unwrap unwrap_;
};

/// The results of an interval join.
template <class T, class L, class R>
class JoinStream : public Stream<T>, public detail::Settings<JoinStream<T, L, R>> {
public:
  using Stream<T>::Stream, detail::Settings<JoinStream>::name, detail::Settings<JoinStream>::parallelism,
      detail::Settings<JoinStream>::describe;

  /// The records that were behind the watermark, and so joined nothing.
  [[nodiscard]] Stream<L> late_left() const { return Stream<L>{this->cursor_.port(1)}; }
  [[nodiscard]] Stream<R> late_right() const { return Stream<R>{this->cursor_.port(2)}; }
};

}  // namespace weir
