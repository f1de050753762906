#pragma once

#include "weir/detail/folds.hpp"
#include "weir/windows.hpp"

// What the user gave a window, as the kernels hold it.
namespace weir::detail {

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
  static constexpr bool sees_watermark = true;
  Fn fn;

  template <class Aggregate>
  void operator()(const Aggregate& aggregate, const typename Aggregate::Accumulator& accumulator, Output<Out> out,
                  const K& key, Window window, Firing firing, Millis watermark) {
    WindowContext<K, Out> context{out, key, window, firing, watermark};
    fn(aggregate.result(accumulator), context);
  }
};

/// Folds a sliding count window's records when it fires.
template <class T, class Aggregate, class Emitter>
struct FoldThenEmit {
  using Out = typename Emitter::Out;
  Aggregate aggregate;
  Emitter emitter;

  template <class K>
  void operator()(const KeepRecords<T>& keeping, const std::vector<T>& records, Output<Out> out, const K& key,
                  Window window, Firing firing, Millis watermark) {
    typename Aggregate::Accumulator total{};
    for (const T& record : std::span{records}.last(std::min(records.size(), keeping.most)))
      aggregate.add(total, record);
    emitter(aggregate, total, out, key, window, firing, watermark);
  }
};

template <class Record, class KeyFn, class Agg, class Emitter>
struct WindowLogic {
  using T = Record;
  using K = ResultOf<KeyFn, T>;
  using Aggregate = Agg;
  using Accumulator = typename Agg::Accumulator;
  using Out = typename Emitter::Out;

  static constexpr bool emits_results = std::same_as<Emitter, EmitResult<K, Agg>>;
  /// Whether the order of a window's records makes no difference to what it emits when it closes.
  static constexpr bool takes_any_order = Exact<Agg> && Commutative<Agg> && !requires { Emitter::sees_watermark; };

  KeyFn key_of;
  Agg aggregate;
  Emitter emitter;

  /// Results go to port 0.
  void emit(OperatorContext& context, const K& key, Window window, Firing firing, const Accumulator& accumulator) {
    emitter(aggregate, accumulator, Output<Out>{context.ports[0]}, key, window, firing, context.watermark);
    context.fired(key);
  }
};

[[noreturn]] void throw_wrong_session_gap(Millis gap);

/// The gap that a record brings. `Gap` is None where all have the `fixed` one.
template <class T, class Gap>
Millis session_gap([[maybe_unused]] Millis fixed, const Gap& gap_of, [[maybe_unused]] const T& record) {
  if constexpr (std::same_as<Gap, None>) {
    return fixed;
  } else {
    const Millis gap = Duration{std::invoke(gap_of, record)}.count();
    if (gap <= 0 || gap > longest_window) throw_wrong_session_gap(gap);
    return gap;
  }
}

}  // namespace weir::detail
