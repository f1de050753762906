#pragma once

#include "simulation.hpp"
#include "window_model.hpp"

// The user's code in random jobs. There is one record type, and functions are std::function where they vary, so that
// few operators are instantiated.
namespace random_job {

using EventToOne = std::function<Event(const Event&)>;
using EventToMany = std::function<std::vector<Event>(const Event&)>;
using PairToOne = std::function<Event(const Event&, const Event&)>;
using EventContext = weir::KeyedContext<std::string, Event>;

inline std::string key_named(Int number) { return 'k' + std::to_string(number); }

/// Named lists of events, of which it gives a few at a time.
class ListSource final : public weir::Source<Event> {
public:
  using Splits = std::map<std::string, std::vector<Event>>;

  ListSource(const Splits& splits, std::size_t per_read)
      : splits_{std::make_shared<const Splits>(splits)}, per_read_{per_read} {}

  Traits traits() const override { return {.blocking = false}; }

  std::vector<std::string> splits(const weir::SplitRequest&) override {
    std::vector<std::string> names;
    for (const auto& [name, events] : *splits_) names.push_back(name);
    return names;
  }

  std::unique_ptr<weir::SplitReader<Event>> open(const std::string& split, const std::string& position) override {
    return std::make_unique<Reader>(splits_->at(split), position.empty() ? 0 : std::stoul(position), per_read_);
  }

private:
  class Reader final : public weir::SplitReader<Event> {
  public:
    Reader(const std::vector<Event>& events, std::size_t next, std::size_t per_read)
        : events_{events}, next_{next}, per_read_{per_read} {}

    weir::ReadStatus read(weir::SourceOutput<Event>& out) override {
      const auto end = std::min(events_.size(), next_ + std::min(out.limit(), per_read_));
      for (; next_ < end; ++next_) out.emit(events_[next_]);
      return next_ == events_.size() ? weir::ReadStatus::end : weir::ReadStatus::more;
    }

    std::string position() const override { return std::to_string(next_); }

  private:
    const std::vector<Event>& events_;
    std::size_t next_;
    std::size_t per_read_;
  };

  std::shared_ptr<const Splits> splits_;
  std::size_t per_read_;
};

/// Unlike weir::sum, it gets a combiner only when asked.
struct SumOfValues {
  using Accumulator = Int;
  static void add(Int& sum, const Event& event) { sum += event.value; }
  static void merge(Int& sum, Int other) { sum += other; }
  static Int result(Int sum) { return sum; }
};

using WindowSum = weir::WindowResult<std::string, Int>;

inline weir::WindowStream<WindowSum, Event> sum_in_windows(const weir::Stream<Event>& events,
                                                           const WindowModel& windows, Path path) {
  const auto sum_in = [&](auto kind) {
    const auto windowed = keyed(events).window(kind).allow_lateness(weir::Duration{windows.lateness});
    if constexpr (requires { windowed.aggregate_in_two_stages(SumOfValues{}); }) {
      if (path == Path::two_stages) return windowed.aggregate_in_two_stages(SumOfValues{});
    }
    if (path == Path::general) return windowed.trigger(weir::at_end()).aggregate(SumOfValues{});
    return windowed.aggregate(SumOfValues{});
  };
  const weir::Duration size{windows.size};
  if (windows.kind == WindowModel::Kind::session) return sum_in(weir::session(size));
  if (windows.kind == WindowModel::Kind::tumbling) return sum_in(weir::tumbling(size));
  return sum_in(weir::sliding(size, weir::Duration{windows.slide}));
}

/// Replies late and out of order. In a run with faults it also fails, and replies twice, too late or never.
struct FlakyService {
  static constexpr weir::Duration timeout{12};
  static Event answer(const Event& event) { return {event.key, event.value * 2 + 1, event.time}; }

  void operator()(const Event& event, const weir::Reply<Event>& reply) const {
    const auto succeed = [=] { reply.succeed(answer(event)); };
    const std::chrono::microseconds delay{random->between(0, random->one_in(4) ? 8000 : 500)};
    if (!simulation->disturbed() || !random->one_in(20)) return simulation->after(delay, succeed);
    switch (random->between(1, 4)) {
      case 1: return simulation->after(delay, [=] { reply.fail(std::string{Simulation::fault_text}); });
      case 2: return simulation->after(timeout + delay, succeed);
      case 3: simulation->after(delay, succeed); return simulation->after(2 * delay, succeed);
      default: return;
    }
  }

  Random* random;
  Simulation* simulation;
};

/// Emits a key's total so far for each time at which it has a record, and copies large values to a side output.
struct RunningTotal {
  static constexpr weir::SideOutput<Event> large_values{"large values"};
  static bool is_large(const Event& event) { return event.value % 100 >= 60; }

  void open(weir::KeyedSetup<std::string>& setup) {
    waiting = setup.map_state<Int, Int>("waiting");
    total = setup.value_state<Int>("total");
  }

  void on_record(const Event& event, EventContext& context) const {
    const Int* earlier = waiting.get(context, event.time);
    waiting.set(context, event.time, event.value + (earlier != nullptr ? *earlier : 0));
    context.set_timer(context.time());
    if (is_large(event)) context.emit(large_values, event);
  }

  void on_timer(weir::Timer timer, EventContext& context) const {
    const Int time = millis(timer.time);
    const Int* due = waiting.get(context, time);
    if (due == nullptr) throw weir::Error{"a timer fired twice, or without its state"};
    const Int sum = *due + total.edit(context);
    total.set(context, sum);
    waiting.erase(context, time);
    context.emit({context.key(), sum, time});
  }

  weir::MapState<Int, Int> waiting;
  weir::ValueState<Int> total;
};

/// Holds each record until its time has come, and adds the values that were broadcast up to then.
struct AddBroadcastTotal {
  void open(weir::KeyedSetup<std::string>& setup) {
    held = setup.list_state<Event>("held");
    broadcast = &setup.broadcast_state<std::map<Int, Int>>("values by time");
  }

  void on_left(const Event& event, EventContext& context) const {
    held.add(context, event);
    context.set_timer(context.time());
  }

  void on_right(const Event& event, weir::Context<Event>&) const { (*broadcast)[event.time] += event.value; }

  void on_timer(weir::Timer timer, EventContext& context) const {
    const Int now = millis(timer.time);
    Int total = 0;
    for (const auto& [time, value] : *broadcast) total += time <= now ? value : 0;
    const auto events = held.get(context);
    held.clear(context);
    for (const Event& event : events) {
      if (event.time == now) context.emit({event.key, event.value + total, now});
      else held.add(context, event);
    }
  }

  weir::ListState<Event> held;
  std::map<Int, Int>* broadcast = nullptr;
};

}  // namespace random_job
