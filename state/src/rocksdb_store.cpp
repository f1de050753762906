#include <linux/magic.h>
#include <sys/vfs.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <mutex>

#include "entry_map.hpp"
#include "rocksdb_database.hpp"
#include "rocksdb_options.hpp"
#include "scratch_folder.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

class RocksStores final : public StoreProvider {
public:
  RocksStores(std::string parent, std::size_t memory_bytes)
      : parent_{std::move(parent)}, options_{scratch_database_options(memory_bytes)} {}

  std::unique_ptr<Store> make_store() override;
  void warn_if_not_on_disk() override {
    if (struct statfs found{}; ::statfs(parent_.c_str(), &found) == 0 && found.f_type == TMPFS_MAGIC)
      warn_once("state spills to " + printable(parent_) +
                ", which is in memory too. Give --state-dir a folder on a disk.");
  }
  const rocksdb::Options& options() const { return options_; }

  std::string make_folder() {
    const std::lock_guard lock{mutex_};
    if (!scratch_) scratch_.emplace(parent_);
    std::string folder = scratch_->path() + '/' + std::to_string(++folders_);
    local_file_system()->make_folder(folder);
    return folder;
  }

private:
  std::string parent_;
  rocksdb::Options options_;
  std::mutex mutex_;
  std::optional<ScratchFolder> scratch_;
  std::uint64_t folders_ = 0;
};

/// A file of a scratch database, which need not be durable.
class ReceivedFile final : public FileWriter {
public:
  explicit ReceivedFile(std::string path) : path_{std::move(path)}, file_{path_, std::ios::binary} {}

  void append(std::string_view bytes) override {
    if (!file_.write(bytes.data(), std::ssize(bytes))) throw_errno(path_, "write state");
  }
  void finish() override {
    if (!file_.flush()) throw_errno(path_, "write state");
  }

private:
  std::string path_;
  std::ofstream file_;
};

/// A database costs milliseconds, descriptors and a third of a megabyte, and a job may have a thousand instances with
/// little state. So a store is a map until it has been given more than that.
class RocksStore final : public Store {
public:
  explicit RocksStore(RocksStores& stores) : stores_{stores} {}
  ~RocksStore() override {
    database_.reset();
    if (!folder_.empty()) discard_folder(folder_);
  }

  void write(const Changes& changes) override {
    constexpr std::size_t most_in_a_map = 128 << 10;
    if (!opened_ && map_.bytes() + changes.bytes() > most_in_a_map) open();
    use([&](auto& entries) { entries.write(changes); });
  }
  void get(std::span<const std::string_view> keys, std::size_t enough_bytes, Found found) override {
    use([&](auto& entries) { entries.get(keys, enough_bytes, found); });
  }
  void scan(std::string_view from, std::string_view to, VisitEntry visit) override {
    use([&](auto& entries) { entries.scan(from, to, visit); });
  }
  std::uint64_t disk_bytes(std::string_view from, std::string_view to) override {
    return opened_ ? database_->disk_bytes(from, to) : 0;
  }

  std::unique_ptr<StoreSnapshot> snapshot() override {
    if (!opened_) open();
    return database_->snapshot();
  }
  std::unique_ptr<FileWriter> receive(const std::string& name) override {
    return std::make_unique<ReceivedFile>(folder() + '/' + name);
  }
  void open_received() override { open(); }

private:
  void use(const auto& action) {
    if (!opened_) {
      const std::lock_guard lock{map_mutex_};
      if (!opened_) return action(map_);
    }
    action(*database_);
  }

  const std::string& folder() {
    if (folder_.empty()) folder_ = stores_.make_folder();
    return folder_;
  }

  void open() {
    const std::lock_guard lock{map_mutex_};
    database_.emplace(stores_.options(), folder());
    Changes so_far;
    map_.scan({}, {}, [&](std::string_view key, std::string_view value) {
      so_far.add({key, value});
      return true;
    });
    so_far.sort();
    database_->write(so_far);
    map_ = {};
    opened_ = true;
  }

  RocksStores& stores_;
  std::string folder_;
  std::mutex map_mutex_;
  EntryMap map_;
  std::optional<RocksDatabase> database_;
  std::atomic<bool> opened_{false};
};

std::unique_ptr<Store> RocksStores::make_store() { return std::make_unique<RocksStore>(*this); }

}  // namespace

std::unique_ptr<StoreProvider> rocksdb_stores(const std::string& parent, std::size_t memory_bytes) {
  // Now, and not at the first spill, which may be weeks away.
  try {
    if (!parent.empty()) local_file_system()->make_folder(parent);
  } catch (const Error& error) {
    throw Error{std::string{"--state-dir: "} + error.what()};
  }
  return std::make_unique<RocksStores>(parent.empty() ? std::filesystem::temp_directory_path().string() : parent,
                                       memory_bytes);
}

}  // namespace weir::detail
