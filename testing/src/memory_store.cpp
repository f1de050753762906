#include "memory_store.hpp"

#include "memory_file_system.hpp"
#include "state/src/entry_map.hpp"

namespace weir::detail {
namespace {

constexpr auto store_folder = "/store";

std::string path_in_store(const std::string& name) { return std::string{store_folder} + '/' + name; }

/// It has a file for each table, named by its content. So a checkpoint finds some files new and some not.
class MemorySnapshot final : public StoreSnapshot {
public:
  explicit MemorySnapshot(EntryMap entries) : entries_{std::move(entries)} {
    std::map<std::string_view, std::string> tables;
    entries_.scan({}, {}, [&](std::string_view key, std::string_view value) {
      put_change(tables[key.substr(0, sizeof(Address::table))], {key, value});
      return true;
    });
    disk_.make_folder(store_folder);
    for (const auto& [table, content] : tables) {
      files_.push_back({.name = std::to_string(hash_bytes(content)), .immutable = true});
      disk_.publish(path_in_store(files_.back().name), content);
    }
  }

  void scan(VisitEntry visit) override { entries_.scan({}, {}, visit); }
  const std::vector<File>& files() const override { return files_; }
  std::unique_ptr<FileReader> open(const std::string& name) override { return disk_.open(path_in_store(name)); }

private:
  EntryMap entries_;
  MemoryFileSystem disk_;
  std::vector<File> files_;
};

class MemoryStore final : public Store {
public:
  void write(const Changes& changes) override { entries_.write(changes); }
  void get(std::span<const std::string_view> keys, std::size_t enough_bytes, Found found) override {
    entries_.get(keys, enough_bytes, found);
  }
  void scan(std::string_view from, std::string_view to, VisitEntry visit) override { entries_.scan(from, to, visit); }
  std::uint64_t disk_bytes(std::string_view, std::string_view) override { return 0; }

  std::unique_ptr<StoreSnapshot> snapshot() override { return std::make_unique<MemorySnapshot>(entries_); }

  std::unique_ptr<FileWriter> receive(const std::string& name) override {
    received_.make_folder(store_folder);
    return received_.create(path_in_store(name));
  }

  void open_received() override {
    Changes changes;
    for (const auto& name : received_.list(store_folder)) {
      const std::string content = read_all(*received_.open(path_in_store(name)));
      for (std::string_view rest = content; !rest.empty();) changes.add(take_change(rest));
    }
    changes.sort();
    write(changes);
  }

private:
  EntryMap entries_;
  MemoryFileSystem received_;
};

class MemoryStores final : public StoreProvider {
public:
  std::unique_ptr<Store> make_store() override { return std::make_unique<MemoryStore>(); }
};

}  // namespace

std::unique_ptr<StoreProvider> memory_stores() { return std::make_unique<MemoryStores>(); }

}  // namespace weir::detail
