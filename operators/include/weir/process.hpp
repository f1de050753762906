#pragma once

#include <array>
#include <set>

#include "weir/instance_context.hpp"
#include "weir/state.hpp"

// A process function is a copyable object; each instance of the operator has its own. It has `on_record(record,
// context)`, or for two streams `on_left` and `on_right`, and may have
//
//   void open(Setup&);                        // KeyedSetup<K>& on a keyed stream
//   void on_timer(Timer, KeyedContext&);      // keyed streams only
//   void on_watermark(Context&);              // the watermark rose, and its timers have fired
//
// A lambda of (record, context) will do for one that needs nothing else.
namespace weir {

/// Names an extra, typed output of a process function.
template <class T>
struct SideOutput {
  std::string_view name;
};

/// Where a process function declares its state and metrics.
class Setup : public InstanceContext {
public:
  using InstanceContext::InstanceContext;

  /// A list that belongs to the instance and not to a key. It stays in memory; the reference lasts.
  template <class T>
  std::vector<T>& operator_state(const std::string& name, Redistribution redistribution = Redistribution::split) {
    return internals().state.list<T>(name, redistribution);
  }

  /// A value that every instance builds alike from a broadcast stream, and of which new instances get a copy.
  template <class T>
  T& broadcast_state(const std::string& name) {
    auto& holder = operator_state<T>(name, Redistribution::same);
    holder.resize(1);
    return holder.front();
  }
};

/// Adds state per key. It is checkpointed, moves with its key on a rescale, and spills to disk.
template <class K>
class KeyedSetup : public Setup {
public:
  using Setup::Setup;

  /// Each of these declares a state. Its name, unique in the operator, ties it to its checkpoints.
  template <class V>
  ValueState<V> value_state(const std::string& name, std::optional<Ttl> ttl = {}) {
    return declare<ValueState<V>, V>(
        name, ttl, [](V&, detail::Millis now, detail::Millis last_expiry) { return last_expiry <= now; });
  }

  template <class V>
  ListState<V> list_state(const std::string& name, std::optional<Ttl> ttl = {}) {
    return declare<ListState<V>, std::vector<std::pair<V, detail::Millis>>>(
        name, ttl, [](auto& items, detail::Millis now, detail::Millis) {
          std::erase_if(items, [&](const auto& item) { return item.second <= now; });
          return items.empty();
        });
  }

  template <class Name, class V>
  MapState<Name, V> map_state(const std::string& name, std::optional<Ttl> ttl = {}) {
    return declare<MapState<Name, V>, std::map<Name, std::pair<V, detail::Millis>>>(
        name, ttl, [](auto& entries, detail::Millis now, detail::Millis) {
          std::erase_if(entries, [&](const auto& entry) { return entry.second.second <= now; });
          return entries.empty();
        });
  }

  /// An aggregate per key, over values of type `In`.
  template <class In, class Aggregate>
  auto aggregating_state(const std::string& name, Aggregate aggregate, std::optional<Ttl> ttl = {}) {
    using Bound = detail::Bound<Aggregate, In>;
    return AggregatingState<In, detail::AggregateResult<Bound>>{std::type_identity<K>{},
                                                                value_state<typename Bound::Accumulator>(name, ttl),
                                                                detail::bind_aggregate<In>(aggregate)};
  }

protected:
  std::vector<detail::SpaceBase*> spaces_;
  std::vector<std::unique_ptr<detail::Sweeper>> sweepers_;

private:
  /// `prune` frees what has expired of a key's value, and returns whether the rest may go too.
  template <class Handle, class Stored, class Prune>
  Handle declare(const std::string& name, std::optional<Ttl> ttl, Prune prune) {
    auto& space = internals().state.template table<K, Stored>(name).space();
    spaces_.push_back(&space);
    if (!ttl) return {space, nullptr};
    if (ttl->lifetime <= Duration::zero())
      throw Error{"the TTL of state " + detail::quote(name) + " must be longer than zero."};
    const auto purge = [&space, prune](detail::KeyRef<K> key, detail::Millis now,
                                       detail::Millis last_expiry) -> std::optional<detail::Millis> {
      Stored* stored = space.edit(key);
      if (stored != nullptr && !prune(*stored, now, last_expiry))
        return last_expiry > now ? std::optional{last_expiry} : std::nullopt;
      space.erase(key);
      return std::nullopt;
    };
    return {space,
            sweepers_.emplace_back(std::make_unique<detail::KeySweeper<K>>(internals(), name, *ttl, purge)).get()};
  }
};

/// What a process function knows during one call, and where it emits.
template <class Out>
class Context : public Collector<Out> {
public:
  Context(detail::OperatorContext& context, detail::Millis time)
      : Collector<Out>{detail::Output<Out>{context.ports[0]}, time}, context_{context} {}

  using Collector<Out>::emit;

  /// Fails the job if nothing reads that output, so that no record is lost unnoticed.
  template <class T>
  void emit(SideOutput<T> side, std::type_identity_t<T> value) {
    for (auto& port : context_.ports) {
      if (port.name != side.name || dynamic_cast<detail::BatchOf<T>*>(port.batch.get()) == nullptr) continue;
      if (port.batch->size() >= detail::most_emitted_per_call + port.room) detail::throw_too_many_emitted();
      return detail::Output<T>{port}.push(std::move(value), detail::millis(this->time()));
    }
    throw Error{"it emitted to the side output " + detail::quote(side.name) +
                ", which nothing reads. Read it with side()."};
  }

  /// Counts the current record as filtered out, and not as used.
  void count_filtered() const { ++context_.metrics.records.filtered; }

  Timestamp watermark() const { return detail::timestamp(context_.watermark); }
  /// Processing time.
  Timestamp now() const { return detail::timestamp(context_.clock.wall()); }

private:
  detail::OperatorContext& context_;
};

namespace detail {

/// The timers of a keyed function: for each key, a set of times in each domain.
template <class K>
class KeyTimers {
public:
  explicit KeyTimers(InstanceState& state)
      : keys_{state.table<K, Timers>("timers").space()},
        queues_{&state.timers<K>("event timers"), &state.timers<K>("processing timers")} {}

  void set(KeyRef<K> key, Timer timer) {
    auto& [alarm, times] = keys_[key][index(timer.domain)];
    times.insert(millis(timer.time));
    alarm.set(queue(timer.domain), key, millis(timer.time));
  }

  void cancel(KeyRef<K> key, Timer timer) {
    Timers* timers = keys_.edit(key);
    if (timers == nullptr) return;
    (*timers)[index(timer.domain)].second.erase(millis(timer.time));
    // An entry with an alarm pending stays, so that setting the next timer need not queue another.
    forget_if_blank(*timers, key);
  }

  /// Calls `fire(KeyRef, Timer)` for the timers up to `until`, earliest first. Returns whether it got through all.
  template <class GoOn, class Fire>
  bool drain(TimeDomain domain, Millis until, std::size_t limit, GoOn go_on, Fire fire) {
    return queue(domain).drain(
        until, limit, [&](Tag tag) { keys_.prefetch(tag); }, go_on,
        [&](Millis time, KeyRef<K> key) {
          Timers* timers = keys_.edit(key);
          if (timers == nullptr) return;
          auto& [alarm, times] = (*timers)[index(domain)];
          if (!alarm.rings(time)) return;
          const bool due = times.erase(time) > 0;
          if (!times.empty()) alarm.set(queue(domain), key, *times.begin());
          forget_if_blank(*timers, key);
          if (due) fire(key, Timer{timestamp(time), domain});
        });
  }

  TimerQueue<K>& queue(TimeDomain domain) { return *queues_[index(domain)]; }

private:
  using Timers = std::array<std::pair<Alarm, std::set<Millis>>, 2>;

  static std::size_t index(TimeDomain domain) { return static_cast<std::size_t>(domain); }

  void forget_if_blank(const Timers& timers, KeyRef<K> key) {
    if (!timers[0].first.at && !timers[1].first.at) keys_.erase(key);
  }

  Space<K, Timers>& keys_;
  std::array<TimerQueue<K>*, 2> queues_;
};

}  // namespace detail

/// The context of a call that has a key: the way to that key's state and timers.
template <class K, class Out>
class KeyedContext : public Context<Out> {
public:
  KeyedContext(detail::OperatorContext& context, detail::KeyedCall<K> call, detail::KeyTimers<K>* timers)
      : Context<Out>{context, call.time}, call_{call}, timers_{timers} {}

  const K& key() const { return call_.key.key; }

  /// A key's timers are a set. One that is already due fires when the watermark next rises.
  void set_timer(Timestamp time, TimeDomain domain = TimeDomain::event) const {
    timers().set(call_.key, {time, domain});
  }
  /// Does nothing if the key has no such timer.
  void cancel_timer(Timestamp time, TimeDomain domain = TimeDomain::event) const {
    timers().cancel(call_.key, {time, domain});
  }

  /// For the state handles.
  const detail::KeyedCall<K>& call() const { return call_; }

private:
  detail::KeyTimers<K>& timers() const {
    if (timers_ == nullptr) throw Error{"it sets a timer but has no on_timer(weir::Timer, context)."};
    return *timers_;
  }

  detail::KeyedCall<K> call_;
  detail::KeyTimers<K>* timers_;
};

namespace detail {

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

  struct Declarations : KeyedSetup<K> {
    using KeyedSetup<K>::KeyedSetup, KeyedSetup<K>::spaces_, KeyedSetup<K>::sweepers_;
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
  }

  std::size_t process(std::size_t input, Batch& batch, std::size_t from, std::size_t to) override {
    if constexpr (two_inputs) {
      if (input == 1)
        return run(std::get<1>(inputs_), batch, from, to,
                   [&](const auto& record, auto& context) { fn_.on_right(record, context); });
    }
    return run(std::get<0>(inputs_), batch, from, to, [&](const auto& record, auto& context) {
      if constexpr (two_inputs) fn_.on_left(record, context);
      else if constexpr (requires { fn_.on_record(record, context); }) fn_.on_record(record, context);
      else if constexpr (takes_records) fn_(record, context);
    });
  }

  bool fire(std::size_t limit) override {
    if (!run_timers(TimeDomain::event, context_.watermark, limit)) return false;
    if constexpr (requires(Context<Out>& context) { fn_.on_watermark(context); }) {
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
    } while (++from < to && !full());
    return from;
  }

  bool full() const {
    return std::any_of(context_.ports.begin(), context_.ports.end(),
                       [](const Port& port) { return port.batch->size() >= port.room; });
  }

  bool run_timers(TimeDomain domain, [[maybe_unused]] Millis until, std::size_t limit) {
    if constexpr (has_timers) {
      const bool done = timers_->drain(
          domain, until, limit, [&] { return !full(); },
          [&](KeyRef<K> key, Timer timer) {
            // What a processing-time timer emits is stamped so that it is not late.
            const Millis time = domain == TimeDomain::event
                                    ? millis(timer.time)
                                    : std::max(saturating_add(context_.watermark, 1),
                                               context_.watermark == min_time ? millis(timer.time) : min_time);
            KeyedContext<K, Out> context{context_, {key, time}, timers_.get()};
            for (const auto& sweeper : setup_.sweepers_)
              sweeper->timer_time = domain == TimeDomain::event ? std::optional{time} : std::nullopt;
            fn_.on_timer(timer, context);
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

}  // namespace detail
}  // namespace weir
