#pragma once

#include "weir/detail/session_window.hpp"
#include "weir/triggers.hpp"

namespace weir::detail {

/// Any kind of window with any trigger: one accumulator per key and window, as in Flink.
/// The faster operators are tested against this one.
template <class Logic, class Trigger, class Gap>
class GeneralWindow final : public WindowOperator<Logic> {
  using Base = WindowOperator<Logic>;
  using Base::context_, Base::logic_, Base::out_, Base::spec;
  using typename Base::Accumulator, typename Base::K, typename Base::T;
  using State = typename Trigger::State;

public:
  struct Pane {
    Window window;
    std::optional<Accumulator> contents;
    State trigger{};
    WindowTimers timers;
    /// In a changelog: the results that the next firing replaces.
    std::vector<std::pair<Window, Accumulator>> emitted;
    WEIR_FIELDS(Pane, window, contents, trigger, timers, emitted)
  };
  struct Panes {
    std::array<Alarm, 2> alarms;
    /// In order of their windows.
    std::vector<Pane> list;
    WEIR_FIELDS(Panes, alarms, list)
  };

  static constexpr bool can_merge =
      Mergeable<typename Logic::Aggregate> &&
      requires(const Trigger& trigger, TriggerContext<State>& context) { trigger.on_merge(context.state(), context); };

  GeneralWindow(OperatorContext& context, Logic logic, Trigger trigger, Gap gap)
      : Base{context, std::move(logic)},
        trigger_{std::move(trigger)},
        gap_{std::move(gap)},
        keys_{context.state.table<K, Panes>("windows").space()},
        timers_{&context.state.timers<K>("event timers"), &context.state.timers<K>("processing timers")} {}

  std::size_t process(std::size_t, Batch& batch, std::size_t from, std::size_t to) override {
    const T* const values = values_of<T>(batch);
    const Millis now = spec().processing_time ? context_.clock.wall() : 0;
    do {
      const auto& key = std::invoke(logic_.key_of, values[from]);
      add(values[from], spec().processing_time ? now : batch.times()[from], {key, batch.tags()[from]});
    } while (++from < to && !out_.full());
    return from;
  }

  bool fire(std::size_t limit) override { return drain(TimeDomain::event, context_.watermark, limit); }
  void tick(std::size_t limit) override { drain(TimeDomain::processing, context_.clock.wall(), limit); }

  Nanos next_tick() override {
    const auto time = queue(TimeDomain::processing).next();
    return time ? context_.when(*time) : never;
  }

  bool finish(std::size_t limit) override {
    finishing_ = true;
    return drain(TimeDomain::processing, max_time, limit);
  }

  void report() override {
    context_.metrics.next_firing = known_time(timers_[0]->peek());
    context_.metrics.open_windows = keys_.resident();
    context_.metrics.timers = timers_[0]->resident() + timers_[1]->resident();
  }

private:
  TimerQueue<K>& queue(TimeDomain domain) { return *timers_[static_cast<std::size_t>(domain)]; }
  bool endless() const { return spec().kind == WindowSpec::Kind::global; }
  bool too_late_for(Window window) const {
    return !endless() && !spec().processing_time && this->expired(millis(window.end));
  }

  std::optional<Millis> expiry_of(const Pane& pane, TimeDomain domain) const {
    if (endless() || (domain == TimeDomain::processing) != spec().processing_time) return std::nullopt;
    return spec().processing_time ? millis(pane.window.end) : spec().expiry(millis(pane.window.end));
  }

  TriggerContext<State> view(Pane& pane, Millis time) const {
    return {context_, pane.window, time, pane.trigger, pane.timers};
  }

  void add(const T& record, Millis time, KeyRef<K> key) {
    Panes& panes = keys_[key];
    std::optional<Millis> first_missed;
    std::optional<Millis> last_missed;
    bool taken = false;
    const auto take = [&](Pane& pane) {
      taken = true;
      if (!pane.contents) pane.contents = Accumulator{};
      logic_.aggregate.add(*pane.contents, record);
      auto context = view(pane, time);
      act(trigger_.on_record(record, context), key.key, pane, false);
      schedule(panes, pane, key);
    };
    if (spec().kind == WindowSpec::Kind::session) {
      check_window_time(time);
      const Window own{timestamp(time), timestamp(time + session_gap(spec(), gap_, record))};
      if (Pane* pane = merge_session(panes.list, own)) take(*pane);
      else last_missed = spec().expiry(millis(own.end));
    } else {
      spec().assign(time, assigned_);
      for (const Window window : assigned_) {
        if (!too_late_for(window)) {
          take(pane_for(panes.list, window));
          continue;
        }
        last_missed = spec().expiry(millis(window.end));
        first_missed = first_missed.value_or(*last_missed);
      }
    }
    if (!taken) this->refuse(record, time, last_missed);
    else if (first_missed) count_partly_late(context_, *first_missed);
    forget_if_blank(panes, key);
  }

  static Pane& pane_for(std::vector<Pane>& list, Window window) {
    auto place = std::partition_point(list.begin(), list.end(), [&](const Pane& pane) { return pane.window < window; });
    if (place == list.end() || place->window != window) (place = list.emplace(place))->window = window;
    return *place;
  }

  /// The session that a record with the window `own` joins, or null if that one is expired.
  Pane* merge_session(std::vector<Pane>& list, Window own) {
    auto first =
        std::partition_point(list.begin(), list.end(), [&](const Pane& pane) { return pane.window.end < own.start; });
    auto last = std::partition_point(first, list.end(), [&](const Pane& pane) { return pane.window.start <= own.end; });
    const Duration longest{spec().max_length > 0 ? spec().max_length : latest_window_time};
    if (spec().max_length > 0) {
      // A session that the record only touches stays out if it is full, or if the next one holds the record.
      const bool held_by_next = last - first > 1 && (first + 1)->window.start <= own.start;
      if (first != last && (held_by_next || own.start >= first->window.start + longest)) ++first;
      const Timestamp limit = (first == last ? own.start : std::min(own.start, first->window.start)) + longest;
      while (last != first && (last - 1)->window.end > limit) --last;
      own.end = std::min({own.end, limit, last == list.end() ? limit : last->window.start});
    }
    const Window merged =
        first == last ? own
                      : Window{std::min(own.start, first->window.start), std::max(own.end, (last - 1)->window.end)};
    if (too_late_for(merged)) return nullptr;
    if (!spec().processing_time && (first == last || own.start < first->window.start))
      count_possible_overlap(context_, spec(), millis(own.start));
    if (last - first == 1 && first->window == merged) return &*first;

    Pane pane;
    pane.window = merged;
    if constexpr (can_merge) {
      for (auto old = first; old != last; ++old) {
        if (!pane.contents) pane.contents = std::move(old->contents);
        else if (old->contents) logic_.aggregate.merge(*pane.contents, *old->contents);
        std::move(old->emitted.begin(), old->emitted.end(), std::back_inserter(pane.emitted));
        auto context = view(pane, millis(own.start));
        trigger_.on_merge(std::as_const(old->trigger), context);
      }
    }
    return &*list.insert(list.erase(first, last), std::move(pane));
  }

  void act(TriggerAction action, const K& key, Pane& pane, bool at_end) {
    const bool purge = action == TriggerAction::purge || action == TriggerAction::fire_and_purge;
    if (pane.contents && (action == TriggerAction::fire || action == TriggerAction::fire_and_purge)) {
      const bool complete =
          !spec().processing_time && millis(pane.window.last()) <= context_.watermark && !firing_timers_;
      for (const auto& [window, contents] : std::exchange(pane.emitted, {}))
        this->emit(key, window, Firing::retraction, contents);
      this->emit(key, pane.window,
                 at_end || endless() ? Firing::on_time
                 : complete          ? Firing::update
                                     : Firing::early,
                 *pane.contents);
      if (spec().changelog && !purge) pane.emitted.emplace_back(pane.window, *pane.contents);
      if (at_end && !endless()) count_firing(context_, millis(pane.window.end), 1);
    }
    if (purge) pane.contents.reset();
  }

  void schedule(Panes& panes, const Pane& pane, KeyRef<K> key) {
    for (const auto domain : {TimeDomain::event, TimeDomain::processing}) {
      const auto index = static_cast<std::size_t>(domain);
      if (!pane.timers[index].empty()) panes.alarms[index].set(queue(domain), key, pane.timers[index].front());
      if (const auto expiry = expiry_of(pane, domain)) panes.alarms[index].set(queue(domain), key, *expiry);
    }
  }

  /// A global window never expires, so it goes when it holds nothing.
  void forget_if_blank(Panes& panes, KeyRef<K> key) {
    if constexpr (std::equality_comparable<State>) {
      if (endless())
        std::erase_if(panes.list, [](const Pane& pane) {
          return !pane.contents && pane.emitted.empty() && pane.trigger == State{} && pane.timers == WindowTimers{};
        });
    }
    if (panes.list.empty()) keys_.erase(key);
  }

  bool drain(TimeDomain domain, Millis until, std::size_t limit) {
    firing_timers_ = domain == TimeDomain::event;
    const bool done = queue(domain).drain(
        until, limit, [&](Tag tag) { keys_.prefetch(tag); }, [&] { return !out_.full(); },
        [&](Millis time, KeyRef<K> key) {
          wake({timestamp(time), domain}, key);
        });
    firing_timers_ = false;
    return done;
  }

  void wake(Timer timer, KeyRef<K> key) {
    const auto index = static_cast<std::size_t>(timer.domain);
    const Millis time = millis(timer.time);
    Panes* panes = keys_.edit(key);
    if (panes == nullptr || !panes->alarms[index].rings(time)) return;
    for (Pane& pane : panes->list) {
      auto& timers = pane.timers[index];
      if (timers.empty() || timers.front() > time) continue;
      timers.erase(timers.begin());
      const auto later_timers = timers;
      auto context = view(pane, time);
      const bool in_own_domain = (timer.domain == TimeDomain::processing) == spec().processing_time;
      act(trigger_.on_timer(timer, context), key.key, pane, in_own_domain && timer.time >= pane.window.last());
      // When the input has ended, the clock's timers fire once each and set no more.
      if (finishing_) timers = later_timers;
    }
    std::erase_if(panes->list, [&](const Pane& pane) {
      const auto expiry = expiry_of(pane, timer.domain);
      return expiry && *expiry <= time;
    });
    // Only the earliest of each domain gets a timer: the others would each queue one that is stale at once.
    for (const auto domain : {TimeDomain::event, TimeDomain::processing}) {
      const auto due = [&, at = static_cast<std::size_t>(domain)](const Pane& pane) {
        return std::min(pane.timers[at].empty() ? max_time : pane.timers[at].front(),
                        expiry_of(pane, domain).value_or(max_time));
      };
      const auto earliest = std::min_element(panes->list.begin(), panes->list.end(),
                                             [&](const Pane& a, const Pane& b) { return due(a) < due(b); });
      if (earliest != panes->list.end()) schedule(*panes, *earliest, key);
    }
    forget_if_blank(*panes, key);
  }

  Trigger trigger_;
  Gap gap_;
  Space<K, Panes>& keys_;
  std::array<TimerQueue<K>*, 2> timers_;
  std::vector<Window> assigned_;
  bool firing_timers_ = false;
  bool finishing_ = false;
};

}  // namespace weir::detail
