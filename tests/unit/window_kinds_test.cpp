#include "support.hpp"

namespace {

/// Fires as soon as the values add up to 10, and at the window's end with whatever is left.
struct WhenTen {
  using State = Int;

  static weir::TriggerAction on_record(const Event& event, weir::TriggerContext<Int>& context) {
    context.set_timer(context.window().last());
    context.state() += event.value;
    if (context.state() < 10) return weir::TriggerAction::wait;
    context.state() = 0;
    return weir::TriggerAction::fire_and_purge;
  }
  static weir::TriggerAction on_timer(weir::Timer, weir::TriggerContext<Int>&) { return weir::TriggerAction::fire; }
};

}  // namespace

TEST_CASE("processing-time windows go by the clock, and fire at the end of input") {
  for_each_mode([](weir::Harness& harness) {
    const auto input = harness.input<Event>();
    const auto tumbling =
        harness.output(keyed(input).window(weir::tumbling(10s).in_processing_time()).aggregate(weir::count()));
    const auto sessions =
        harness.output(keyed(input).window(weir::session(3s).in_processing_time()).aggregate(weir::count()));
    input.push({"a"}, 500s);
    harness.set_clock(9999ms);
    input.push({"a"}, 0s);
    CHECK(tumbling.take().empty());
    harness.set_clock(10s);
    CHECK(take_text(tumbling) == Lines{"a [0,10000) 2"});
    input.push({"a"});
    harness.finish();
    CHECK(take_text(tumbling) == Lines{"a [10000,20000) 1"});
    CHECK(take_text(sessions) == Lines{"a [0,3000) 1", "a [9999,13000) 2"});
  });
}

TEST_CASE("early results can come by the clock") {
  for_each_mode([](weir::Harness& harness) {
    const auto input = harness.input<Event>();
    const auto output = harness.output(keyed(input)
                                           .window(weir::tumbling(1h))
                                           .trigger(weir::continuously(1s, weir::TimeDomain::processing))
                                           .aggregate(weir::count()));
    input.push({"a"}, 5s);
    harness.advance_clock(1s);
    input.push({"a"}, 6s);
    input.watermark(1h);
    harness.advance_clock(5s);
    CHECK(take_text(output) == Lines{"a [0,3600000) 1 early", "a [0,3600000) 2"});
  });
}

TEST_CASE("a session ends at its maximum length") {
  for_each_mode([](weir::Harness& harness) {
    const auto input = harness.input<Event>();
    const auto output =
        harness.output(keyed(input).window(weir::session(4ms).max_length(10ms)).aggregate(weir::count()));
    for (const Int time : {0, 3, 6, 9, 10, 12, 8, -2}) input.push({"a"}, weir::Duration{time});
    harness.finish();
    CHECK(take_text(output) == Lines{"a [-2,0) 1", "a [0,10) 5", "a [10,16) 2"});
  });
}

TEST_CASE("a key may be a bool") {
  for_each_mode([](weir::Harness& harness) {
    const auto input = harness.input<Int>();
    const auto by_sign = input.key_by([](Int number) { return number > 0; });
    const auto sessions = harness.output(by_sign.window(weir::session(4ms)).aggregate(weir::count()));
    const auto windows = harness.output(by_sign.window(weir::tumbling(4ms)).aggregate(weir::count()));
    for (const Int number : {1, 2, -3}) input.push(number);
    harness.finish();
    for (const auto& results : {sessions.take(), windows.take()}) {
      REQUIRE(results.size() == 2);
      for (const auto& result : results) CHECK(result.value == (result.key ? 2 : 1));
    }
  });
}

TEST_CASE("pitfall 6: calendar windows follow the zone's days and months") {
  for_each_mode([](weir::Harness& harness) {
    const auto time = [](const std::string& text) { return weir::from_json<weir::Timestamp>('"' + text + '"'); };
    const auto input = harness.input<Event>();
    const auto days =
        harness.output(keyed(input).window(weir::calendar_days(1, "America/New_York")).aggregate(weir::count()));
    const auto quarters =
        harness.output(keyed(input).window(weir::calendar_months(3, "America/New_York")).aggregate(weir::count()));
    const auto two_days =
        harness.output(keyed(input).window(weir::calendar_days(2, "America/New_York", 1)).aggregate(weir::count()));
    input.push({"a"}, time("2013-03-10T00:30:00-05:00"));
    input.push({"a"}, time("2013-03-10T23:30:00-04:00"));
    harness.finish();
    REQUIRE(two_days.observed().size() == 2);
    CHECK(two_days.take()[0].window == weir::Window{time("2013-03-09T05:00Z"), time("2013-03-11T04:00Z")});
    REQUIRE(days.observed().size() == 1);
    const auto day = days.take()[0];
    CHECK(day.value == 2);
    CHECK(day.window.start == time("2013-03-10T05:00Z"));
    CHECK(day.window.end - day.window.start == 23h);
    CHECK(quarters.take().at(0).window == weir::Window{time("2013-01-01T05:00Z"), time("2013-04-01T04:00Z")});
  });
}

TEST_CASE("pitfall 9: a session over a forgotten one is counted, and a changelog retracts merged ones") {
  for_each_mode([](weir::Harness& harness) {
    const auto input = harness.input<Event>();
    const auto sessions = keyed(input).window(weir::session(5s));
    const auto plain = harness.output(sessions.aggregate(weir::count()).name("plain"));
    const auto changes = harness.output(sessions.allow_lateness(1min).changelog().aggregate(weir::count()));
    input.push({"a"}, 0s);
    input.watermark(5999ms);
    input.push({"a"}, 3s);
    input.push({"a"}, 10s);
    input.watermark(20s);
    CHECK(take_text(plain) == Lines{"a [0,5000) 1", "a [3000,8000) 1", "a [10000,15000) 1"});
    CHECK(harness.metrics().at("plain").records().overlapping_sessions == 1);
    CHECK(take_text(changes) == Lines{"a [0,5000) 1", "a [0,5000) 1 retraction", "a [0,8000) 2", "a [10000,15000) 1"});
    input.push({"a"}, 7s);
    CHECK(take_text(changes) ==
          Lines{"a [0,8000) 2 retraction", "a [10000,15000) 1 retraction", "a [0,15000) 4 update"});
  });
}

TEST_CASE("a trigger of the user's own fires and purges") {
  for_each_mode([](weir::Harness& harness) {
    const auto input = harness.input<Event>();
    const auto output =
        harness.output(keyed(input).window(weir::tumbling(1s)).trigger(WhenTen{}).aggregate(weir::count()));
    for (const Int value : {4, 7, 2}) input.push({"a", value});
    harness.finish();
    CHECK(take_text(output) == Lines{"a [0,1000) 2 early", "a [0,1000) 1"});
  });
}

TEST_CASE("the top keys per window are a window over the whole stream of another's results") {
  for_each_mode([](weir::Harness& harness) {
    using Mean = weir::WindowResult<std::string, double>;
    const auto input = harness.input<Event>();
    const auto means = keyed(input).window(weir::tumbling(1s)).aggregate(weir::mean(&Event::value));
    const auto output = harness.output(means.window(weir::tumbling(1s)).aggregate(weir::top(2, &Mean::value)));
    for (const auto& event : std::vector<Event>{{"a", 1}, {"b", 9}, {"c", 4}, {"a", 10}}) input.push(event);
    input.watermark(999ms);
    const auto best = output.take().at(0).value;
    REQUIRE(best.size() == 2);
    CHECK(text_of(best[0]) == "b [0,1000) 9");
    CHECK(text_of(best[1]) == "a [0,1000) 5.5");
  });
}

TEST_CASE("reduce sees a window's records in order of arrival, and sorting puts them in order of time") {
  for_each_mode([](weir::Harness& harness) {
    const auto input = harness.input<Event>();
    const auto digits = [](const Event& a, const Event& b) { return Event{a.key, a.value * 10 + b.value}; };
    const auto reduced = harness.output(keyed(input).window(weir::sliding(4s, 2s)).reduce(digits));
    const auto in_order = input.sort_by_time();
    const auto ordered = harness.output(in_order);
    const auto late = harness.output(in_order.late());
    input.push({"a", 3}, 3s);
    input.push({"a", 1}, 1s);
    input.push({"a", 2}, 2s);
    input.watermark(2s);
    CHECK(ordered.take() == std::vector<Event>{{"a", 1}, {"a", 2}});
    input.push({"a", 4}, 1500ms);
    CHECK(late.take().size() == 1);
    harness.finish();
    CHECK(ordered.take() == std::vector<Event>{{"a", 3}});
    CHECK(reduced.take().at(1).value.value == 3124);
  });
}
