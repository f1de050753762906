#pragma once

#include <map>
#include <set>

#include "support.hpp"

/// Count and sum in windows, by the rules of tests/conformance/README.md and as plainly as possible.
struct WindowModel {
  enum class Kind : std::uint8_t { tumbling, sliding, session };

  Kind kind;
  Int size, slide, offset, disorder, lateness;

  static WindowModel draw(Random& random, Kind kind) {
    const Int size = random.between(1, kind == Kind::session ? 12 : 40);
    const Int slide = kind == Kind::sliding ? random.between(1, random.one_in(5) ? 50 : 9) : size;
    return {kind,
            size,
            slide,
            kind == Kind::session ? 0 : random.between(-20, 20),
            random.between(0, 10),
            random.one_in(2) ? 0 : random.between(1, 25)};
  }

  struct Answer {
    Lines results, late;
  };

  Answer run(const std::vector<Event>& events) const {
    Answer answer;
    const auto trace = follow(events);
    for (const auto& [key, start, end, count, sum, firing] : trace.fired)
      answer.results.push_back(
          weir::to_json(firing_text(key, start, end, weir::to_json(std::pair{count, sum}), firing)));
    for (const auto& event : trace.late) answer.late.push_back(weir::to_json(event));
    return {sorted(answer.results), sorted(answer.late)};
  }

  struct Fired {
    std::string key;
    Int start, end, count, sum;
    weir::Firing firing;
  };
  struct Trace {
    std::vector<Fired> fired;
    std::vector<Event> late;
  };

  Trace follow(const std::vector<Event>& events) const {
    struct Open {
      std::string key;
      Int start, end, count = 0, sum = 0;
      bool fired = false;
    };
    Trace trace;
    std::vector<Open> open;
    Int watermark = INT64_MIN;
    const auto fire = [&](Open& window, weir::Firing firing) {
      trace.fired.push_back({window.key, window.start, window.end, window.count, window.sum, firing});
      window.fired = true;
    };
    const auto advance = [&](Int to) {
      watermark = std::max(watermark, to);
      for (auto& window : open) {
        if (!window.fired && window.end - 1 <= watermark) fire(window, weir::Firing::on_time);
      }
      std::erase_if(open, [&](const Open& window) { return window.end - 1 + lateness <= watermark; });
    };
    for (const auto& event : events) {
      bool taken = false;
      for (Int start = event.time; start > event.time - size; --start) {
        if (kind == Kind::session ? start != event.time : (start - offset) % slide != 0) continue;
        Open merged{event.key, start, start + size, 1, event.value};
        const auto joins = [&](const Open& other) {
          return other.key == event.key &&
                 (kind == Kind::session ? other.start <= start + size && start <= other.end : other.start == start);
        };
        for (const auto& other : open) {
          if (joins(other))
            merged = {event.key, std::min(merged.start, other.start), std::max(merged.end, other.end),
                      merged.count + other.count, merged.sum + other.sum};
        }
        if (merged.end - 1 + lateness <= watermark) continue;
        taken = true;
        std::erase_if(open, joins);
        if (open.emplace_back(merged).end - 1 <= watermark) fire(open.back(), weir::Firing::update);
      }
      if (!taken && event.time + lateness <= watermark) trace.late.push_back(event);
      advance(event.time - disorder - 1);
    }
    advance(INT64_MAX);
    return trace;
  }
};

enum class Path : std::uint8_t { fast, general, two_stages };

/// The job that should give the model's answer, in `folder`/results and `folder`/late.
weir::Job window_job(const WindowModel& model, const std::vector<Event>& events, Path path,
                     const std::string& folder = "");
