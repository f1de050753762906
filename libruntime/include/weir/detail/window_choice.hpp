#pragma once

#include "weir/detail/vertices.hpp"

// Chooses the engine for a window at compile time, so that a job compiles only the kernel that it runs.
namespace weir::detail {

/// Stands for the default trigger, which the fast engines have built in.
struct DefaultTrigger {};

template <class Logic>
WindowTypes types_of() {
  return {record_type<typename Logic::T>(), record_type<typename Logic::Out>(), Logic::emits_results,
          Logic::takes_any_order};
}

template <class Logic, class Trigger, class Gap>
Cursor add_panes(const Input& input, const WindowSpec& spec, Logic logic, Trigger trigger, Gap gap) {
  using Kernel = PaneKernelOf<Logic, Trigger, Gap>;
  if (!Kernel::can_merge && spec.kind == WindowSpec::Kind::session)
    throw UsageError{"sessions merge, so their aggregate needs merge() and their trigger on_merge()."};
  return add_general_window(input, spec, types_of<Logic>(),
                            factory<PaneKernel, Kernel>(std::move(logic), std::move(trigger), std::move(gap)));
}

/// A count window that slides must keep its records.
template <class T, class KeyFn, class Aggregate, class Emitter>
Cursor add_sliding_count_window(const Input& input, const WindowSpec& spec,
                                const WindowLogic<T, KeyFn, Aggregate, Emitter>& logic) {
  using Fold = FoldThenEmit<T, Aggregate, Emitter>;
  const WindowLogic<T, KeyFn, KeepRecords<T>, Fold> keeping{
      logic.key_of, {static_cast<std::size_t>(spec.size)}, Fold{logic.aggregate, logic.emitter}};
  return add_panes(input, spec, keeping, CountTrigger{spec.slide, TriggerAction::fire}, None{});
}

/// A count window is a global one with a count trigger.
template <class Logic>
Cursor add_count_window(const Input& input, const WindowSpec& spec, Logic logic) {
  if (spec.slide != spec.size) return add_sliding_count_window(input, spec, logic);
  return add_panes(input, spec, std::move(logic), CountTrigger{spec.size, TriggerAction::fire_and_purge}, None{});
}

/// Unasked, only an exact aggregate is pre-aggregated, since grouping its records otherwise changes no bit.
template <bool TwoStages, class T, class KeyFn, class Aggregate, class Emitter>
std::shared_ptr<const Combining> combining_for(
    [[maybe_unused]] const WindowSpec& spec, [[maybe_unused]] const WindowLogic<T, KeyFn, Aggregate, Emitter>& logic) {
  if constexpr (TwoStages || (Exact<Aggregate> && Commutative<Aggregate>)) {
    using Kernel = CombinerKernelOf<T, KeyFn, Aggregate>;
    const auto make = [key_of = logic.key_of, aggregate = logic.aggregate] {
      return std::unique_ptr<CombinerKernel>{new Kernel(key_of, aggregate)};
    };
    return combine_slices(TwoStages ? Combine::always : Combine::where_it_pays, spec, Kernel::partials_spec(), make);
  } else {
    return nullptr;
  }
}

template <bool HasDefaultTrigger, bool TwoStages, WindowPath Path, class Gap, class Trigger, class Logic>
Cursor add_window(const Input& input, const WindowKind<Path, Gap>& kind, [[maybe_unused]] Trigger trigger,
                  Logic logic) {
  using Aggregate = typename Logic::Aggregate;
  constexpr bool tumbles = Path == WindowPath::tumbling;
  constexpr bool slides_on_slices = Path == WindowPath::sliding && Commutative<Aggregate>;
  const WindowSpec& spec = kind.spec;
  check_window(input, spec);
  if constexpr (HasDefaultTrigger && (tumbles || slides_on_slices)) {
    using Kernel = std::conditional_t<tumbles, SliceKernelOf<Logic>, SlidingKernelOf<Logic>>;
    return add_sliced_window(input, spec, types_of<Logic>(), factory<SliceKernel, Kernel>(logic),
                             combining_for<TwoStages>(spec, logic));
  } else if constexpr (HasDefaultTrigger && Path == WindowPath::session) {
    static_assert(Mergeable<Aggregate>,
                  "weir: sessions merge, so their aggregate needs merge(accumulator, other) const.");
    return add_session_window(
        input, spec, types_of<Logic>(),
        factory<SessionKernel, SessionKernelOf<Logic, Gap>>(std::move(logic), spec.size, kind.gap));
  } else if constexpr (Path == WindowPath::counted) {
    return add_count_window(input, spec, std::move(logic));
  } else {
    return add_panes(input, spec, std::move(logic), std::move(trigger), kind.gap);
  }
}

}  // namespace weir::detail
