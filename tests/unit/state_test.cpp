#include <set>

#include "core/src/migration.hpp"
#include "state/src/state_writer.hpp"
#include "support.hpp"
#include "temporary_folder.hpp"
#include "testing/src/memory_file_system.hpp"
#include "testing/src/memory_store.hpp"

using namespace weir::detail;

namespace {

using Entries = std::vector<std::pair<std::string, std::string>>;

Entries scan(Store& store, const std::string& from, const std::string& to, std::size_t most) {
  Entries entries;
  store.scan(from, to, [&](std::string_view key, std::string_view value) {
    entries.emplace_back(key, value);
    return entries.size() < most;
  });
  return entries;
}

/// One instance's state with its background half, both on this thread.
struct Instance {
  Instance(FileSystem& files, const OperatorSnapshot* saved, std::uint64_t epoch)
      : state{"op", 0, 1, saved, *store}, writer{*store, files, "/c", epoch, 1} {
    if (saved == nullptr) return;
    writer.restore(state, files, "/c");
    state.adopt_store(epoch % 2 == 0 ? 0 : SIZE_MAX);
  }

  void write_back(bool evict) {
    const auto changes = state.take_changes();
    if (evict) state.evict();
    writer.write(changes, [] {});
  }

  OperatorSnapshot checkpoint() {
    write_back(false);
    InstanceSnapshot snapshot{.files = writer.checkpoint()};
    state.describe(snapshot);
    return {.instances = {snapshot}};
  }

  std::unique_ptr<Store> store = memory_stores()->make_store();
  InstanceState state;
  Table<Int, std::string>& table = state.table<Int, std::string>("table");
  StateWriter writer;
};

KeyRef<Int> ref(const Int& key) { return {key, tag_of(hash_key(key))}; }

std::uint64_t bytes_of(const OperatorSnapshot& snapshot) {
  std::uint64_t bytes = 0;
  for (const auto& file : snapshot.instances[0].files) bytes += file.bytes;
  return bytes;
}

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

}  // namespace

TEST_CASE("the model store equals RocksDB") {
  const TemporaryFolder folder;
  const auto database = rocksdb_stores(folder.path, 1 << 20);
  for_each_seed(20, [&](Random& random) {
    const auto real = database->make_store();
    const auto model = memory_stores()->make_store();
    const auto some_key = [&] {
      std::string key;
      for (auto left = random.up_to(3); left > 0; --left)
        key += std::array{'\0', 'a', '\x7f', '\x80', '\xff'}[random.up_to(5) - 1];
      return key;
    };
    for (int round = 0; round < 60; ++round) {
      Entries written;
      for (auto left = random.up_to(8); left > 0; --left)
        written.emplace_back(some_key(),
                             std::string(random.up_to(random.one_in(9) ? 40'000 : 3) - 1, static_cast<char>(round)));
      const std::map<std::string, std::string> by_key{written.begin(), written.end()};
      std::vector<Change> changes;
      changes.reserve(by_key.size());
      for (const auto& [key, value] : by_key)
        changes.push_back({key, random.one_in(3) ? std::nullopt : std::optional<std::string_view>{value}});
      real->write(changes);
      model->write(changes);
      const auto key = some_key();
      std::string got;
      std::string wanted;
      REQUIRE(real->get(key, got) == model->get(key, wanted));
      REQUIRE((got == wanted));
      const auto end = random.one_in(3) ? "" : std::max(key, some_key());
      const auto most = random.up_to(50);
      REQUIRE((scan(*real, key, end, most) == scan(*model, key, end, most)));
    }
  });
}

TEST_CASE("RocksDB keeps long keys apart, and a scan goes on from one") {
  const TemporaryFolder folder;
  const auto stores = rocksdb_stores(folder.path, 1 << 20);
  const auto store = stores->make_store();
  const std::string start(512, 'k');
  const Entries entries{{start, "0"}, {start + "a", "1"}, {start + std::string(100'000, 'b'), "2"}, {start + "c", "3"}};
  for (const auto& [key, value] : entries) store->write(std::array{Change{key, value}});
  auto found = scan(*store, "", "", 10);
  CHECK((scan(*store, found[2].first, "", 10) == Entries{found[2], found[3]}));
  std::ranges::sort(found);
  CHECK((found == entries));

  store->write(std::array{Change{entries[1].first, std::nullopt}});
  std::string value;
  CHECK_FALSE(store->get(entries[1].first, value));
  CHECK(store->get(entries[2].first, value));
  CHECK(value == "2");
}

TEST_CASE("erased state leaves the disk") {
  constexpr std::size_t mebibyte = 1 << 20;
  const TemporaryFolder folder;
  const auto database = rocksdb_stores(folder.path, mebibyte);
  const auto store = database->make_store();
  const auto write = [&](int key, std::optional<std::string_view> value) {
    store->write(std::array{Change{std::to_string(key), value}});
  };
  std::mt19937 bits;
  std::string noise(64, '\0');
  for (int key = 0; key < 25'000; ++key) {
    std::ranges::generate(noise, [&] { return static_cast<char>(bits()); });
    write(key, noise);
  }
  wait_until([&] { return store->disk_bytes() > mebibyte; });

  // Enough erasures to fill the write buffer, and too few for the four files at which RocksDB compacts anyway.
  for (int key = 0; key < 80'000; ++key) write(key, std::nullopt);
  wait_until([&] { return store->disk_bytes() < mebibyte; });
}

TEST_CASE("a table equals a map through evictions, checkpoints, restores and interrupted scans") {
  for_each_seed(12, [](Random& random) {
    MemoryFileSystem files;
    std::deque<OperatorSnapshot> snapshots;
    auto instance = std::make_unique<Instance>(files, nullptr, 1);
    std::map<Int, std::map<Int, std::string>> model;
    const Int keys = random.one_in(3) ? 30'000 : 60;
    const auto disturb = [&] {
      if (!random.one_in(4)) return instance->write_back(random.one_in(2));
      snapshots.push_back(instance->checkpoint());
      instance = std::make_unique<Instance>(files, &snapshots.back(), snapshots.size() + 1);
    };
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
      if (random.one_in(keys / 3)) disturb();
    }
    std::map<Int, std::string> scanned;
    for (ScanCursor cursor; !cursor.done(); random.one_in(5) ? disturb() : void()) {
      instance->table.space(0).scan(cursor, random.up_to(keys / 8), [&](KeyRef<Int> key, const std::string& value) {
        if (!scanned.emplace(key.key, value).second) FAIL("scanned twice: ", key.key);
      });
    }
    REQUIRE((scanned == model[0]));
  });
}

TEST_CASE("changing 1% of the keys writes under 5% of the state, and erased entries leave in time") {
  MemoryFileSystem files;
  Instance instance{files, nullptr, 1};
  for (Int key = 0; key < 20'000; ++key) instance.table.space()[ref(key)] = std::to_string(mix(key));
  const auto full = bytes_of(instance.checkpoint());
  REQUIRE(instance.writer.take_written_bytes() == full);

  for (Int key = 0; key < 20'000; key += 100) instance.table.space()[ref(key)] += "changed";
  instance.checkpoint();
  const auto written = instance.writer.take_written_bytes();
  CHECK(written > 0);
  CHECK(written < full / 20);

  for (Int key = 0; key < 10'000; ++key) instance.table.space().erase(ref(key));
  for (int i = 0; i < 64; ++i) instance.checkpoint();
  CHECK(bytes_of(instance.checkpoint()) < full * 6 / 10);
}

TEST_CASE("many checkpoints of a large state write little more than what changed, into few files") {
  constexpr Int keys = 50'000;
  MemoryFileSystem files;
  Instance instance{files, nullptr, 1};
  const auto value = [](Int seed) {
    std::string text;
    for (Int part = 0; part < 10; ++part) text += to_bytes(mix(seed * 10 + part));
    return text;
  };
  for (Int key = 0; key < keys; ++key) instance.table.space()[ref(key)] = value(key);
  const auto full = bytes_of(instance.checkpoint());
  instance.writer.take_written_bytes();
  OperatorSnapshot last;
  for (Int round = 1; round <= 200; ++round) {
    for (Int key = round % 100; key < keys; key += 1000) instance.table.space()[ref(key)] = value(key + round);
    last = instance.checkpoint();
    REQUIRE(last.instances[0].files.size() <= 32);
  }
  CHECK(instance.writer.take_written_bytes() < 3 * (200 * full / 1000));
  Instance restored{files, &last, 3};
  CHECK(*restored.table.space().find(ref(1007)) == value(1007 + 107));
  CHECK((scan(*restored.store, "", "", SIZE_MAX) == scan(*instance.store, "", "", SIZE_MAX)));
}

TEST_CASE("a few changes to a large table or timer queue are handed over exactly") {
  for_each_seed(5, [](Random& random) {
    MemoryFileSystem files;
    Instance instance{files, nullptr, 1};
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
      instance.write_back(/*evict=*/false);
      REQUIRE(std::ssize(scan(*instance.store, "", "", SIZE_MAX)) == std::ssize(keys) + pending);
      REQUIRE(instance.table.resident() == keys.size());
    }
  });
}

TEST_CASE("many small spaces that have spilled are read together, and leave the store when they are dropped") {
  MemoryFileSystem files;
  Instance instance{files, nullptr, 1};
  for (Int name = 0; name < 1000; ++name) instance.table.space(name)[ref(name)] = "value";
  instance.write_back(/*evict=*/true);
  Int reads = 0;
  for (Int name = 0; name < 1000; ++name) {
    auto& space = instance.table.space(name);
    if (space.resident() == 0) ++reads;
    ScanCursor cursor;
    REQUIRE(space.scan(cursor, 100, [&](KeyRef<Int> key, const std::string&) { REQUIRE(key.key == name); }) == 1);
    instance.table.drop(name);
  }
  CHECK(reads == 4);
  instance.write_back(/*evict=*/false);
  CHECK(scan(*instance.store, "", "", SIZE_MAX).empty());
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

TEST_CASE("large and small writes to RocksDB take effect in their order") {
  const TemporaryFolder folder;
  const auto database = rocksdb_stores(folder.path, 1 << 20);
  const auto real = database->make_store();
  const auto model = memory_stores()->make_store();
  Int round = 0;
  for (const Int count : {10, 80'000, 10, 70'000}) {
    Changes changes;
    ++round;
    for (Int key = 0; key < count; ++key) {
      if (key % 5 == 0) changes.put(1, 0, key, -round);
      if ((key + round) % 3 == 0) changes.erase(1, 0, key);
      else changes.put(1, 0, key, round);
    }
    const auto sorted = changes.sorted();
    REQUIRE(std::ssize(sorted) == count);
    REQUIRE(std::ranges::none_of(
        sorted, [&](const Change& change) { return change.value && from_bytes<Int>(*change.value) != round; }));
    real->write(sorted);
    model->write(sorted);
    REQUIRE((scan(*real, "", "", SIZE_MAX) == scan(*model, "", "", SIZE_MAX)));
  }
}
