#include "rocksdb_options.hpp"

#include <rocksdb/cache.h>
#include <rocksdb/file_system.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>
#include <rocksdb/threadpool.h>
#include <rocksdb/utilities/table_properties_collectors.h>
#include <rocksdb/write_buffer_manager.h>

#include <algorithm>
#include <array>
#include <thread>

#include "core/src/per_process.hpp"

namespace weir::detail {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

/// No restart reads a scratch database, so it never waits for the disk. Most of its files are gone before they get
/// there.
class UnsyncedFiles final : public rocksdb::FileSystemWrapper {
public:
  UnsyncedFiles() : FileSystemWrapper{rocksdb::FileSystem::Default()} {}
  const char* Name() const override { return "weir.UnsyncedFiles"; }

  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file, IODebugContext* debug) override {
    return unsynced(target()->NewWritableFile(path, options, file, debug), *file);
  }
  IOStatus ReopenWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                              std::unique_ptr<rocksdb::FSWritableFile>* file, IODebugContext* debug) override {
    return unsynced(target()->ReopenWritableFile(path, options, file, debug), *file);
  }
  IOStatus NewDirectory(const std::string&, const IOOptions&, std::unique_ptr<rocksdb::FSDirectory>* folder,
                        IODebugContext*) override {
    *folder = std::make_unique<Folder>();
    return IOStatus::OK();
  }

private:
  struct File final : rocksdb::FSWritableFileOwnerWrapper {
    using FSWritableFileOwnerWrapper::FSWritableFileOwnerWrapper;
    IOStatus Sync(const IOOptions&, IODebugContext*) override { return IOStatus::OK(); }
    IOStatus Fsync(const IOOptions&, IODebugContext*) override { return IOStatus::OK(); }
  };
  struct Folder final : rocksdb::FSDirectory {
    IOStatus Fsync(const IOOptions&, IODebugContext*) override { return IOStatus::OK(); }
    IOStatus Close(const IOOptions&, IODebugContext*) override { return IOStatus::OK(); }
  };

  static IOStatus unsynced(IOStatus opened, std::unique_ptr<rocksdb::FSWritableFile>& file) {
    if (opened.ok()) file = std::make_unique<File>(std::move(file));
    return opened;
  }
};

/// RocksDB's own pools are made once, and so have no threads in the child of a fork.
class ScratchEnvironment final : public rocksdb::EnvWrapper {
public:
  ScratchEnvironment() : EnvWrapper{rocksdb::NewCompositeEnv(std::make_shared<UnsyncedFiles>())} {
    for (auto& pool : pools_) pool.reset(rocksdb::NewThreadPool(0));
  }
  ~ScratchEnvironment() override {
    for (const auto& pool : pools_) pool->JoinAllThreads();
  }

  void Schedule(void (*work)(void*), void* argument, Priority priority, void*, void (*)(void*)) override {
    pools_[priority]->SubmitJob([=] { work(argument); });
  }
  /// A database that closes waits for its work instead, which then returns at once.
  int UnSchedule(void*, Priority) override { return 0; }
  int GetBackgroundThreads(Priority priority) override { return pools_[priority]->GetBackgroundThreads(); }
  void IncBackgroundThreadsIfNeeded(int count, Priority priority) override {
    if (count > GetBackgroundThreads(priority)) pools_[priority]->SetBackgroundThreads(count);
  }

private:
  std::array<std::unique_ptr<rocksdb::ThreadPool>, Priority::TOTAL> pools_;
};

/// Failures reach Weir as statuses. A log file would only cost each database a descriptor.
struct NoLog final : rocksdb::Logger {
  NoLog() : Logger{rocksdb::HEADER_LEVEL} {}
  using Logger::Logv;
  void Logv(const char*, va_list) override {}
};

/// A file's filter and index are quickest whole, and then they stay in memory. Once they fill most of the cache, new
/// files get them in small parts, which come and go. So no number of keys outgrows the memory.
class StateFiles final : public rocksdb::TableFactory {
public:
  explicit StateFiles(std::size_t cache_bytes) : cache_{rocksdb::NewLRUCache(cache_bytes)} {
    rocksdb::BlockBasedTableOptions table;
    // Checkpoints hold these files, so a newer RocksDB must not change their format unasked.
    table.format_version = 5;
    table.checksum = rocksdb::kXXH3;  // Debian's build has no hardware CRC32.
    // Neighbours in a block are unrelated keys, so a lookup should read little.
    table.block_size = 2 << 10;
    table.block_restart_interval = 8;
    table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
    table.block_cache = cache_;
    table.cache_index_and_filter_blocks = true;
    table.metadata_cache_options = {.top_level_index_pinning = rocksdb::PinningTier::kAll,
                                    .partition_pinning = rocksdb::PinningTier::kNone,
                                    .unpartitioned_pinning = rocksdb::PinningTier::kAll};
    whole_.reset(rocksdb::NewBlockBasedTableFactory(table));
    table.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
    table.partition_filters = true;
    in_parts_.reset(rocksdb::NewBlockBasedTableFactory(table));
  }

  const char* Name() const override { return whole_->Name(); }
  const Customizable* Inner() const override { return whole_.get(); }
  bool IsDeleteRangeSupported() const override { return true; }

  /// A file says which kind it is.
  using TableFactory::NewTableReader;
  rocksdb::Status NewTableReader(const rocksdb::ReadOptions& reading, const rocksdb::TableReaderOptions& options,
                                 std::unique_ptr<rocksdb::RandomAccessFileReader>&& file, std::uint64_t file_size,
                                 std::unique_ptr<rocksdb::TableReader>* reader, bool prefetch) const override {
    return whole_->NewTableReader(reading, options, std::move(file), file_size, reader, prefetch);
  }

  rocksdb::TableBuilder* NewTableBuilder(const rocksdb::TableBuilderOptions& options,
                                         rocksdb::WritableFileWriter* file) const override {
    const bool room_left = cache_->GetPinnedUsage() < cache_->GetCapacity() / 4 * 3;
    return (room_left ? whole_ : in_parts_)->NewTableBuilder(options, file);
  }

private:
  std::shared_ptr<rocksdb::Cache> cache_;
  std::unique_ptr<rocksdb::TableFactory> whole_;
  std::unique_ptr<rocksdb::TableFactory> in_parts_;
};

}  // namespace

rocksdb::Options scratch_database_options(std::size_t memory_bytes) {
  rocksdb::Options options;
  options.env = &per_process<ScratchEnvironment>();
  options.info_log = std::make_shared<NoLog>();
  options.create_if_missing = true;
  options.allow_fallocate = false;
  options.avoid_flush_during_shutdown = true;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.max_file_opening_threads = 1;
  options.max_background_jobs = static_cast<int>(std::clamp(std::thread::hardware_concurrency() + 1, 2U, 16U));
  // Each checkpoint copies the manifest, which would otherwise list every file that there ever was.
  options.max_manifest_file_size = 32 << 10;

  // Large writes come as finished files, so the memory table can be small.
  options.write_buffer_size = 2 << 20;
  options.arena_block_size = 64 << 10;
  options.write_buffer_manager =
      std::make_shared<rocksdb::WriteBufferManager>(std::max(memory_bytes / 4, options.write_buffer_size));
  options.table_factory = std::make_shared<StateFiles>(memory_bytes);
  // Unpacking a block for one entry would double a lookup's cost.
  options.compression = rocksdb::kNoCompression;

  // Files are merged with others of their size. So a change is rewritten a few times, and a large old file, which
  // checkpoints have already, stays until twice as much has been written.
  options.compaction_style = rocksdb::kCompactionStyleUniversal;
  options.compaction_options_universal.max_size_amplification_percent = 200;
  options.compaction_options_universal.size_ratio = 100;
  options.compaction_options_universal.min_merge_width = 4;
  // Each file that an eviction writes counts, though most cover other keys and cost a lookup nothing.
  options.level0_file_num_compaction_trigger = 24;
  options.level0_slowdown_writes_trigger = 96;
  options.level0_stop_writes_trigger = 128;
  // Windows come and go, so a file may be mostly erasures. It is compacted at once, instead of piling up.
  options.table_properties_collector_factories.push_back(rocksdb::NewCompactOnDeletionCollectorFactory(0, 0, 0.5));
  return options;
}

}  // namespace weir::detail
