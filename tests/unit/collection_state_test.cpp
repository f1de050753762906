// List and map state with many items for one key, as a process function sees them.
#include "state_rig.hpp"

namespace collection_state_test {

using Context = weir::KeyedContext<std::string, std::string>;

/// Runs whatever step the test has set, for each record.
struct Scripted {
  using Step = std::function<void(Scripted&, Context&)>;
  std::shared_ptr<Step> step = std::make_shared<Step>();
  std::optional<weir::Ttl> ttl{};
  weir::MapState<Int, Int> map{};
  weir::ListState<Int> list{};

  void open(weir::KeyedSetup<std::string>& setup) {
    map = setup.map_state<Int, Int>("map", ttl);
    list = setup.list_state<Int>("list", ttl);
  }
  void on_record(const Event& /*event*/, Context& context) { (*step)(*this, context); }
  static void on_timer(weir::Timer timer, Context& context) { context.emit(std::to_string(millis(timer.time))); }
};

struct Script {
  Script(weir::Harness& harness, std::optional<weir::Ttl> ttl = {})
      : function{.ttl = ttl},
        events{harness.input<Event>()},
        output{harness.output(keyed(events).process<std::string>(function))} {}

  void at(Int time, Scripted::Step step) const {
    *function.step = std::move(step);
    events.push({"key"}, weir::Duration{time});
  }

  Scripted function;
  weir::TestInput<Event> events;
  weir::TestOutput<std::string> output;
};

TEST_CASE("a large map state equals a map, in ranges too") {
  for_each_mode([](weir::Harness& harness) {
    const Script script{harness};
    Random random{1};
    std::map<Int, Int> model;
    for (Int round = 0; round < 20; ++round) {
      script.at(round, [&](Scripted& state, Context& context) {
        for (int left = 300; left > 0; --left) {
          const Int name = random.between(0, 5000);
          const Int* found = state.map.get(context, name);
          if (found != nullptr ? *found != model.at(name) : model.contains(name)) FAIL("wrong entry ", name);
          if (random.one_in(5)) {
            state.map.erase(context, name);
            model.erase(name);
          } else {
            state.map.set(context, name, model[name] = round);
          }
        }
        const Int from = random.between(0, 5000);
        const Int to = from + random.between(0, 500);
        std::map<Int, Int> seen;
        state.map.for_each_in_range(context, from, to, [&](Int name, Int value) { seen[name] = value; });
        REQUIRE((seen == std::map<Int, Int>{model.lower_bound(from), model.lower_bound(to)}));
        state.map.erase_range(context, from, to);
        model.erase(model.lower_bound(from), model.lower_bound(to));
        REQUIRE(state.map.first(context) == model.begin()->first);
      });
    }
    script.at(20, [&](Scripted& state, Context& context) {
      std::vector<std::pair<const Int, Int>> all;
      state.map.for_each(context, [&](Int name, Int value) { all.emplace_back(name, value); });
      CHECK(std::ranges::equal(all, model));
      state.map.clear(context);
      CHECK_FALSE(state.map.first(context));
      context.emit("done");
    });
    CHECK(script.output.take() == Lines{"done"});
  });
}

TEST_CASE("the items of a large list and map expire one by one") {
  for_each_mode([](weir::Harness& harness) {
    const Script script{harness, weir::Ttl{10ms, weir::TimeDomain::event}};
    for (Int time = 0; time < 8; ++time) {
      script.at(time, [=](Scripted& state, Context& context) {
        for (Int item = 0; item < 400; ++item) {
          state.list.add(context, time);
          state.map.set(context, item * 8 + time, time);
        }
      });
    }
    for (const Int watermark : {12, 16, 17}) {
      script.events.watermark(weir::Duration{watermark});
      script.at(watermark, [](Scripted& state, Context& context) {
        Int sum = 0;
        state.list.for_each(context, [&](Int item) { sum += item; });
        state.map.for_each(context, [&](Int, Int value) { sum += value; });
        context.emit(std::to_string(sum / 800));
      });
    }
    CHECK(script.output.take() == Lines{"25", "7", "0"});
  });
}

TEST_CASE("a key's many timers fire once each, in order, unless cancelled") {
  for_each_mode([](weir::Harness& harness) {
    const Script script{harness};
    script.at(0, [](Scripted&, Context& context) {
      for (Int i = 0; i < 1000; ++i) context.set_timer(at(weir::Duration{i * 7 % 500}));
    });
    script.at(0, [](Scripted&, Context& context) {
      for (Int time = 0; time < 500; time += 2) context.cancel_timer(at(weir::Duration{time}));
    });
    script.events.watermark(250ms);
    harness.finish();
    Lines odd;
    for (Int time = 1; time < 500; time += 2) odd.push_back(std::to_string(time));
    CHECK(script.output.take() == odd);
  });
}

struct ByFirst {
  Int first = 0;
  Int second = 0;
  friend auto operator<=>(const ByFirst&, const ByFirst&) = default;
};
WEIR_RECORD(ByFirst, first, second);

struct BySecond {
  Int second = 0;
  Int first = 0;
  friend auto operator<=>(const BySecond&, const BySecond&) = default;
};
WEIR_RECORD(BySecond, second, first);

template <class Name>
struct Named : state_rig::Instance {
  using Traits = state_rig::MapEntries<Name, Int>;
  using Instance::Instance;
  state_rig::KeyedLists<Int, Traits> maps{state.table<Int, state_rig::KeyedItems<Traits>>("map").space(),
                                          state.pages<Int, Traits>("map")};
};

TEST_CASE("a map whose names sort in another way after an upgrade is put in that order") {
  for (const Int entries : {5, 500}) {
    state_rig::Disk disk;
    Named<ByFirst> before{disk};
    for (Int i = 0; i < entries; ++i) before.maps.edit(state_rig::ref(entries)).push_back({{i, -i}, {i, 0}});
    before.checkpoint();
    Named<BySecond> after{disk};
    after.restore();
    const auto list = after.maps.find(state_rig::ref(entries));
    REQUIRE(list->size() == entries);
    for (Int i = 0; i < entries; ++i) REQUIRE((*list)[i].first.first == entries - 1 - i);
  }
}

}  // namespace collection_state_test
