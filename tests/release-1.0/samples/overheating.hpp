#pragma once

#include <weir/weir.hpp>

struct Reading {
  std::string sensor;
  double celsius = 0;
};
WEIR_RECORD(Reading, sensor, celsius);

/// An operator of one's own: names a sensor that has stayed above `limit` for `patience`.
struct Overheating {
  using Context = weir::KeyedContext<std::string, std::string>;

  double limit;
  weir::Duration patience;
  weir::ValueState<weir::Timestamp> deadline{};

  void open(weir::KeyedSetup<std::string>& setup) { deadline = setup.value_state<weir::Timestamp>("deadline"); }

  void on_record(const Reading& reading, Context& context) const {
    const weir::Timestamp* pending = deadline.get(context);
    if (reading.celsius > limit && pending == nullptr) {
      deadline.set(context, context.time() + patience);
      context.set_timer(context.time() + patience);
    } else if (reading.celsius <= limit && pending != nullptr) {
      context.cancel_timer(*pending);
      deadline.clear(context);
    }
  }

  static void on_timer(weir::Timer, Context& context) { context.emit(context.key()); }
};
