#pragma once

#include "weir/detail/upcoming_records.hpp"
#include "weir/process.hpp"

namespace weir::detail {

/// One input of a process function. `KeyFn` is None for an input without keys.
template <class Record, class KeyFn>
struct ProcessInput {
  using T = Record;
  static constexpr bool keyed = !std::same_as<KeyFn, None>;
  KeyFn key_of{};
};

/// Runs a process function on one or two inputs. `K` matters only if the first input is keyed.
template <class Out, class Fn, class K, class Left, class Right = void>
class ProcessOperator final : public Operator {
  static constexpr bool two_inputs = !std::is_void_v<Right>;
  static constexpr bool has_timers =
      Left::keyed && requires(Fn& fn, KeyedContext<K, Out>& context) { fn.on_timer(Timer{}, context); };
  using Inputs = std::conditional_t<two_inputs, std::tuple<Left, Right>, std::tuple<Left>>;
  using LeftContext = std::conditional_t<Left::keyed, KeyedContext<K, Out>, Context<Out>>;
  static constexpr bool takes_records =
      two_inputs || requires(Fn& fn, const typename Left::T& record, LeftContext& context) {
        requires(
            requires { fn.on_record(record, context); } || requires { fn(record, context); });
      };

  static constexpr bool takes_both = [] {
    if constexpr (!two_inputs) {
      return true;
    } else {
      using RightContext = std::conditional_t<Right::keyed, KeyedContext<K, Out>, Context<Out>>;
      return requires(Fn& fn, const typename Left::T& left, LeftContext& left_context, const typename Right::T& right,
                      RightContext& right_context) {
        fn.on_left(left, left_context);
        fn.on_right(right, right_context);
      };
    }
  }();
  static constexpr bool takes_watermarks = requires(Fn& fn, Context<Out>& context) { fn.on_watermark(context); };

  struct Declarations : KeyedSetup<K> {
    using KeyedSetup<K>::KeyedSetup, KeyedSetup<K>::spaces_, KeyedSetup<K>::sweepers_, KeyedSetup<K>::ttl_changes_;
  };

public:
  ProcessOperator(OperatorContext& context, Fn fn, Inputs inputs)
      : Operator{context}, fn_{std::move(fn)}, inputs_{std::move(inputs)}, setup_{context} {
    static_assert(takes_records,
                  "weir: a process function needs on_record(const T&, weir::Context<Out>&), which on a keyed stream "
                  "may take a weir::KeyedContext<Key, Out>&.");
    if constexpr (has_timers) timers_ = std::make_unique<KeyTimers<K>>(context.state);
    std::conditional_t<Left::keyed, KeyedSetup<K>, Setup>& setup = setup_;
    if constexpr (requires { fn_.open(setup); }) fn_.open(setup);
    else
      static_assert(
          !requires { &Fn::open; },
          "weir: open must take a weir::Setup&, or on a keyed stream a weir::KeyedSetup<Key>&.");
    static_assert(
        has_timers || !requires { &Fn::on_timer; },
        "weir: on_timer needs a keyed stream, and must take (weir::Timer, weir::KeyedContext<Key, Out>&).");
    static_assert(
        takes_both,
        "weir: a function of two streams needs on_left and on_right, each with its stream's record and a "
        "weir::Context<Out>&. Only a side with a key may take a weir::KeyedContext, so a broadcast on_right may not.");
    if constexpr (requires { &Fn::on_watermark; } && !takes_watermarks) {
      warn_once(quote(context.name) +
                " has an on_watermark that is never called. A watermark has no key, so it must take "
                "a weir::Context<Out>&. To act for each key, set a timer.");
    }
  }

  void start() override { unfinished_ = next_ttl_change() != nullptr; }

  void resume(std::size_t limit) override {
    change_ttls(limit);
    start();
  }

  std::size_t process(std::size_t input, Batch& batch, std::size_t from, std::size_t to) override {
    if constexpr (two_inputs && takes_both) {
      if (input == 1)
        return run(std::get<1>(inputs_), batch, from, to,
                   [&](const auto& record, auto& context) { fn_.on_right(record, context); });
    }
    return run(std::get<0>(inputs_), batch, from, to, [&](const auto& record, auto& context) {
      if constexpr (two_inputs) {
        if constexpr (takes_both) fn_.on_left(record, context);
      } else if constexpr (requires { fn_.on_record(record, context); }) fn_.on_record(record, context);
      else if constexpr (takes_records) fn_(record, context);
    });
  }

  bool fire(std::size_t limit) override {
    if (change_ttls(limit) || !run_timers(TimeDomain::event, context_.watermark, limit)) return false;
    if constexpr (takes_watermarks) {
      Context<Out> context{context_, context_.watermark};
      fn_.on_watermark(context);
    }
    return true;
  }

  void tick(std::size_t limit) override { run_timers(TimeDomain::processing, context_.clock.wall(), limit); }

  Nanos next_tick() override {
    Millis next = max_time;
    if constexpr (has_timers) next = timers_->queue(TimeDomain::processing).next().value_or(max_time);
    for (const auto& sweeper : setup_.sweepers_) {
      if (sweeper->domain() == TimeDomain::processing) next = std::min(next, sweeper->next().value_or(max_time));
    }
    return next == max_time ? never : context_.when(next);
  }

  void report() override {
    if constexpr (has_timers) {
      context_.metrics.next_firing = known_time(timers_->queue(TimeDomain::event).peek());
      context_.metrics.timers =
          timers_->queue(TimeDomain::event).resident() + timers_->queue(TimeDomain::processing).resident();
    }
  }

private:
  template <class Input, class Call>
  std::size_t run(const Input& input, Batch& batch, std::size_t from, std::size_t to, Call call) {
    if constexpr (Input::keyed) {
      const UpcomingRecords<typename Input::T, decltype(input.key_of)> upcoming{context_, batch, from, input.key_of};
      return call_for_each(input, batch, from, to, call);
    } else {
      return call_for_each(input, batch, from, to, call);
    }
  }

  template <class Input, class Call>
  std::size_t call_for_each(const Input& input, Batch& batch, std::size_t from, std::size_t to, Call call) {
    const auto* const values = values_of<typename Input::T>(batch);
    do {
      if constexpr (Input::keyed) {
        if (from + prefetch_distance < batch.size()) {
          for (auto* space : setup_.spaces_) space->prefetch(batch.tags()[from + prefetch_distance]);
        }
        const auto& key = std::invoke(input.key_of, values[from]);
        KeyedContext<K, Out> context{context_, {{key, batch.tags()[from]}, batch.times()[from]}, timers_.get()};
        call(values[from], context);
      } else {
        Context<Out> context{context_, batch.times()[from]};
        call(values[from], context);
      }
      ++from;
    } while (from < to && !full());
    return from;
  }

  TtlChange* next_ttl_change() {
    for (TtlChange& change : setup_.ttl_changes_) {
      if (change.can_step(context_.watermark)) return &change;
    }
    return nullptr;
  }

  /// Returns whether there was a step to take.
  bool change_ttls(std::size_t limit) {
    TtlChange* change = next_ttl_change();
    if (change != nullptr) change->step(limit, context_.watermark);
    return change != nullptr;
  }

  bool full() const {
    return std::any_of(context_.ports.begin(), context_.ports.end(), [](const Port& port) { return port.full(); });
  }

  /// What a processing-time timer emits is stamped so that it is not late.
  Millis time_of_results(Timer timer) const {
    if (timer.domain == TimeDomain::event) return millis(timer.time);
    const Millis first_on_time = saturating_add(context_.watermark, 1);
    return context_.watermark == min_time ? std::max(first_on_time, millis(timer.time)) : first_on_time;
  }

  bool run_timers(TimeDomain domain, [[maybe_unused]] Millis until, std::size_t limit) {
    if constexpr (has_timers) {
      const bool done = timers_->drain(
          domain, until, limit, [&] { return !full(); },
          [&](KeyRef<K> key, Timer timer) {
            const Millis time = time_of_results(timer);
            KeyedContext<K, Out> context{context_, {key, time}, timers_.get()};
            for (const auto& sweeper : setup_.sweepers_)
              sweeper->timer_time = domain == TimeDomain::event ? std::optional{time} : std::nullopt;
            fn_.on_timer(timer, context);
            context_.fired(key.key, time);
            for (const auto& sweeper : setup_.sweepers_) sweeper->timer_time.reset();
          });
      if (!done) return false;
    }
    return std::all_of(setup_.sweepers_.begin(), setup_.sweepers_.end(),
                       [&](const auto& sweeper) { return sweeper->domain() != domain || sweeper->sweep(limit); });
  }

  Fn fn_;
  Inputs inputs_;
  Declarations setup_;
  std::unique_ptr<KeyTimers<K>> timers_;
};

}  // namespace weir::detail
