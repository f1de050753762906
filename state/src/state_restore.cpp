#include "state_restore.hpp"

#include <map>

#include "change_chain.hpp"
#include "chunk.hpp"
#include "core/src/migration.hpp"

namespace weir::detail {
namespace {

void take_in_files(SavedFiles saved, const std::vector<StateFile>& files, Store& store) {
  for (const StateFile& file : files) {
    if (file.name_in_store.find('/') != std::string::npos) throw_damaged_bytes();
    const auto copy = store.receive(file.name_in_store);
    read_store_file(saved.files, saved.folder, file, [&](std::string_view piece) { copy->append(piece); });
    copy->finish();
  }
  store.open_received();
}

/// Writes those of the saved changes that belong to an instance into its store, in today's types.
class EntryRestorer {
public:
  EntryRestorer(const InstanceState& state, Store& store) : state_{state}, store_{store} {
    for (const TableShape& table : state.saved()->instances.front().tables) {
      if (table.chunked)
        chunked_[table_id(table.name)] = {Shape::from_bytes(table.key), Shape::from_bytes(table.value)};
    }
  }

  void add(Change change) {
    constexpr std::size_t bytes_per_write = 4 << 20;
    const auto address = Address::parse(change.key);
    if (!state_.restores(address.table)) return;
    if (const auto chunked = chunked_.find(address.table); chunked != chunked_.end())
      add_chunk(address.table, chunked->second, change.value);
    else if (state_.key_range().contains(address.key_group)) add_entry(address.table, change);
    if (changes_.bytes() >= bytes_per_write) flush();
  }

  void flush() {
    changes_.sort();
    store_.write(changes_);
    changes_ = {};
  }

private:
  struct Shapes {
    Shape key;
    Shape value;
  };

  void add_entry(std::uint32_t table, Change change) {
    const Migration* migration = state_.migration_of(table);
    if (change.value && migration != nullptr) {
      migration->apply(*change.value, value_.erase());
      change.value = value_;
    }
    changes_.add(change);
  }

  /// Chunks get new numbers, as several former instances may have used the same. No erasure refers to the old ones:
  /// a log holds chunks only once its state has spilled, so they are never in a chain.
  void add_chunk(std::uint32_t table, const Shapes& shapes, std::optional<std::string_view> chunk) {
    if (!chunk) throw_damaged_bytes();
    ChunkHead head;
    decode(*chunk, head);
    head.partials = 0;
    value_.clear();
    const Migration* migration = state_.migration_of(table);
    while (!chunk->empty()) {
      const auto group_and_key = *chunk;
      std::uint16_t key_group = 0;
      decode(*chunk, key_group);
      const std::size_t key_size = shapes.key.take_value(*chunk).size();
      std::string_view value = shapes.value.take_value(*chunk);
      if (!state_.key_range().contains(key_group)) continue;
      ++head.partials;
      value_ += group_and_key.substr(0, sizeof key_group + key_size);
      if (migration != nullptr) migration->apply(value, value_);
      else value_ += value;
    }
    if (head.partials > 0) changes_.add({chunk_address(table, ++chunks_), to_bytes(head) + value_});
  }

  const InstanceState& state_;
  Store& store_;
  std::map<std::uint32_t, Shapes> chunked_;
  Changes changes_;
  std::string value_;
  std::int64_t chunks_ = 0;
};

}  // namespace

RestoredFiles restore_store(const InstanceState& state, SavedFiles saved, Store& store, StoreProvider& stores) {
  RestoredFiles restored{.unchanged = !state.rescaled() && !state.migrates()};
  EntryRestorer entries{state, store};
  const auto& formers = state.saved()->instances;
  const auto count = static_cast<std::uint32_t>(formers.size());
  for (std::uint32_t former = 0; former < count; ++former) {
    if (!KeyRange::of(former, count).overlaps(state.key_range())) continue;
    restored.files = formers[former].files;
    if (std::ranges::none_of(restored.files, &StateFile::of_store)) {
      for (const StateFile& file : restored.files) {
        auto& bytes = &file == restored.files.data() ? restored.base_bytes : restored.change_bytes;
        read_changes(saved.files, saved.folder, file, [&](const Change& change) {
          bytes += bytes_of(change);
          entries.add(change);
        });
      }
    } else if (restored.unchanged) {
      take_in_files(saved, restored.files, store);
      return restored;
    } else {
      const auto former_store = stores.make_store();
      take_in_files(saved, restored.files, *former_store);
      former_store->scan({}, {}, [&](std::string_view key, std::string_view value) {
        entries.add({key, value});
        return true;
      });
    }
  }
  entries.flush();
  return restored;
}

}  // namespace weir::detail
