#include <set>

#include "core/src/migration.hpp"
#include "state_rig.hpp"

using namespace weir::detail;

namespace state_test {

using namespace state_rig;

struct Texts : Instance {
  using Instance::Instance;
  Table<Int, std::string>& table = state.table<Int, std::string>("table");
};

struct Old {
  std::string name;
  std::vector<Event> events;
};
WEIR_RECORD(Old, name, events);

struct Wider {
  Int time = 0;
  std::optional<double> note = 1.5;
  std::string key;
  Int value = 0;
};
WEIR_RECORD(Wider, time, note, key, value);

struct New {
  std::vector<Wider> events;
  std::string name;
  std::string colour = "red";
};
WEIR_RECORD(New, events, name, colour);

TEST_CASE("a table equals a map through evictions, checkpoints, restores and interrupted scans") {
  for_each_seed(12, [](Random& random) {
    Disk disk;
    auto instance = std::make_unique<Texts>(disk);
    std::map<Int, std::map<Int, std::string>> model;
    const Int keys = random.one_in(3) ? 30'000 : 60;
    for (Int step = 0; step < std::max<Int>(keys, 2000); ++step) {
      const Int name = random.one_in(8) ? random.between(-1, 1) : 0;
      const Int key = random.between(0, keys);
      auto& space = instance->table.space(name);
      const auto* found = space.find(ref(key));
      if ((found != nullptr ? *found : "") != (model[name].contains(key) ? model[name][key] : ""))
        FAIL("wrong value for key ", key);
      if (random.one_in(4)) {
        space.erase(ref(key));
        model[name].erase(key);
      } else {
        model[name][key] = space[ref(key)] += "0123456789";
      }
      if (name != 0 && random.one_in(30)) {
        instance->table.drop(name);
        model.erase(name);
      }
      if (random.one_in(keys / 3)) disturb(random, instance);
    }
    std::map<Int, std::string> scanned;
    for (ScanCursor cursor; !cursor.done(); random.one_in(5) ? disturb(random, instance) : void()) {
      instance->table.space(0).scan(cursor, random.up_to(keys / 8), [&](KeyRef<Int> key, const std::string& value) {
        if (!scanned.emplace(key.key, value).second) FAIL("scanned twice: ", key.key);
      });
    }
    REQUIRE((scanned == model[0]));
  });
}

TEST_CASE("changing 1% of the keys writes under 5% of the state, and erased entries leave in time") {
  Disk disk;
  Texts instance{disk};
  for (Int key = 0; key < 20'000; ++key) instance.table.space()[ref(key)] = std::to_string(mix(key));
  const auto full = bytes_of(instance.checkpoint());
  REQUIRE(std::exchange(instance.written_bytes, 0) == full);

  for (Int key = 0; key < 20'000; key += 100) instance.table.space()[ref(key)] += "changed";
  instance.checkpoint();
  const auto written = std::exchange(instance.written_bytes, 0);
  CHECK(written > 0);
  CHECK(written < full / 20);

  for (Int key = 0; key < 10'000; ++key) instance.table.space().erase(ref(key));
  for (int i = 0; i < 64; ++i) instance.checkpoint();
  CHECK(bytes_of(instance.checkpoint()) < full * 6 / 10);
}

TEST_CASE("many checkpoints of a large state write little more than what changed, into few files") {
  constexpr Int keys = 50'000;
  Disk disk;
  Texts instance{disk};
  const auto value = [](Int seed) {
    std::string text;
    for (Int part = 0; part < 10; ++part) text += to_bytes(mix(seed * 10 + part));
    return text;
  };
  for (Int key = 0; key < keys; ++key) instance.table.space()[ref(key)] = value(key);
  const auto full = bytes_of(instance.checkpoint());
  instance.written_bytes = 0;
  for (Int round = 1; round <= 200; ++round) {
    for (Int key = round % 100; key < keys; key += 1000) instance.table.space()[ref(key)] = value(key + round);
    REQUIRE(instance.checkpoint().instances[0].files.size() <= 32);
  }
  CHECK(std::exchange(instance.written_bytes, 0) < 3 * (200 * full / 1000));
  Texts restored{disk};
  restored.restore();
  CHECK(*restored.table.space().find(ref(Int{1007})) == value(1007 + 107));
  CHECK((scan(restored.store) == scan(instance.store)));
}

TEST_CASE("a few changes to a large table or timer queue are handed over exactly") {
  for_each_seed(5, [](Random& random) {
    Disk disk;
    Texts instance{disk};
    auto& timers = instance.state.timers<Int>("timers");
    std::set<Int> keys;
    Int pending = 0;
    for (int round = 0; round < 30; ++round) {
      for (Int left = round == 0 ? 3000 : random.up_to(random.one_in(5) ? 1000 : 30); left > 0; --left) {
        const Int key = random.between(0, 3000);
        if (random.one_in(3)) {
          instance.table.space().erase(ref(key));
          keys.erase(key);
        } else {
          instance.table.space()[ref(key)] = "set";
          keys.insert(key);
        }
        timers.push(Int{round} * 10'000 + left, ref(key));
        ++pending;
      }
      timers.drain(
          max_time, random.up_to(20), [](Tag) {}, [] { return true; }, [&](Millis, KeyRef<Int>) { --pending; });
      instance.write_back();
      REQUIRE(std::ssize(scan(instance.store)) == std::ssize(keys) + pending);
      REQUIRE(instance.table.resident() == keys.size());
    }
  });
}

TEST_CASE("many small spaces that have spilled are read together, and leave the store when they are dropped") {
  Disk disk;
  Texts instance{disk};
  for (Int name = 0; name < 1000; ++name) instance.table.space(name)[ref(name)] = "value";
  instance.evict();
  Int reads = 0;
  for (Int name = 0; name < 1000; ++name) {
    auto& space = instance.table.space(name);
    if (space.resident() == 0) ++reads;
    ScanCursor cursor;
    REQUIRE(space.scan(cursor, 100, [&](KeyRef<Int> key, const std::string&) { REQUIRE(key.key == name); }) == 1);
    instance.table.drop(name);
  }
  CHECK(reads == 4);
  instance.write_back();
  CHECK(scan(instance.store).empty());
}

TEST_CASE("records may gain and reorder fields, but not lose or retype them") {
  const auto saved = to_bytes(Old{"n", {{"a", 1, 2}}});
  std::string_view in = saved;
  std::string migrated;
  Migration{saved_shape_of(type_info<Old>()), type_info<New>(), "it"}.apply(in, migrated);
  CHECK(weir::to_json(from_bytes<New>(migrated)) ==
        R"({"events":[{"time":2,"note":1.5,"key":"a","value":1}],"name":"n","colour":"red"})");
  CHECK_FAILS_WITH(Migration(saved_shape_of(type_info<New>()), type_info<Old>(), "it"), "\"colour\"");
  CHECK_FAILS_WITH(Migration(saved_shape_of(type_info<Int>()), type_info<double>(), "it"),
                   "saved as int64 and is now double");
}

TEST_CASE("damaged bytes give an error or a value, never a crash") {
  BatchOf<Old> batch;
  batch.push(Old{"n", {{"a", 1, 2}, {"b", 3, 4}}}, 5);
  batch.mark(1, 9);
  std::string whole;
  batch.encode(whole, Tags::omit);
  for (std::size_t length = 0; length < whole.size(); ++length)
    CHECK_THROWS_AS(BatchOf<Old>{}.decode(whole.substr(0, length)), weir::Error);
  for_each_seed(300, [&](Random& random) {
    auto damaged = whole;
    damaged[random.up_to(std::ssize(whole)) - 1] = static_cast<char>(random.between(0, 255));
    BatchOf<Old> decoded;
    try {
      decoded.decode(damaged);
      CHECK(decoded.size() <= damaged.size());
    } catch (const weir::Error& error) {
      CHECK(error.what() == doctest::Contains("damaged"));
    }
  });
}

TEST_CASE("key groups are part of the checkpoint format, and every one has its instance") {
  CHECK(key_group_of(hash_key(std::string{"alice"})) == 310);
  CHECK(key_group_of(hash_key(42)) == 885);
  CHECK(key_group_of(hash_key(std::pair{Int{-7}, std::string{"x"}})) == 178);
  for (const std::uint32_t parallelism : {1, 3, 200, 1024}) {
    for (std::uint32_t group = 0; group < key_groups; ++group)
      REQUIRE(KeyRange::of(instance_of(group, parallelism), parallelism).contains(group));
  }
}

TEST_CASE("a timer wheel gives its entries in order, wherever they are added") {
  struct Entry {
    Millis time = 0;
  };
  for_each_seed(100, [](Random& random) {
    TimerWheel<Entry> wheel;
    std::multiset<Millis> model;
    const Int spread = Int{1} << random.between(0, 16);
    for (Int now = -300; now < 300; ++now) {
      for (auto left = random.between(0, 4); left > 0; --left) {
        const Millis edge = random.one_in(2) ? min_time : max_time;
        wheel.add({*model.insert(random.one_in(500) ? edge : now + random.between(-spread / 8, spread))});
      }
      for (auto left = random.between(0, 3); left > 0 && !model.empty(); --left) {
        REQUIRE(wheel.earliest() == *model.begin());
        REQUIRE(wheel.pop().time == model.extract(model.begin()).value());
      }
    }
    std::multiset<Millis> rest;
    wheel.for_each([&](const Entry& entry) { rest.insert(entry.time); });
    REQUIRE((rest == model));
    REQUIRE(wheel.size() == model.size());
  });
}

TEST_CASE("timers come out in order through evictions and restores, and none is lost") {
  struct Timers : Instance {
    using Instance::Instance;
    TimerQueue<Int>& queue = state.timers<Int>("timers");
  };
  for_each_seed(30, [](Random& random) {
    Disk disk;
    auto instance = std::make_unique<Timers>(disk);
    std::set<std::pair<Millis, Int>> pending;
    const Int spread = Int{1} << random.between(0, 12);
    const auto drain = [&](Millis until) {
      // A reminder may come twice, so only the first time counts.
      instance->queue.drain(
          until, SIZE_MAX, [](Tag) {}, [] { return true; },
          [&](Millis time, KeyRef<Int> key) {
            if (!pending.empty() && time > pending.begin()->first) FAIL("out of order: ", time);
            pending.erase({time, key.key});
          });
      REQUIRE((pending.empty() || pending.begin()->first > until));
    };
    for (Millis now = 0; now < 600; now += random.up_to(20)) {
      for (Int left = random.up_to(200); left > 0; --left) {
        const auto [time, key] = *pending.emplace(now + random.up_to(spread), random.between(0, 1000)).first;
        instance->queue.push(time, ref(key));
      }
      if (random.one_in(2)) disturb(random, instance);
      drain(now);
    }
    drain(max_time);
  });
}

TEST_CASE("eviction takes what is cold, and frees its memory") {
  constexpr Int hot = 2000;
  constexpr std::size_t budget = 2 << 20;
  Disk disk;
  Texts instance{disk};
  auto& space = instance.table.space();
  Int hot_reads = 0;
  for (Int cold = hot; cold < 100'000;) {
    const Int reads_before = instance.store.keys_read;
    for (Int key = 0; key < hot; ++key) space[ref(key)] = "hot";
    hot_reads += instance.store.keys_read - reads_before;
    for (const Int end = cold + hot; cold < end; ++cold) space[ref(cold)] = "cold";
    while (instance.state.memory_bytes(Estimate::close) > budget) instance.evict(budget / 8);
    REQUIRE((!instance.state.spilled() || instance.state.memory_bytes(Estimate::close) > budget / 2));
  }
  CHECK(instance.state.spilled());
  CHECK(hot_reads < 100'000 / 20);
  instance.evict();
  CHECK(instance.state.memory_bytes(Estimate::exact) == 0);
}

TEST_CASE("an eviction of large entries takes little more than it was asked for, and goes on where it stopped") {
  constexpr std::size_t entry_bytes = 256 << 10;
  constexpr Int entries = 128;
  Disk disk;
  Texts instance{disk};
  auto& space = instance.table.space();
  for (Int key = 0; key < entries; ++key) space[ref(key)] = std::string(entry_bytes, 'v');
  for (std::size_t held = instance.state.memory_bytes(Estimate::exact); held > 0;) {
    instance.evict(2 * entry_bytes);
    const std::size_t before = std::exchange(held, instance.state.memory_bytes(Estimate::exact));
    REQUIRE(held < before);
    REQUIRE(before - held < 12 * entry_bytes);
  }
  for (Int key = 0; key < entries; ++key) REQUIRE(space[ref(key)].size() == entry_bytes);
}

TEST_CASE("the misses among upcoming keys are read in one go, whether the store has them or not") {
  Disk disk;
  Texts instance{disk};
  auto& space = instance.table.space();
  for (Int key = 0; key < 1000; key += 2) space[ref(key)] = std::to_string(key);
  instance.evict();
  const auto list = [](SpaceBase&, Tag, UpcomingKeys::Visit visit) {
    for (Int key = 0; key < 500 && visit(&key, ref(key).tag);) ++key;
  };
  const UpcomingKeys upcoming{instance.state.backing(), key_type_of<Int>, list};
  for (Int key = 0; key < 500; ++key) REQUIRE(space[ref(key)] == (key % 2 == 0 ? std::to_string(key) : ""));
  CHECK(instance.store.reads == 1);
  CHECK(instance.store.keys_read == 500);
}

TEST_CASE("reading ahead does not read the same large values again and again") {
  Disk disk;
  Texts instance{disk};
  auto& space = instance.table.space();
  constexpr Int keys = 20'000;
  for (Int key = 0; key < keys; ++key) space[ref(key)].assign(1000, 'x');
  instance.evict();
  Int next = 0;
  const auto list = [&](SpaceBase&, Tag, UpcomingKeys::Visit visit) {
    for (Int key = next; key < keys && visit(&key, ref(key).tag);) ++key;
  };
  const UpcomingKeys upcoming{instance.state.backing(), key_type_of<Int>, list};
  for (; next < keys; ++next) REQUIRE(space.find(ref(next)) != nullptr);
  CHECK(instance.store.keys_read < keys + keys / 4);
}

TEST_CASE("large values of new keys are counted as they come") {
  Disk disk;
  Texts instance{disk};
  for (Int key = 0; key < 50; ++key) {
    instance.table.space()[ref(key)].assign(100'000, 'x');
    REQUIRE(instance.state.memory_bytes(Estimate::rough) > key * 100'000);
  }
}

}  // namespace state_test
