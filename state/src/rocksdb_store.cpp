#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/table_properties_collectors.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <mutex>

#include "io/src/file_system.hpp"
#include "long_keys.hpp"
#include "store.hpp"
#include "weir/detail/entry_address.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

void check(const rocksdb::Status& status) {
  if (!status.ok())
    throw TransientError{"the state store failed: " + status.ToString() + ". Check the disk under --state-dir."};
}

/// A folder that is removed with its owner, or by the next job if the owner was killed.
class ScratchFolder {
public:
  explicit ScratchFolder(const std::string& parent) {
    const auto files = local_file_system();
    const std::string prefix = "weir-state-" + std::to_string(::geteuid()) + '-';
    files->make_folder(parent);
    for (const auto& name : files->list(parent)) {
      if (name.starts_with(prefix)) remove_if_abandoned(std::filesystem::path{parent} / name);
    }
    path_ = parent + '/' + prefix + "XXXXXX";
    if (::mkdtemp(path_.data()) == nullptr) throw_errno(parent, "create a folder for state");
    // The lock takes its name only once it is held, so that no other job finds it free.
    lock_ = files->try_lock(path_ + "/claim");
    files->rename(path_ + "/claim", path_ + "/owner");
  }

  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

private:
  static void remove_if_abandoned(const std::filesystem::path& folder) {
    std::error_code ignored;
    try {
      if (std::filesystem::is_symlink(folder, ignored) || !std::filesystem::exists(folder / "owner", ignored)) return;
      if (local_file_system()->try_lock(folder / "owner")) std::filesystem::remove_all(folder, ignored);
    } catch (const Error&) {
      // Another job removed it first.
    }
  }

  std::string path_;
  std::unique_ptr<FileLock> lock_;
};

class Database final : public StoreProvider {
public:
  Database(std::string parent, std::size_t memory_bytes) : parent_{std::move(parent)}, memory_bytes_{memory_bytes} {}

  std::unique_ptr<Store> make_store() override;

  rocksdb::DB* if_open() const { return opened_.load(); }

  rocksdb::DB& open() {
    const std::lock_guard lock{mutex_};
    if (!db_) {
      folder_.emplace(parent_);
      rocksdb::DB* db = nullptr;
      check(rocksdb::DB::Open(options(), folder_->path(), &db));
      db_.reset(db);
      opened_ = db;
    }
    return *db_;
  }

  /// Adds sorted changes as a finished file, which spares them the memory table and its flush.
  void ingest(const std::string& prefix, std::span<const Change> changes) {
    auto& db = open();
    const std::string path = folder_->path() + "/incoming-" + std::to_string(ingested_++);
    auto uncompressed = db.GetOptions();
    uncompressed.compression_per_level = {rocksdb::kNoCompression};
    rocksdb::SstFileWriter file{{}, uncompressed, nullptr, false};
    check(file.Open(path));
    std::string key;
    for (const auto& change : changes) {
      key.assign(prefix).append(change.key);
      check(change.value ? file.Put(key, *change.value) : file.Delete(key));
    }
    check(file.Finish());
    rocksdb::IngestExternalFileOptions options;
    options.move_files = true;
    options.write_global_seqno = false;
    check(db.IngestExternalFile({path}, options));
  }

private:
  rocksdb::Options options() const {
    rocksdb::BlockBasedTableOptions table;
    // The tables are the cache, and neighbours in a block are unrelated keys. So each file's filter and index stay in
    // memory whole, at under 2 bytes an entry, and a lookup reads one small block.
    table.no_block_cache = true;
    table.block_size = 2 << 10;
    table.block_restart_interval = 8;
    table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
    table.checksum = rocksdb::kXXH3;  // Debian's build has no hardware CRC32.

    table.data_block_index_type = rocksdb::BlockBasedTableOptions::kDataBlockBinaryAndHash;

    rocksdb::Options options;
    options.create_if_missing = true;
    options.allow_fallocate = false;
    options.avoid_flush_during_shutdown = true;
    options.info_log_level = rocksdb::WARN_LEVEL;
    options.stats_dump_period_sec = 0;
    // Every file stays open, so deeper levels get larger ones.
    options.target_file_size_multiplier = 2;
    options.write_buffer_size = std::clamp<std::size_t>(memory_bytes_ / 4, 2 << 20, 64 << 20);
    // Unpacking a block for one entry doubles a lookup's cost, so only what has grown large is compressed.
    options.compression_per_level = {rocksdb::kNoCompression, rocksdb::kNoCompression, rocksdb::kNoCompression,
                                     rocksdb::kLZ4Compression};
    options.memtable_whole_key_filtering = true;
    options.memtable_prefix_bloom_size_ratio = 0.05;
    options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
    // Windows come and go, so a file may be mostly erasures. It is compacted at once, instead of piling up.
    options.table_properties_collector_factories.push_back(rocksdb::NewCompactOnDeletionCollectorFactory(0, 0, 0.5));
    return options;
  }

  std::string parent_;
  std::size_t memory_bytes_;
  std::mutex mutex_;
  std::optional<ScratchFolder> folder_;
  std::unique_ptr<rocksdb::DB> db_;
  std::atomic<rocksdb::DB*> opened_{nullptr};
  std::atomic<std::uint32_t> stores_{0};
  std::atomic<std::uint64_t> ingested_{0};
};

/// Stores share the database by key prefix: a column family each would cost tens of milliseconds to create.
class RocksStore final : public Store {
public:
  RocksStore(Database& database, std::uint32_t number) : database_{database} {
    put_big_endian(prefix_, number);
    put_big_endian(end_, number + 1);
  }

  void write(std::span<const Change> changes) override {
    constexpr std::size_t worth_a_file = 1 << 16;
    const auto is_long = [](const Change& change) { return is_long_key(change.key); };
    if (changes.size() >= worth_a_file && std::ranges::none_of(changes, is_long))
      return database_.ingest(prefix_, changes);
    rocksdb::WriteOptions options;
    options.disableWAL = true;
    options.memtable_insert_hint_per_batch = true;
    rocksdb::WriteBatch batch;
    std::string key;
    for (const auto& change : changes) {
      append_stored_key(key.assign(prefix_), change.key);
      if (!change.value) check(batch.Delete(key));
      else if (is_long(change)) check(batch.Put(key, entry_with_long_key(change)));
      else check(batch.Put(key, *change.value));
      if (batch.GetDataSize() > (256 << 10) || &change == &changes.back()) {
        check(database_.open().Write(options, &batch));
        batch.Clear();
      }
    }
  }

  bool get(std::string_view key, std::string& value) override {
    auto* db = database_.if_open();
    if (db == nullptr) return false;
    append_stored_key(read_key_.assign(prefix_), key);
    const auto status = db->Get({}, read_key_, &value);
    if (!status.IsNotFound()) check(status);
    if (status.ok() && is_long_key(key)) value = std::string{*unpack_entry(key, value).value};
    return status.ok();
  }

  void scan(std::string_view from, std::string_view to, Visit visit) override {
    auto* db = database_.if_open();
    if (db == nullptr) return;
    const std::string end = to.empty() ? end_ : prefix_ + std::string{to};
    const rocksdb::Slice bound{end};
    rocksdb::ReadOptions options;
    options.iterate_upper_bound = &bound;
    options.fill_cache = false;
    const std::unique_ptr<rocksdb::Iterator> at{db->NewIterator(options)};
    std::string start = prefix_;
    append_stored_key(start, from);
    for (at->Seek(start); at->Valid(); at->Next()) {
      const Change entry = unpack_entry(at->key().ToStringView().substr(prefix_.size()), at->value().ToStringView());
      if (!visit(entry.key, *entry.value)) break;
    }
    check(at->status());
  }

  std::uint64_t disk_bytes() override {
    std::uint64_t bytes = 0;
    const rocksdb::Range range{prefix_, end_};
    if (auto* db = database_.if_open()) check(db->GetApproximateSizes(&range, 1, &bytes));
    return bytes;
  }

private:
  Database& database_;
  std::string prefix_;
  std::string end_;
  std::string read_key_;
};

std::unique_ptr<Store> Database::make_store() { return std::make_unique<RocksStore>(*this, stores_++); }

}  // namespace

std::unique_ptr<StoreProvider> rocksdb_stores(const std::string& parent, std::size_t memory_bytes) {
  return std::make_unique<Database>(parent.empty() ? std::filesystem::temp_directory_path().string() : parent,
                                    memory_bytes);
}

}  // namespace weir::detail
