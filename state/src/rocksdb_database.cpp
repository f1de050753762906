#include "rocksdb_database.hpp"

#include <rocksdb/snapshot.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/utilities/checkpoint.h>

#include "long_keys.hpp"
#include "scratch_folder.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t worth_a_file_bytes = 256 << 10;

void check(const rocksdb::Status& status) {
  if (!status.ok())
    throw TransientError{"the state store failed: " + status.ToString() + ". Check the disk under --state-dir."};
}

rocksdb::WriteOptions without_log() {
  rocksdb::WriteOptions options;
  options.disableWAL = true;
  options.memtable_insert_hint_per_batch = true;
  return options;
}

void scan_database(rocksdb::DB& db, const rocksdb::Snapshot* moment, std::string_view from, std::string_view to,
                   VisitEntry visit) {
  const rocksdb::Slice bound{to};
  rocksdb::ReadOptions options;
  options.snapshot = moment;
  options.iterate_upper_bound = to.empty() ? nullptr : &bound;
  options.fill_cache = false;
  const std::unique_ptr<rocksdb::Iterator> at{db.NewIterator(options)};
  std::string start;
  append_stored_key(start, from);
  for (at->Seek(start); at->Valid(); at->Next()) {
    const Change entry = unpack_entry(at->key().ToStringView(), at->value().ToStringView());
    if (!visit(entry.key, *entry.value)) break;
  }
  check(at->status());
}

/// RocksDB's checkpoint: a folder of hard links, which keep files from going when a compaction replaces them.
class DatabaseSnapshot final : public StoreSnapshot {
public:
  DatabaseSnapshot(rocksdb::DB& db, std::string folder) : db_{db}, moment_{&db}, folder_{std::move(folder)} {
    rocksdb::Checkpoint* maker = nullptr;
    check(rocksdb::Checkpoint::Create(&db, &maker));
    check(std::unique_ptr<rocksdb::Checkpoint> { maker } -> CreateCheckpoint(folder_));
    for (const auto& name : local_file_system()->list(folder_)) {
      const bool table = name.ends_with(".sst");
      // The log is empty, and Weir gives the options.
      if (table || name == "CURRENT" || name.starts_with("MANIFEST-")) files_.push_back({name, table});
    }
  }
  ~DatabaseSnapshot() override { discard_folder(folder_); }

  void scan(VisitEntry visit) override { scan_database(db_, moment_.snapshot(), {}, {}, visit); }
  const std::vector<File>& files() const override { return files_; }

  std::unique_ptr<FileReader> open(const std::string& name) override {
    auto reader = local_file_system()->open(folder_ + '/' + name);
    if (!reader) check(rocksdb::Status::PathNotFound(folder_ + '/' + name));
    return reader;
  }

private:
  rocksdb::DB& db_;
  rocksdb::ManagedSnapshot moment_;
  std::string folder_;
  std::vector<File> files_;
};

}  // namespace

RocksDatabase::RocksDatabase(const rocksdb::Options& options, std::string folder)
    : options_{options}, folder_{std::move(folder)} {
  rocksdb::DB* db = nullptr;
  check(rocksdb::DB::Open(options, folder_, &db));
  db_.reset(db);
  if (db_->GetLatestSequenceNumber() == 0) leave_sequence_number_zero();
}

/// Ingested files that overlap nothing use up no sequence number. And in RocksDB 7.8 a compaction drops every entry of
/// number 0 while a snapshot of that number is held (https://github.com/facebook/rocksdb/pull/13155).
void RocksDatabase::leave_sequence_number_zero() {
  // No entry has the empty key.
  check(db_->Delete(without_log(), {}));
  // Or the erasure would set off a compaction later, when there is more to rewrite.
  check(db_->CompactRange({}, nullptr, nullptr));
}

void RocksDatabase::write(const Changes& changes) {
  // Long keys are stored in another order than theirs, and a file is written in order.
  if (changes.bytes() >= worth_a_file_bytes && changes.longest_key() <= longest_stored_key) write_as_files(changes);
  else write_through_memory(changes);
}

void RocksDatabase::write_through_memory(const Changes& changes) {
  rocksdb::WriteBatch batch;
  std::string key;
  changes.for_each([&](const Change& change) {
    key.clear();
    append_stored_key(key, change.key);
    if (!change.value) check(batch.Delete(key));
    else if (is_long_key(change.key)) check(batch.Put(key, entry_with_long_key(change)));
    else check(batch.Put(key, *change.value));
    if (batch.GetDataSize() < worth_a_file_bytes) return;
    check(db_->Write(without_log(), &batch));
    batch.Clear();
  });
  check(db_->Write(without_log(), &batch));
}

/// A finished file spares its entries the memory table and its flush. Each table gets its own, since a lookup must ask
/// every file whose range of keys covers it.
void RocksDatabase::write_as_files(const Changes& changes) {
  // Only a write waits for compactions that have fallen behind. An empty one does too.
  write_through_memory({});
  // RocksDB 7.8 orders files by their sequence numbers, and fails if a flushed file's lie around an ingested one's.
  check(db_->Flush({}));
  const std::string path = folder_ + "/incoming";
  std::optional<rocksdb::SstFileWriter> file;
  const auto ingest = [&] {
    if (!file) return;
    check(file->Finish());
    rocksdb::IngestExternalFileOptions options;
    options.move_files = true;
    options.write_global_seqno = false;
    check(db_->IngestExternalFile({path}, options));
  };
  std::string_view table;
  changes.for_each([&](const Change& change) {
    if (const auto own = change.key.substr(0, sizeof(Address::table)); !file || own != table) {
      ingest();
      table = own;
      file.emplace(rocksdb::EnvOptions{}, options_, nullptr, /*invalidate_page_cache=*/false);
      check(file->Open(path));
    }
    check(change.value ? file->Put(change.key, *change.value) : file->Delete(change.key));
  });
  ingest();
}

void RocksDatabase::get(std::span<const std::string_view> keys, std::size_t enough_bytes, Store::Found found) {
  // What RocksDB itself looks up at a time. It starts with fewer, as the values may be large.
  constexpr std::size_t largest_group = 32;
  std::array<std::string, largest_group> shortened;
  std::array<rocksdb::Slice, largest_group> stored_keys;
  std::array<rocksdb::PinnableSlice, largest_group> values;
  std::array<rocksdb::Status, largest_group> statuses;
  rocksdb::ReadOptions options;
  // The tables are the cache of entries.
  options.fill_cache = false;
  std::size_t bytes = 0;
  for (std::size_t done = 0; done < keys.size() && (done == 0 || bytes < enough_bytes);) {
    const std::size_t count = std::min({keys.size() - done, done + 1, largest_group});
    const auto group = keys.subspan(done, count);
    for (std::size_t i = 0; i < count; ++i) {
      stored_keys[i] = group[i];
      if (!is_long_key(group[i])) continue;
      append_stored_key(shortened[i].erase(), group[i]);
      stored_keys[i] = shortened[i];
    }
    db_->MultiGet(options, db_->DefaultColumnFamily(), count, stored_keys.data(), values.data(), statuses.data());
    for (std::size_t i = 0; i < count; ++i) {
      if (!statuses[i].IsNotFound()) check(statuses[i]);
      found(statuses[i].ok() ? unpack_entry(group[i], values[i].ToStringView()).value : std::nullopt);
      bytes += statuses[i].ok() ? values[i].size() : 0;
      values[i].Reset();
    }
    done += count;
  }
}

void RocksDatabase::scan(std::string_view from, std::string_view to, VisitEntry visit) {
  scan_database(*db_, nullptr, from, to, visit);
}

std::uint64_t RocksDatabase::disk_bytes(std::string_view from, std::string_view to) {
  std::uint64_t bytes = 0;
  const std::string above_all(longest_stored_key, '\xff');
  const rocksdb::Range range{from, to.empty() ? above_all : to};
  check(db_->GetApproximateSizes(&range, 1, &bytes));
  return bytes;
}

std::unique_ptr<StoreSnapshot> RocksDatabase::snapshot() {
  return std::make_unique<DatabaseSnapshot>(*db_, folder_ + "/snapshot-" + std::to_string(++snapshots_));
}

}  // namespace weir::detail
