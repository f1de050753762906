#pragma once

#include "weir/detail/list_view.hpp"
#include "weir/detail/upcoming_records.hpp"
#include "weir/detail/window_logic.hpp"

// The typed parts under GeneralWindow (operators/src/general_window.hpp), which has the rules.
// A pane is what one key has in one window.
namespace weir::detail {

/// One key's panes, in order of their windows, as the engine sees them. Valid during one call.
class KeyPanes : public ListView<Window> {
public:
  virtual void insert(std::size_t index, Window window) = 0;
  /// Replaces [first, last), which may be none, with one pane for `window`. The trigger is shown each old state.
  virtual void merge(std::size_t first, std::size_t last, Window window, Millis time) = 0;
  virtual void erase_first(std::size_t count) = 0;
  /// Removes the panes that are as if they had never had a record.
  virtual void erase_blank() = 0;

  /// These two return what the trigger says.
  virtual TriggerAction add(std::size_t index, Batch& batch, std::size_t record, Millis time) = 0;
  /// Spends the pane's first timer of that domain. Unless the trigger `may_set_more`, its other timers stay as they
  /// are.
  virtual TriggerAction on_timer(std::size_t index, Timer timer, bool may_set_more) = 0;

  /// The first timers of one pane, and of all.
  virtual DueTimes first_timers(std::size_t index) const = 0;
  virtual DueTimes first_timers() const = 0;
  /// The first pane from `from` on with a timer at or before this one, or else the size.
  virtual std::size_t first_due(std::size_t from, Timer timer) const = 0;

  virtual bool has_contents(std::size_t index) const = 0;
  /// Emits retractions for the results that were remembered, and then the pane's contents.
  virtual void emit(std::size_t index, Firing firing) = 0;
  virtual void remember_result(std::size_t index) = 0;
  virtual void purge(std::size_t index) = 0;

  /// Makes sure that the key is woken at `time` or earlier.
  virtual void wake_by(TimeDomain domain, Millis time) = 0;

protected:
  KeyPanes() = default;
  ~KeyPanes() = default;
};

/// A key that is left with no pane is forgotten.
class PaneKernel {
public:
  virtual ~PaneKernel();

  virtual TableBase& keys() = 0;
  virtual TimerQueueBase& timers(TimeDomain domain) = 0;

  virtual Millis session_gap_of(Batch& batch, std::size_t record, Millis fixed_gap) = 0;
  virtual void with_key_of(Batch& batch, std::size_t record, FunctionRef<void(KeyPanes&)> use) = 0;
  /// Wakes up to `limit` keys whose alarm is at or before `until`, while there is room. True if none is left.
  virtual bool wake_due(TimeDomain domain, Millis until, std::size_t limit,
                        FunctionRef<void(KeyPanes&, Millis time)> wake) = 0;
};

using MakePaneKernel = std::function<std::unique_ptr<PaneKernel>(OperatorContext&)>;

template <class Logic, class Trigger, class Gap>
class PaneKernelOf final : public PaneKernel {
  using T = typename Logic::T;
  using K = typename Logic::K;
  using Accumulator = typename Logic::Accumulator;
  using State = typename Trigger::State;

public:
  struct Pane {
    Window window;
    WindowTimers timers;
    std::optional<Accumulator> contents;
    State trigger{};
    /// In a changelog: the results that the next firing replaces.
    std::vector<std::pair<Window, Accumulator>> emitted;
    WEIR_FIELDS(Pane, window, contents, trigger, timers, emitted)
  };
  struct Traits {
    using Item = Pane;
    using Tail = std::vector<Pane>;
    using Order = Window;
    static const Window& order_of(const Pane& pane) { return pane.window; }
    static DueTimes due_of(const Pane& pane) {
      const auto first = [](const auto& times) { return times.empty() ? std::nullopt : std::optional{times.front()}; };
      return {first(pane.timers[0]), first(pane.timers[1])};
    }
  };
  struct Panes {
    std::array<Alarm, 2> alarms;
    Paged<std::vector<Pane>> list;
    WEIR_FIELDS(Panes, alarms, list)
  };

  static constexpr bool can_merge =
      Mergeable<typename Logic::Aggregate> &&
      requires(const Trigger& trigger, TriggerContext<State>& context) { trigger.on_merge(context.state(), context); };

  PaneKernelOf(OperatorContext& context, Logic logic, Trigger trigger, Gap gap_of)
      : context_{context},
        logic_{std::move(logic)},
        trigger_{std::move(trigger)},
        gap_of_{std::move(gap_of)},
        table_{context.state.table<K, Panes>("windows")},
        keys_{table_.space()},
        pages_{context.state.pages<K, Traits>("windows")},
        timers_{&context.state.timers<K>("event timers"), &context.state.timers<K>("processing timers")} {}

  TableBase& keys() override { return table_; }
  TimerQueue<K>& timers(TimeDomain domain) override { return *timers_[index_of(domain)]; }

  Millis session_gap_of(Batch& batch, std::size_t record, Millis fixed_gap) override {
    return session_gap(fixed_gap, gap_of_, values_of<T>(batch)[record]);
  }

  void with_key_of(Batch& batch, std::size_t record, FunctionRef<void(KeyPanes&)> use) override {
    const auto& value = std::invoke(logic_.key_of, std::as_const(values_of<T>(batch)[record]));
    const KeyRef<K> key{value, batch.tags()[record]};
    const UpcomingRecords<T, decltype(logic_.key_of)> upcoming{context_, batch, record, logic_.key_of};
    View view{*this, key, keys_[key]};
    use(view);
    if (view.empty()) keys_.erase(key);
  }

  bool wake_due(TimeDomain domain, Millis until, std::size_t limit,
                FunctionRef<void(KeyPanes&, Millis)> wake) override {
    return timers(domain).drain(
        until, limit, [&](Tag tag) { keys_.prefetch(tag); }, [&] { return !context_.ports[0].full(); },
        [&](Millis time, KeyRef<K> key) {
          Panes* panes = keys_.edit(key);
          if (panes == nullptr || !panes->alarms[index_of(domain)].rings(time)) return;
          View view{*this, key, *panes};
          wake(view, time);
          if (view.empty()) keys_.erase(key);
        });
  }

private:
  class View final : public ListViewOf<KeyPanes, K, Traits> {
    using Base = ListViewOf<KeyPanes, K, Traits>;
    using Base::items_;

  public:
    View(PaneKernelOf& kernel, KeyRef<K> key, Panes& panes)
        : Base{panes.list, kernel.pages_, key}, kernel_{kernel}, key_{key}, panes_{panes} {}

    void insert(std::size_t index, Window window) override { this->insert_item(index, Pane{window}); }

    void merge(std::size_t first, std::size_t last, Window window, [[maybe_unused]] Millis time) override {
      Pane merged{window};
      if constexpr (can_merge) {
        for (std::size_t index = first; index < last; ++index)
          items_.edit(index, [&](Pane& old) { absorb(merged, old, time); });
      }
      if (first == last) return this->insert_item(first, std::move(merged));
      items_.edit(first, [&](Pane& pane) { pane = std::move(merged); });
      this->erase_items(first + 1, last);
    }

    void erase_first(std::size_t count) override {
      if (count > 0) this->erase_items(0, count);
    }

    void erase_blank() override {
      if constexpr (std::equality_comparable<State>) {
        for (std::size_t index = items_.size(); index-- > 0;) {
          const Pane& pane = items_[index];
          const bool trigger_at_rest = pane.trigger == State{} && pane.timers == WindowTimers{};
          if (!pane.contents && pane.emitted.empty() && trigger_at_rest) this->erase_items(index, index + 1);
        }
      }
    }

    TriggerAction add(std::size_t index, Batch& batch, std::size_t record, Millis time) override {
      TriggerAction action{};
      items_.edit(index, [&](Pane& pane) {
        const T& value = values_of<T>(batch)[record];
        if (!pane.contents) pane.contents = Accumulator{};
        kernel_.logic_.aggregate.add(*pane.contents, value);
        auto context = trigger_context(pane, time);
        action = kernel_.trigger_.on_record(value, context);
      });
      return action;
    }

    TriggerAction on_timer(std::size_t index, Timer timer, bool may_set_more) override {
      TriggerAction action{};
      items_.edit(index, [&](Pane& pane) {
        auto& timers = pane.timers[index_of(timer.domain)];
        timers.erase(timers.begin());
        auto timers_left = may_set_more ? std::vector<Millis>{} : timers;
        auto context = trigger_context(pane, millis(timer.time));
        action = kernel_.trigger_.on_timer(timer, context);
        if (!may_set_more) timers = std::move(timers_left);
      });
      return action;
    }

    DueTimes first_timers(std::size_t index) const override { return Traits::due_of(items_[index]); }
    DueTimes first_timers() const override { return items_.earliest_due(); }
    std::size_t first_due(std::size_t from, Timer timer) const override {
      return items_.first_due(from, {index_of(timer.domain), millis(timer.time)});
    }

    bool has_contents(std::size_t index) const override { return items_[index].contents.has_value(); }

    void emit(std::size_t index, Firing firing) override {
      items_.edit(index, [&](Pane& pane) {
        for (const auto& [window, contents] : pane.emitted)
          kernel_.logic_.emit(kernel_.context_, key_.key, window, Firing::retraction, contents);
        pane.emitted.clear();
        kernel_.logic_.emit(kernel_.context_, key_.key, pane.window, firing, *pane.contents);
      });
    }

    void remember_result(std::size_t index) override {
      items_.edit(index, [](Pane& pane) { pane.emitted.emplace_back(pane.window, *pane.contents); });
    }

    void purge(std::size_t index) override {
      items_.edit(index, [](Pane& pane) { pane.contents.reset(); });
    }

    void wake_by(TimeDomain domain, Millis time) override {
      panes_.alarms[index_of(domain)].set(kernel_.timers(domain), key_, time);
    }

  private:
    void absorb(Pane& merged, Pane& old, Millis time) const {
      if (!merged.contents) merged.contents = std::move(old.contents);
      else if (old.contents) kernel_.logic_.aggregate.merge(*merged.contents, *old.contents);
      std::ranges::move(old.emitted, std::back_inserter(merged.emitted));
      auto context = trigger_context(merged, time);
      kernel_.trigger_.on_merge(std::as_const(old.trigger), context);
    }

    TriggerContext<State> trigger_context(Pane& pane, Millis time) const {
      return {kernel_.context_, pane.window, time, pane.trigger, pane.timers};
    }

    PaneKernelOf& kernel_;
    KeyRef<K> key_;
    Panes& panes_;
  };

  OperatorContext& context_;
  Logic logic_;
  Trigger trigger_;
  Gap gap_of_;
  Table<K, Panes>& table_;
  Space<K, Panes>& keys_;
  Pages<K, Traits>& pages_;
  std::array<TimerQueue<K>*, 2> timers_;
};

}  // namespace weir::detail
