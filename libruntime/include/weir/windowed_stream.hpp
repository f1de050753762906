#pragma once

#include "weir/detail/combiner.hpp"
#include "weir/detail/general_window.hpp"
#include "weir/detail/sliced_window.hpp"
#include "weir/stream.hpp"

namespace weir {
namespace detail {

template <class T, class KeyFn>
struct KeyedInput {
  Cursor cursor;
  KeyFn key_of;
  std::shared_ptr<const Partitioner> partitioner;

  Cursor then(Vertex vertex) const {
    vertex.single = std::same_as<KeyFn, NoKey>;
    vertex.uses_watermarks = true;
    return cursor.then(std::move(vertex), partitioner);
  }
};

/// Stands for the default trigger, which the fast operators have built in.
struct DefaultTrigger {};

/// Folds a sliding count window's records when it fires.
template <class T, class Aggregate, class Emitter>
struct FoldThenEmit {
  using Out = typename Emitter::Out;
  Aggregate aggregate;
  Emitter emitter;

  template <class K>
  void operator()(const KeepRecords<T>&, const std::vector<T>& records, Output<Out> out, const K& key, Window window,
                  Firing firing, Millis watermark) {
    typename Aggregate::Accumulator total{};
    for (const T& record : records) aggregate.add(total, record);
    emitter(aggregate, total, out, key, window, firing, watermark);
  }
};

}  // namespace detail

/// A keyed stream cut into windows. `aggregate`, `reduce` or `process` says what becomes of each.
template <class T, class KeyFn, detail::WindowPath Path, class Gap, class Trigger = detail::DefaultTrigger>
class WindowedStream {
  using K = detail::ResultOf<KeyFn, T>;
  using WindowPath = detail::WindowPath;

public:
  WindowedStream(detail::KeyedInput<T, KeyFn> input, detail::WindowKind<Path, Gap> kind, Trigger trigger = {})
      : input_{std::move(input)}, kind_{std::move(kind)}, trigger_{std::move(trigger)} {}

  /// Keeps a window this long after it fires. Each record that joins it meanwhile fires it again, as an update.
  [[nodiscard]] WindowedStream allow_lateness(Duration lateness) const {
    auto changed = *this;
    changed.kind_.spec.lateness = lateness.count();
    return changed;
  }

  /// Decides when windows fire, in place of their end. See triggers.hpp.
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

  /// The same, with records added up before they are sent to their key's instance, which spreads a hot key's work.
  /// Sums of fractions may differ in their last digits from run to run. Counts, and the sums and extremes of whole
  /// numbers, get this unasked where it pays.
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

  void check() const {
    kind_.spec.check();
    if (!kind_.spec.processing_time && kind_.spec.kind != detail::WindowSpec::Kind::global)
      input_.cursor.require_timestamps("a window");
  }

  template <bool TwoStages = false, class Aggregate, class Emitter>
  WindowStream<typename Emitter::Out, T> finish(Aggregate aggregate, Emitter emitter) const {
    check();
    auto vertex = choose_operator(aggregate, std::move(emitter));
    if constexpr ((TwoStages || detail::Exact<Aggregate>)&&std::same_as<Trigger, detail::DefaultTrigger> &&
                  (Path == WindowPath::tumbling || Path == WindowPath::sliding)) {
      vertex.combining =
          detail::CombinerOf<T, KeyFn, Aggregate>::describe(kind_.spec, input_.key_of, std::move(aggregate), TwoStages);
    }
    vertex.signature = kind_.spec.signature();
    vertex.window_overlap = kind_.spec.overlap();
    vertex.settings = ", lateness " + format_duration(Duration{kind_.spec.lateness});
    vertex.ports.push_back({"late", detail::record_type<T>()});
    return WindowStream<typename Emitter::Out, T>{input_.then(std::move(vertex))};
  }

  template <class Aggregate, class Emitter>
  detail::Vertex choose_operator(Aggregate aggregate, Emitter emitter) const {
    using Logic = detail::WindowLogic<T, KeyFn, Aggregate, Emitter>;
    using Out = typename Emitter::Out;
    constexpr bool plain = std::same_as<Trigger, detail::DefaultTrigger>;
    const auto& spec = kind_.spec;
    const Logic logic{spec, input_.key_of, aggregate, emitter};
    if constexpr (plain &&
                  (Path == WindowPath::tumbling || (Path == WindowPath::sliding && detail::Commutative<Aggregate>))) {
      return detail::vertex_for<detail::SlicedWindow<Logic, Path == WindowPath::sliding>, Out>("window", logic);
    } else if constexpr (plain && Path == WindowPath::session) {
      static_assert(detail::Mergeable<Aggregate>,
                    "weir: sessions merge, so their aggregate needs merge(accumulator, other) const.");
      return detail::vertex_for<detail::SessionWindow<Logic, Gap>, Out>("window", logic, kind_.gap);
    } else if constexpr (Path == WindowPath::counted) {
      if (spec.slide == spec.size)
        return general(logic, detail::CountTrigger{spec.size, TriggerAction::fire_and_purge});
      using Fold = detail::FoldThenEmit<T, Aggregate, Emitter>;
      return general(
          detail::WindowLogic<T, KeyFn, detail::KeepRecords<T>, Fold>{
              spec, input_.key_of, {static_cast<std::size_t>(spec.size)}, Fold{aggregate, emitter}},
          detail::CountTrigger{spec.slide});
    } else {
      return general(logic, effective_trigger());
    }
  }

  template <class Logic, class Used>
  detail::Vertex general(Logic logic, Used trigger) const {
    using Op = detail::GeneralWindow<Logic, Used, Gap>;
    if (!Op::can_merge && kind_.spec.kind == detail::WindowSpec::Kind::session)
      throw UsageError{"sessions merge, so their aggregate needs merge() and their trigger on_merge()."};
    return detail::vertex_for<Op, typename Logic::Out>("window", std::move(logic), std::move(trigger), kind_.gap);
  }

  detail::KeyedInput<T, KeyFn> input_;
  detail::WindowKind<Path, Gap> kind_;
  Trigger trigger_;
};

}  // namespace weir
