#pragma once

#include "weir/detail/strided_span.hpp"
#include "weir/detail/two_ended_list.hpp"
#include "weir/detail/window_logic.hpp"

// The typed parts under GeneralWindow (operators/src/general_window.hpp), which has the rules.
// A pane is what one key has in one window.
namespace weir::detail {

/// What the engine knows of a pane.
struct PaneHead {
  Window window;
  WindowTimers timers;
};

/// For a key with many panes, in each time domain: when they are due, as a heap with the earliest on top. An entry may
/// be stale. It is not saved, and the engine builds it when it is missing.
using PaneAgenda = std::vector<std::pair<Millis, Window>>;

/// One key's panes, in order of their windows, as the engine sees them. Valid during one call.
class KeyPanes {
public:
  /// Kept up to date by the calls below.
  StridedSpan<PaneHead> list;
  std::vector<PaneAgenda>& agendas;

  virtual void insert(std::size_t index, Window window) = 0;
  /// Replaces [first, last), which may be none, with one pane for `window`. The trigger is shown each old state.
  virtual void merge(std::size_t first, std::size_t last, Window window, Millis time) = 0;
  virtual void erase_first(std::size_t count) = 0;
  /// Removes the panes that are as if they had never had a record.
  virtual void erase_blank() = 0;

  /// These two return what the trigger says.
  virtual TriggerAction add(std::size_t index, Batch& batch, std::size_t record, Millis time) = 0;
  virtual TriggerAction on_timer(std::size_t index, Timer timer) = 0;

  virtual bool has_contents(std::size_t index) const = 0;
  /// Emits retractions for the results that were remembered, and then the pane's contents.
  virtual void emit(std::size_t index, Firing firing) = 0;
  virtual void remember_result(std::size_t index) = 0;
  virtual void purge(std::size_t index) = 0;

  /// Makes sure that the key is woken at `time` or earlier.
  virtual void wake_by(TimeDomain domain, Millis time) = 0;

protected:
  KeyPanes(StridedSpan<PaneHead> panes, std::vector<PaneAgenda>& their_agendas) : list{panes}, agendas{their_agendas} {}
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
  struct Pane : PaneHead {
    std::optional<Accumulator> contents;
    State trigger{};
    /// In a changelog: the results that the next firing replaces.
    std::vector<std::pair<Window, Accumulator>> emitted;
    WEIR_FIELDS(Pane, window, contents, trigger, timers, emitted)
  };
  struct Panes {
    std::array<Alarm, 2> alarms;
    TwoEndedList<Pane> list;
    std::vector<PaneAgenda> agendas;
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
        timers_{&context.state.timers<K>("event timers"), &context.state.timers<K>("processing timers")} {}

  TableBase& keys() override { return table_; }
  TimerQueue<K>& timers(TimeDomain domain) override { return *timers_[index_of(domain)]; }

  Millis session_gap_of(Batch& batch, std::size_t record, Millis fixed_gap) override {
    return session_gap(fixed_gap, gap_of_, values_of<T>(batch)[record]);
  }

  void with_key_of(Batch& batch, std::size_t record, FunctionRef<void(KeyPanes&)> use) override {
    const auto& value = std::invoke(logic_.key_of, std::as_const(values_of<T>(batch)[record]));
    const KeyRef<K> key{value, batch.tags()[record]};
    View view{*this, key, keys_[key]};
    use(view);
    if (view.list.empty()) keys_.erase(key);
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
          if (view.list.empty()) keys_.erase(key);
        });
  }

private:
  class View final : public KeyPanes {
  public:
    View(PaneKernelOf& kernel, KeyRef<K> key, Panes& panes)
        : KeyPanes{StridedSpan<PaneHead>{panes.list}, panes.agendas}, kernel_{kernel}, key_{key}, panes_{panes} {}

    void insert(std::size_t index, Window window) override {
      panes_.list.insert(at(index), Pane{})->window = window;
      list_changed();
    }

    void merge(std::size_t first, std::size_t last, Window window, [[maybe_unused]] Millis time) override {
      Pane merged;
      merged.window = window;
      if constexpr (can_merge) {
        for (auto old = at(first); old != at(last); ++old) {
          if (!merged.contents) merged.contents = std::move(old->contents);
          else if (old->contents) kernel_.logic_.aggregate.merge(*merged.contents, *old->contents);
          std::move(old->emitted.begin(), old->emitted.end(), std::back_inserter(merged.emitted));
          auto context = trigger_context(merged, time);
          kernel_.trigger_.on_merge(std::as_const(old->trigger), context);
        }
      }
      if (first == last) {
        panes_.list.insert(at(first), std::move(merged));
      } else {
        *at(first) = std::move(merged);
        panes_.list.erase(at(first + 1), at(last));
      }
      list_changed();
    }

    void erase_first(std::size_t count) override {
      panes_.list.erase(at(0), at(count));
      list_changed();
    }

    void erase_blank() override {
      if constexpr (std::equality_comparable<State>) {
        const auto blank = [](const Pane& pane) {
          const bool trigger_at_rest = pane.trigger == State{} && pane.timers == WindowTimers{};
          return !pane.contents && pane.emitted.empty() && trigger_at_rest;
        };
        panes_.list.erase(std::remove_if(panes_.list.begin(), panes_.list.end(), blank), panes_.list.end());
        list_changed();
      }
    }

    TriggerAction add(std::size_t index, Batch& batch, std::size_t record, Millis time) override {
      Pane& pane = panes_.list[index];
      const T& value = values_of<T>(batch)[record];
      if (!pane.contents) pane.contents = Accumulator{};
      kernel_.logic_.aggregate.add(*pane.contents, value);
      auto context = trigger_context(pane, time);
      return kernel_.trigger_.on_record(value, context);
    }

    TriggerAction on_timer(std::size_t index, Timer timer) override {
      auto context = trigger_context(panes_.list[index], millis(timer.time));
      return kernel_.trigger_.on_timer(timer, context);
    }

    bool has_contents(std::size_t index) const override { return panes_.list[index].contents.has_value(); }

    void emit(std::size_t index, Firing firing) override {
      Pane& pane = panes_.list[index];
      for (const auto& [window, contents] : pane.emitted)
        kernel_.logic_.emit(kernel_.context_, key_.key, window, Firing::retraction, contents);
      pane.emitted.clear();
      kernel_.logic_.emit(kernel_.context_, key_.key, pane.window, firing, *pane.contents);
    }

    void remember_result(std::size_t index) override {
      Pane& pane = panes_.list[index];
      pane.emitted.emplace_back(pane.window, *pane.contents);
    }

    void purge(std::size_t index) override { panes_.list[index].contents.reset(); }

    void wake_by(TimeDomain domain, Millis time) override {
      panes_.alarms[index_of(domain)].set(kernel_.timers(domain), key_, time);
    }

  private:
    auto at(std::size_t index) const { return panes_.list.begin() + static_cast<std::ptrdiff_t>(index); }
    void list_changed() { list = StridedSpan<PaneHead>{panes_.list}; }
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
  std::array<TimerQueue<K>*, 2> timers_;
};

}  // namespace weir::detail
