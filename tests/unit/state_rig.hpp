// One instance's state with its background half, both on this thread.
#pragma once

#include "state/src/state_writer.hpp"
#include "support.hpp"
#include "testing/src/memory_file_system.hpp"
#include "testing/src/memory_store.hpp"

namespace state_rig {

using namespace weir::detail;
using Entries = std::vector<std::pair<std::string, std::string>>;

/// What `walk(visit)` passes to `visit`.
Entries entries_of(const auto& walk, std::size_t most = SIZE_MAX) {
  Entries entries;
  walk([&](std::string_view key, std::string_view value) {
    entries.emplace_back(key, value);
    return entries.size() < most;
  });
  return entries;
}

inline Entries scan(Store& store, const std::string& from = "", const std::string& to = "",
                    std::size_t most = SIZE_MAX) {
  return entries_of([&](VisitEntry visit) { store.scan(from, to, visit); }, most);
}

inline Entries scan(StoreSnapshot& snapshot) {
  return entries_of([&](VisitEntry visit) { snapshot.scan(visit); });
}

template <class K>
KeyRef<K> ref(const K& key) {
  return {key, tag_of(hash_key(key))};
}

inline std::uint64_t bytes_of(const OperatorSnapshot& snapshot) {
  std::uint64_t bytes = 0;
  for (const auto& file : snapshot.instances[0].files) bytes += file.bytes;
  return bytes;
}

/// Counts the reads that reach another store.
class CountingStore final : public Store {
public:
  explicit CountingStore(std::unique_ptr<Store> store) : store_{std::move(store)} {}

  void write(const Changes& changes) override { store_->write(changes); }
  void get(std::span<const std::string_view> keys, std::size_t enough_bytes, Found found) override {
    ++reads;
    keys_read += std::ssize(keys);
    store_->get(keys, enough_bytes, found);
  }
  void scan(std::string_view from, std::string_view to, VisitEntry visit) override { store_->scan(from, to, visit); }
  std::uint64_t disk_bytes(std::string_view from, std::string_view to) override { return store_->disk_bytes(from, to); }
  std::unique_ptr<StoreSnapshot> snapshot() override { return store_->snapshot(); }
  std::unique_ptr<FileWriter> receive(const std::string& name) override { return store_->receive(name); }
  void open_received() override { store_->open_received(); }

  Int reads = 0;
  Int keys_read = 0;

private:
  std::unique_ptr<Store> store_;
};

/// What outlives a crash.
struct Disk {
  MemoryFileSystem files;
  std::unique_ptr<StoreProvider> stores = memory_stores();
  std::deque<OperatorSnapshot> snapshots{};
  std::string folder = "/c";
};

/// A derived class declares its state, and then calls `restore`.
struct Instance {
  /// From the disk's last snapshot, if there is one.
  explicit Instance(Disk& its_disk, std::uint32_t number = 0, std::uint32_t parallelism = 1)
      : disk{its_disk},
        store{disk.stores->make_store()},
        state{"op", number, parallelism, disk.snapshots.empty() ? nullptr : &disk.snapshots.back(), store},
        writer{store, disk.files, disk.folder, disk.snapshots.size() + 1, number} {}

  void restore(std::size_t memory = SIZE_MAX) {
    if (state.saved() == nullptr) return;
    const auto restored = restore_store(state, {disk.files, disk.folder}, store, *disk.stores);
    state.adopt_store(memory);
    writer.resume(restored, state.spilled());
  }

  /// Returns how many bytes of changes that was.
  std::size_t write_back(std::size_t most_at_once = SIZE_MAX) {
    std::size_t bytes = 0;
    for (bool all = false; !all;) {
      auto taken = state.take_changes(most_at_once);
      all = taken.all;
      bytes += taken.changes.bytes();
      writer.write(std::move(taken.changes), state.spilled(), [] {});
    }
    return bytes;
  }

  void evict(std::size_t bytes = SIZE_MAX) {
    Changes changes = state.evict(bytes);
    writer.write(std::move(changes), state.spilled(), [] {});
  }

  InstanceSnapshot snapshot() {
    write_back();
    auto written = writer.finish(writer.cut({}), /*cancelled=*/false);
    REQUIRE(written.error.empty());
    written_bytes += written.bytes;
    InstanceSnapshot snapshot{.files = std::move(written.checkpoint)};
    state.describe(snapshot);
    return snapshot;
  }

  const OperatorSnapshot& checkpoint() {
    return disk.snapshots.emplace_back(OperatorSnapshot{.instances = {snapshot()}});
  }

  Disk& disk;
  CountingStore store;
  InstanceState state;
  StateWriter writer;
  std::uint64_t written_bytes = 0;
};

/// Does one of the things that may happen between two steps. A restore replaces the instance.
template <class Derived>
void disturb(Random& random, std::unique_ptr<Derived>& instance) {
  const std::size_t held = instance->state.memory_bytes(Estimate::exact);
  const auto kind = random.up_to(7);
  if (kind <= 2) {
    instance->write_back(random.one_in(2) ? SIZE_MAX : held / 5 + 1);
  } else if (kind <= 6) {
    instance->evict(kind == 6 ? SIZE_MAX : held / random.up_to(8));
  } else {
    instance->checkpoint();
    instance = std::make_unique<Derived>(instance->disk);
    instance->restore(std::array{std::size_t{0}, held / 2, SIZE_MAX}[random.index(3)]);
  }
}

}  // namespace state_rig
