#include <fmt/format.h>

#include "state_rig.hpp"
#include "temporary_folder.hpp"

namespace store_test {

using namespace state_rig;

constexpr std::size_t mebibyte = 1 << 20;

void write(Store& store, const std::vector<Change>& list) {
  Changes changes;
  for (const Change& change : list) changes.add(change);
  changes.sort();
  store.write(changes);
}

std::vector<std::optional<std::string>> get(Store& store, const std::vector<std::string_view>& keys,
                                            std::size_t enough_bytes = SIZE_MAX) {
  std::vector<std::optional<std::string>> values;
  store.get(keys, enough_bytes, [&](std::optional<std::string_view> value) { values.emplace_back(value); });
  return values;
}

struct Texts : Instance {
  using Instance::Instance;
  Space<Int, std::string>& texts = state.table<Int, std::string>("texts").space();
};

std::string noise(Int seed) {
  std::string text;
  for (Int part = 0; part < 25; ++part) text += to_bytes(mix(seed * 25 + part));
  return text;
}

TEST_CASE("the model store equals RocksDB") {
  const TemporaryFolder folder;
  const auto database = rocksdb_stores(folder.path, mebibyte);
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
      Changes changes;
      for (auto left = random.up_to(8); left > 0; --left) {
        const std::string value(random.up_to(random.one_in(9) ? 200'000 : 3) - 1, static_cast<char>(round));
        changes.add({some_key(), random.one_in(3) ? std::nullopt : std::optional<std::string_view>{value}});
      }
      changes.sort();
      real->write(changes);
      model->write(changes);
      const auto key = some_key();
      const auto other = some_key();
      REQUIRE((get(*real, {key, other}) == get(*model, {key, other})));
      const auto end = random.one_in(3) ? "" : std::max(key, other);
      const auto most = random.up_to(50);
      REQUIRE((scan(*real, key, end, most) == scan(*model, key, end, most)));
    }
  });
}

TEST_CASE("RocksDB keeps long keys apart, and a scan goes on from one") {
  const TemporaryFolder folder;
  const auto stores = rocksdb_stores(folder.path, mebibyte);
  const auto store = stores->make_store();
  const std::string start(512, 'k');
  const Entries entries{{start, "0"}, {start + "a", "1"}, {start + std::string(200'000, 'b'), "2"}, {start + "c", "3"}};
  for (const auto& [key, value] : entries) write(*store, {{key, value}});
  auto found = scan(*store);
  CHECK((scan(*store, found[2].first) == Entries{found[2], found[3]}));
  std::ranges::sort(found);
  CHECK((found == entries));

  write(*store, {{entries[1].first, std::nullopt}});
  CHECK((get(*store, {entries[1].first, entries[2].first}) ==
         std::vector<std::optional<std::string>>{std::nullopt, "2"}));
}

TEST_CASE("a read of many large values stops early") {
  const TemporaryFolder folder;
  const auto stores = rocksdb_stores(folder.path, mebibyte);
  const auto store = stores->make_store();
  const std::string large(mebibyte, 'x');
  write(*store, {{"a", large}, {"b", large}, {"c", large}});
  CHECK(get(*store, {"a", "b", "c"}, mebibyte).size() == 1);
}

TEST_CASE("erased state leaves the disk") {
  const TemporaryFolder folder;
  const auto database = rocksdb_stores(folder.path, mebibyte);
  const auto store = database->make_store();
  for (Int key = 0; key < 15'000; ++key) write(*store, {{std::to_string(key), noise(key)}});
  wait_until([&] { return store->disk_bytes({}, {}) > mebibyte; });

  // Enough erasures to fill the write buffer, and far too few for the number of files at which RocksDB compacts anyway.
  for (Int key = 0; key < 80'000; ++key) write(*store, {{std::to_string(key), std::nullopt}});
  wait_until([&] { return store->disk_bytes({}, {}) < mebibyte; });
}

TEST_CASE("large and small writes to RocksDB take effect in their order, also once its filters no longer fit") {
  const TemporaryFolder folder;
  const auto database = rocksdb_stores(folder.path, 100'000);
  const auto real = database->make_store();
  const auto model = memory_stores()->make_store();
  Int round = 0;
  for (const Int count : {10, 50'000, 10, 40'000, 30'000}) {
    Changes changes;
    ++round;
    for (Int key = 0; key < count; ++key) {
      if (key % 5 == 0) changes.put(1, 0, key, -round);
      if ((key + round) % 3 == 0) changes.erase(1, 0, key);
      else changes.put(1, 0, key, round);
    }
    changes.sort();
    std::vector<std::string_view> keys;
    changes.for_each([&](const Change& change) {
      keys.push_back(change.key);
      if (change.value && from_bytes<Int>(*change.value) != round) FAIL("an earlier change was kept");
    });
    REQUIRE(std::ssize(keys) == count);
    real->write(changes);
    model->write(changes);
    REQUIRE((get(*real, keys) == get(*model, keys)));
    REQUIRE((scan(*real) == scan(*model)));
  }
}

/// Sixteen entries from the key `first` on, which together are large enough to become a file of their own.
Changes file_of_changes(Int first, char filling) {
  Changes changes;
  for (Int key = first; key < first + 16; ++key)
    changes.add({fmt::format("entry{:06}", key), std::string(17 << 10, filling)});
  changes.sort();
  return changes;
}

TEST_CASE("a compaction during a snapshot keeps files that overlap nothing") {
  constexpr Int files = 30;
  const TemporaryFolder folder;
  const auto stores = rocksdb_stores(folder.path, mebibyte);
  const auto store = stores->make_store();
  store->write(file_of_changes(0, 'x'));
  const auto held = store->snapshot();
  for (Int file = 1; file < files; ++file) store->write(file_of_changes(file * 16, 'x'));
  wait_until([&] { return std::ssize(store->snapshot()->files()) < files; });
  CHECK(std::ssize(scan(*store)) == files * 16);
}

TEST_CASE("RocksDB and its snapshots equal the model through files, small writes and compactions") {
  const TemporaryFolder folder;
  const auto stores = rocksdb_stores(folder.path, mebibyte);
  for_each_seed(4, [&](Random& random) {
    const auto real = stores->make_store();
    const auto model = memory_stores()->make_store();
    std::unique_ptr<StoreSnapshot> held;
    Entries when_held;
    // A log begins like this, and so does a restore.
    const auto rounds_of_new_keys = static_cast<Int>(random.up_to(40));
    for (Int round = 0; round < 70; ++round) {
      const auto old_key = static_cast<Int>(random.up_to(round * 16 + 1));
      Changes changes;
      if (round < rounds_of_new_keys || random.one_in(2)) {
        changes = file_of_changes(round * 16, static_cast<char>(round));
      } else if (random.one_in(2)) {
        changes = file_of_changes(old_key, static_cast<char>(round));
      } else {
        changes.add({fmt::format("entry{:06}", old_key), std::nullopt});
        changes.sort();
      }
      real->write(changes);
      model->write(changes);
      if (!random.one_in(15)) continue;
      if (held) REQUIRE((scan(*held) == when_held));
      held = real->snapshot();
      when_held = scan(*model);
    }
    REQUIRE((scan(*real) == scan(*model)));
  });
}

TEST_CASE("checkpoints of spilled state copy only RocksDB's new files, also after a restore") {
  constexpr Int keys = 20'000;
  const TemporaryFolder folder;
  Disk disk{.stores = rocksdb_stores(folder.path, mebibyte)};
  auto instance = std::make_unique<Texts>(disk);
  for (Int key = 0; key < keys; ++key) instance->texts[ref(key)] = noise(key);
  instance->evict();
  const auto full = bytes_of(instance->checkpoint());
  REQUIRE(full > keys * 200);
  REQUIRE(std::ranges::all_of(disk.snapshots.back().instances[0].files, &StateFile::of_store));

  for (Int round = 1; round <= 10; ++round) {
    if (round % 4 == 0) {
      instance = std::make_unique<Texts>(disk);
      instance->restore(0);
    }
    instance->written_bytes = 0;
    for (Int key = round; key < keys; key += 100) instance->texts[ref(key)] = noise(-key);
    instance->checkpoint();
    REQUIRE(instance->written_bytes < full / 40);
  }
  Texts restored{disk};
  restored.restore(0);
  for (const Int key : {0, 1, 110, 111}) CHECK(*restored.texts.find(ref(key)) == noise(key % 100 > 10 ? key : -key));
}

TEST_CASE("two attempts from one checkpoint keep their files apart, though RocksDB names them alike") {
  const TemporaryFolder folder;
  Disk disk{.stores = rocksdb_stores(folder.path, mebibyte)};
  Texts first{disk};
  for (Int key = 0; key < 100; ++key) first.texts[ref(key)] = "first";
  first.evict();
  const OperatorSnapshot start = first.checkpoint();
  std::vector<OperatorSnapshot> attempts;
  for (const auto* text : {"lost", "kept"}) {
    disk.snapshots.push_back(start);
    Texts attempt{disk};
    attempt.restore(0);
    attempt.texts[ref(Int{7})] = text;
    attempts.push_back(attempt.checkpoint());
  }
  const auto& files = attempts[0].instances[0].files;
  REQUIRE(std::ranges::equal(files, attempts[1].instances[0].files, {}, &StateFile::name_in_store,
                             &StateFile::name_in_store));
  for (const auto& [attempt, text] : {std::pair{attempts[0], "lost"}, {attempts[1], "kept"}}) {
    disk.snapshots.push_back(attempt);
    Texts restored{disk};
    restored.restore(0);
    CHECK(*restored.texts.find(ref(Int{7})) == text);
  }
}

TEST_CASE("damage to any of a store's files is named") {
  const TemporaryFolder folder;
  Disk disk{.stores = rocksdb_stores(folder.path, mebibyte)};
  Texts instance{disk};
  for (Int key = 0; key < 100; ++key) instance.texts[ref(key)] = noise(key);
  instance.evict();
  const auto files = instance.checkpoint().instances[0].files;
  REQUIRE(files.size() == 3);
  for (const StateFile& file : files) {
    const std::string path = disk.folder + '/' + file.name;
    const std::string good = read_all(*disk.files.open(path));
    std::string altered = good;
    altered[good.size() / 2] ^= 1;
    for (const auto& [bytes, cause] :
         {std::pair{altered, "altered"}, {good + ' ', "altered"}, {good.substr(1), "truncated"}}) {
      disk.files.remove(path);
      CHECK_FAILS_WITH(Texts{disk}.restore(), (path + ": this checkpoint file is missing").c_str());
      disk.files.publish(path, bytes);
      CHECK_FAILS_WITH(Texts{disk}.restore(), (path + ": this checkpoint file is " + cause).c_str());
    }
    disk.files.remove(path);
    disk.files.publish(path, good);
  }
}

TEST_CASE("a cancelled job does not wait for its files to be copied") {
  Disk disk;
  Texts instance{disk};
  instance.texts[ref(Int{1})] = "text";
  instance.evict();
  const auto written = instance.writer.finish(instance.writer.cut({}), /*cancelled=*/true);
  CHECK(written.error == "the job was cancelled");
  CHECK(written.bytes == 0);
}

TEST_CASE("small writes to one table and whole files of another may take turns through compactions") {
  const TemporaryFolder folder;
  const auto stores = rocksdb_stores(folder.path, mebibyte);
  const auto store = stores->make_store();
  constexpr int rounds = 300;
  for (int round = 1; round <= rounds; ++round) {
    write(*store, {{"small", std::to_string(round)}});
    write(*store, {{"large", std::to_string(round) + std::string(300'000, ' ')}});
    if (round % 40 == 0) store->snapshot();
  }
  const Entries entries = scan(*store);
  REQUIRE(entries.size() == 2);
  for (const auto& [key, value] : entries) CHECK(std::stoi(value) == rounds);
}

}  // namespace store_test
