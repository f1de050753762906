// Functions that do more than map: process functions, with state, timers and side outputs, and asynchronous requests.
//
// A process function is a copyable object; each instance of the operator has its own. It has `on_record(record,
// context)`, or for two streams `on_left` and `on_right`, and may have
//
//   void open(Setup&);                        // KeyedSetup<K>& on a keyed stream
//   void on_timer(Timer, KeyedContext&);      // keyed streams only
//   void on_watermark(Context&);              // the watermark rose, and its timers have fired
//
// A lambda of (record, context) will do for one that needs nothing else.
#pragma once

#include "weir/aggregates.hpp"
#include "weir/detail/expiry.hpp"
#include "weir/detail/key_timers.hpp"
#include "weir/detail/replies.hpp"
#include "weir/instance_context.hpp"
#include "weir/state.hpp"

namespace weir {

/// Takes what a user's function emits: at most four million records a call. Valid during that call only.
template <class T>
class Collector {
public:
  Collector(detail::Output<T> output, detail::Millis time)
      : output_{output}, time_{time}, first_{output.batch().size()} {}

  /// The record gets the timestamp of the record, timer or window that is being handled.
  void emit(T value) {
    if (output_.batch().size() - first_ == detail::most_emitted_per_call) [[unlikely]]
      detail::throw_too_many_emitted();
    output_.push(std::move(value), time_);
  }

  /// The timestamp that emitted records get.
  Timestamp time() const { return detail::timestamp(time_); }

private:
  detail::Output<T> output_;
  detail::Millis time_;
  std::size_t first_;
};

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
    auto& slots = internals().state.template table<K, V>(name).space();
    return {slots, declare_ttl(name, ttl, detail::ExpiresWhole<K, V>{slots})};
  }

  template <class V>
  ListState<V> list_state(const std::string& name, std::optional<Ttl> ttl = {}) {
    return declare_lists<ListState<V>, detail::ListItems<V>>(name, ttl);
  }

  template <class Name, class V>
  MapState<Name, V> map_state(const std::string& name, std::optional<Ttl> ttl = {}) {
    return declare_lists<MapState<Name, V>, detail::MapEntries<Name, V>>(name, ttl);
  }

  /// An aggregate per key, over values of type `In`.
  template <class In, class Aggregate>
  auto aggregating_state(const std::string& name, Aggregate aggregate, std::optional<Ttl> ttl = {}) {
    using Bound = detail::Bound<Aggregate, In>;
    internals().state.claim_accumulators(name,
                                         detail::name_of_aggregate<In>(detail::bind_aggregate<In>(aggregate)).parts);
    return AggregatingState<In, detail::AggregateResult<Bound>>{std::type_identity<K>{},
                                                                value_state<typename Bound::Accumulator>(name, ttl),
                                                                detail::bind_aggregate<In>(aggregate)};
  }

protected:
  std::vector<detail::SpaceBase*> spaces_;
  std::vector<std::unique_ptr<detail::Sweeper>> sweepers_;
  std::vector<detail::TtlChange> ttl_changes_;

private:
  template <class Handle, class Traits>
  Handle declare_lists(const std::string& name, std::optional<Ttl> ttl) {
    auto& slots = internals().state.template table<K, detail::KeyedItems<Traits>>(name).space();
    auto& pages = internals().state.template pages<K, Traits>(name);
    return {slots, pages, declare_ttl(name, ttl, detail::ExpiresByItem<K, Traits>{{slots, pages}})};
  }

  /// Returns the state's sweeper, which is null without a TTL.
  template <class Expiry>
  detail::Sweeper* declare_ttl(const std::string& name, std::optional<Ttl> ttl, Expiry expiry) {
    if (ttl && ttl->lifetime <= Duration::zero())
      throw Error{"the TTL of state " + detail::quote(name) + " must be longer than zero."};
    if (ttl && ttl->domain == TimeDomain::processing) internals().allow_clock("has a TTL in processing time");
    spaces_.push_back(&expiry.slots);
    detail::TtlChange change{internals().state, name, ttl ? std::optional{ttl->domain} : std::nullopt,
                             ttl ? ttl->lifetime : Duration{}};
    detail::KeySweeper<K>* sweeper = nullptr;
    if (ttl) {
      const detail::Sweeper::Rules rules{ttl->lifetime, ttl->domain, internals().watermark, internals().clock};
      const auto purge = [expiry](auto... arguments) { return expiry.purge(arguments...); };
      sweeper = new detail::KeySweeper<K>{internals().state, name, rules, purge};
      sweepers_.emplace_back(sweeper);
    }
    if (change.pending()) {
      change.renew = detail::renewal_of(expiry, sweeper);
      ttl_changes_.push_back(std::move(change));
    }
    return sweeper;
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
  Timestamp now() const {
    context_.allow_clock("reads now()");
    return detail::timestamp(context_.clock.wall());
  }

protected:
  detail::OperatorContext& context_;
};

/// The context of a call that has a key: the way to that key's state and timers.
template <class K, class Out>
class KeyedContext : public Context<Out> {
public:
  KeyedContext(detail::OperatorContext& context, detail::KeyedCall<K> call, detail::KeyTimers<K>* timers)
      : Context<Out>{context, call.time}, call_{call}, timers_{timers} {}

  const K& key() const { return call_.key.key; }

  /// A key's timers are a set. One that is already due fires when the watermark next rises.
  void set_timer(Timestamp time, TimeDomain domain = TimeDomain::event) const {
    if (domain == TimeDomain::processing) this->context_.allow_clock("sets a timer in processing time");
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

/// How `async_map` makes its requests.
struct AsyncOptions {
  /// The most requests in flight per instance.
  std::size_t capacity = 100;
  /// Whether results keep the order of their records. Either way none crosses a watermark.
  bool ordered = true;
  /// For each attempt.
  Duration timeout{30'000};
  /// How often a request that fails or times out is made again before the job fails.
  std::uint32_t retries = 0;
  /// Before the first retry; it doubles for each further one.
  Duration retry_delay{100};
};

/// The way to answer one request, from any thread and at any time. Only the first answer counts.
template <class Out>
class Reply {
public:
  Reply(std::shared_ptr<detail::Replies<Out>> replies, std::uint64_t request, std::uint32_t attempt)
      : replies_{std::move(replies)}, request_{request}, attempt_{attempt} {}

  void succeed(Out value) const { post(std::move(value), {}); }
  void fail(std::string cause) const { post(std::nullopt, std::move(cause)); }

private:
  void post(std::optional<Out> value, std::string error) const {
    const std::lock_guard lock{replies_->mutex};
    replies_->answers.push_back({request_, attempt_, std::move(value), std::move(error)});
    if (replies_->answers.size() == 1) replies_->wake();
  }

  std::shared_ptr<detail::Replies<Out>> replies_;
  std::uint64_t request_;
  std::uint32_t attempt_;
};

}  // namespace weir
