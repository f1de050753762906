// A keyed stream that is cut into windows, and what becomes of each window.
#pragma once

#include "weir/detail/window_choice.hpp"
#include "weir/stream.hpp"

namespace weir {

/// A keyed stream cut into windows. `aggregate`, `reduce` or `process` says what becomes of each.
template <class T, class KeyFn, detail::WindowPath Path, class Gap, class Trigger = detail::DefaultTrigger>
class WindowedStream {
  using K = detail::ResultOf<KeyFn, T>;
  using WindowPath = detail::WindowPath;

public:
  WindowedStream(detail::KeyedInput<KeyFn> input, detail::WindowKind<Path, Gap> kind, Trigger trigger = {})
      : input_{std::move(input)}, kind_{std::move(kind)}, trigger_{std::move(trigger)} {}

  /// Keeps a window this long after it fires. Each record that joins it meanwhile fires it again, as an update.
  [[nodiscard]] WindowedStream allow_lateness(Duration lateness) const {
    auto changed = *this;
    changed.kind_.spec.lateness = lateness.count();
    return changed;
  }

  /// Decides when windows fire, in place of their end. See windows.hpp.
  template <class Custom>
  [[nodiscard]] WindowedStream<T, KeyFn, Path, Gap, Custom> trigger(Custom custom) const
    requires(Path != WindowPath::counted)
  {
    return {input_, kind_, std::move(custom)};
  }

  /// Before each firing, repeats the results that it replaces as retractions: those of merged sessions too.
  [[nodiscard]] auto changelog() const
    requires(Path != WindowPath::counted)
  {
    auto changed = trigger(effective_trigger());
    changed.kind_.spec.changelog = true;
    return changed;
  }

  /// Emits a WindowResult with the aggregate's result for each firing. See aggregates.hpp.
  template <class Aggregate>
  [[nodiscard]] auto aggregate(Aggregate aggregate) const {
    return finish(bind(std::move(aggregate)), detail::EmitResult<K, detail::Bound<Aggregate, T>>{});
  }

  /// The same, with records pre-aggregated before they are sent to their key's instance, which spreads a hot key's
  /// work. Sums of fractions may differ in their last digits from run to run. Counts, and the sums and extremes of
  /// whole numbers, get this unasked where it pays.
  template <class Aggregate>
  [[nodiscard]] auto aggregate_in_two_stages(Aggregate aggregate) const
    requires((Path == WindowPath::tumbling || Path == WindowPath::sliding) &&
             std::same_as<Trigger, detail::DefaultTrigger>)
  {
    using Bound = detail::Bound<Aggregate, T>;
    static_assert(detail::Commutative<Bound>, "weir: two stages need an aggregate with a commutative merge.");
    return finish<true>(bind(std::move(aggregate)), detail::EmitResult<K, Bound>{});
  }

  /// Combines a window's records two at a time, in order of arrival.
  template <std::invocable<const T&, const T&> Fn>
  [[nodiscard]] auto reduce(Fn combine) const {
    return aggregate(detail::Reduce<T, Fn>{std::move(combine)});
  }

  /// Keeps each window's records, and calls `fn(const std::vector<T>&, WindowContext<Key, Out>&)` when it fires.
  template <class Out, std::invocable<const std::vector<T>&, WindowContext<K, Out>&> Fn>
  [[nodiscard]] WindowStream<Out, T> process(Fn fn) const {
    return process<Out>(detail::KeepRecords<T>{}, std::move(fn));
  }

  /// Keeps only the aggregate, and calls `fn(result, WindowContext<Key, Out>&)` when a window fires.
  template <class Out, class Aggregate, class Fn>
  [[nodiscard]] WindowStream<Out, T> process(Aggregate aggregate, Fn fn) const {
    return finish(bind(std::move(aggregate)), detail::CallWindowFunction<K, Out, Fn>{std::move(fn)});
  }

private:
  template <class, class, WindowPath, class, class>
  friend class WindowedStream;

  template <class Aggregate>
  static auto bind(Aggregate aggregate) {
    static_assert(
        detail::AggregateOf<detail::Bound<Aggregate, T>, T>,
        "weir: an aggregate needs an Accumulator type, add(accumulator, record) const and result(accumulator) const.");
    return detail::bind_aggregate<T>(std::move(aggregate));
  }

  auto effective_trigger() const {
    if constexpr (!std::same_as<Trigger, detail::DefaultTrigger>) return trigger_;
    else return at_end(kind_.spec.processing_time ? TimeDomain::processing : TimeDomain::event);
  }

  template <bool TwoStages = false, class Aggregate, class Emitter>
  WindowStream<typename Emitter::Out, T> finish(Aggregate aggregate, Emitter emitter) const {
    using Logic = detail::WindowLogic<T, KeyFn, Aggregate, Emitter>;
    constexpr bool default_trigger = std::same_as<Trigger, detail::DefaultTrigger>;
    const auto name = detail::name_of_aggregate<T>(aggregate);
    const auto output = detail::add_window<default_trigger, TwoStages>(
        input_, kind_, effective_trigger(), Logic{input_.key_of, std::move(aggregate), std::move(emitter)});
    return WindowStream<typename Emitter::Out, T>{detail::name_aggregate(input_, output, name)};
  }

  detail::KeyedInput<KeyFn> input_;
  detail::WindowKind<Path, Gap> kind_;
  Trigger trigger_;
};

}  // namespace weir
