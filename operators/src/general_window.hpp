#pragma once

#include "weir/detail/pane_kernel.hpp"
#include "window_engine.hpp"

namespace weir::detail {

/// The engine for any kind of window with any trigger: one pane for each key and window, as in Flink. The faster
/// engines are tested against this one.
///
/// A pane is made by its first record. Its trigger is asked after each record and at each of the timers that it set,
/// and says whether to emit and whether to empty it. It goes when its window expires. A key has one alarm in each time
/// domain, for the earliest timer or expiry among its panes.
class GeneralWindow final : public WindowEngine {
public:
  GeneralWindow(OperatorContext& context, WindowSpec spec, std::unique_ptr<PaneKernel> kernel)
      : WindowEngine{context, std::move(spec)}, kernel_{std::move(kernel)} {}

  std::size_t process(std::size_t input, Batch& batch, std::size_t from, std::size_t to) override;
  bool fire(std::size_t limit) override;
  Nanos next_tick() override;
  void tick(std::size_t limit) override;
  bool finish(std::size_t limit) override;
  void report() override;

private:
  struct Record {
    Batch& batch;
    std::size_t index;
    /// Its timestamp, or the clock's for windows in processing time.
    Millis time;
  };

  /// What the trigger was asked about.
  enum class Occasion : std::uint8_t { record, end_of_window, earlier_event_timer, earlier_clock_timer };

  void add_to_windows(KeyPanes& panes, Record record);
  void add_to_session(KeyPanes& panes, Record record);
  std::optional<std::size_t> session_for(KeyPanes& panes, Window own);
  void add_to_pane(KeyPanes& panes, std::size_t pane, Record record);

  bool wake_due(TimeDomain domain, Millis until, std::size_t limit);
  void wake(KeyPanes& panes, Timer timer);
  Occasion occasion_of(Timer timer, Window window) const;
  void act(KeyPanes& panes, std::size_t pane, TriggerAction action, Occasion occasion);
  Firing firing_for(Window window, Occasion occasion) const;
  void schedule(KeyPanes& panes, Window first_to_expire, DueTimes timers) const;

  bool endless() const { return spec_.kind == WindowSpec::Kind::global; }
  TimeDomain own_domain() const { return spec_.processing_time ? TimeDomain::processing : TimeDomain::event; }
  bool too_late_for(Window window) const;
  std::optional<Millis> expiry_of(Window window, TimeDomain domain) const;

  std::unique_ptr<PaneKernel> kernel_;
  std::vector<Window> assigned_;
  bool finishing_ = false;
};

}  // namespace weir::detail
