#pragma once

#include <doctest/doctest.h>

#include <cstdlib>
#include <thread>
#include <weir/harness.hpp>

#include "testing/src/random.hpp"

using namespace std::chrono_literals;
using Int = std::int64_t;
using Lines = std::vector<std::string>;

struct Event {
  std::string key;
  Int value = 0;
  Int time = 0;
  friend bool operator==(const Event&, const Event&) = default;
};
WEIR_RECORD(Event, key, value, time);

template <>
struct doctest::StringMaker<Lines> {
  static String convert(const Lines& lines) { return weir::to_json(lines).c_str(); }
};

inline weir::Timestamp at(weir::Duration since_1970) { return weir::Timestamp{since_1970}; }
using weir::detail::millis;
using weir::detail::Random;

inline auto keyed(const weir::Stream<Event>& events) { return events.key_by(&Event::key); }

inline Lines sorted(Lines lines) {
  std::sort(lines.begin(), lines.end());
  return lines;
}

inline std::string firing_text(const std::string& key, Int start, Int end, const std::string& value,
                               weir::Firing firing) {
  const auto name = weir::from_json<std::string>(weir::to_json(firing));
  return key + " [" + std::to_string(start) + ',' + std::to_string(end) + ") " + value +
         (firing == weir::Firing::on_time ? "" : ' ' + name);
}

/// Such as "a [0,10) 3 update".
template <class V>
std::string text_of(const weir::WindowResult<std::string, V>& result) {
  return firing_text(result.key, millis(result.window.start), millis(result.window.end), weir::to_json(result.value),
                     result.firing);
}

template <class V>
Lines take_text(const weir::TestOutput<weir::WindowResult<std::string, V>>& output) {
  Lines lines;
  for (const auto& result : output.take()) lines.push_back(text_of(result));
  return lines;
}

/// Runs `test` for `count` seeds from 1 on. WEIR_SEEDS=N changes the count, WEIR_FIRST_SEED=N the start, and
/// WEIR_SEED=N replays one.
inline void for_each_seed(std::uint64_t count, const std::function<void(Random&)>& test) {
  const auto setting = [](const char* name, std::uint64_t otherwise) {
    const char* text = std::getenv(name);
    return text != nullptr ? std::stoull(text) : otherwise;
  };
  const auto first = setting("WEIR_SEED", setting("WEIR_FIRST_SEED", 1));
  const auto last = setting("WEIR_SEED", first + setting("WEIR_SEEDS", count) - 1);
  for (auto seed = first; seed <= last; ++seed) {
    INFO("replay with WEIR_SEED=", seed);
    Random random{seed};
    test(random);
  }
}

inline void for_each_mode(const std::function<void(weir::Harness&)>& test) {
  for (const auto mode : weir::HarnessMode::all()) {
    INFO("restore after each input: ", mode.restore_after_each_input, ", cramped: ", mode.cramped);
    weir::Harness harness{mode};
    test(harness);
  }
}

inline void wait_until(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + 2min;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) FAIL("gave up waiting");
    std::this_thread::sleep_for(1ms);
  }
}

/// Events that mostly rise in time, with stragglers and the odd long silence.
inline std::vector<Event> random_events(Random& random, Int count, Int disorder) {
  std::vector<Event> events;
  const Int keys = random.between(1, 6);
  for (Int now = random.between(-50, 50); std::ssize(events) < count;
       now += random.one_in(20) ? random.between(0, 80) : random.between(0, 3)) {
    events.push_back({"k" + std::to_string(random.between(1, keys)), random.between(-9, 99),
                      now - (random.one_in(3) ? random.between(0, disorder) : 0)});
  }
  return events;
}

#define CHECK_FAILS_WITH(expression, text) CHECK_THROWS_WITH(expression, doctest::Contains(text))
