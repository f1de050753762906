#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "io/src/file_system.hpp"
#include "weir/detail/changes.hpp"

namespace weir::detail {

/// Called for entries in order of their keys, while it returns true.
using VisitEntry = FunctionRef<bool(std::string_view key, std::string_view value)>;

/// A store as it was at one moment, which later writes do not change. For any one thread. Its store outlives it.
class StoreSnapshot {
public:
  struct File {
    std::string name;
    /// In all snapshots of one Store object, and in the files that it received, this name has the same content.
    bool immutable = false;
  };

  virtual ~StoreSnapshot() = default;
  virtual void scan(VisitEntry visit) = 0;
  /// Given to `Store::receive`, they make a store with these entries.
  virtual const std::vector<File>& files() const = 0;
  virtual std::unique_ptr<FileReader> open(const std::string& name) = 0;
};

/// One operator instance's ordered bytes behind its tables. It is scratch space: durability comes from checkpoints.
/// One thread may write while another reads.
class Store {
public:
  using Found = FunctionRef<void(std::optional<std::string_view> value)>;

  virtual ~Store() = default;
  /// `changes` are sorted. Their drops are the caller's to see to.
  virtual void write(const Changes& changes) = 0;
  /// Calls `found` for each of `keys` in turn. It may stop after any but the first, once it has read `enough_bytes`.
  virtual void get(std::span<const std::string_view> keys, std::size_t enough_bytes, Found found) = 0;
  /// Visits [from, to). An empty `to` means to the end. Keys that share their first 512 bytes may come in another fixed
  /// order, so `to` is no longer than that.
  virtual void scan(std::string_view from, std::string_view to, VisitEntry visit) = 0;
  /// About how much of the disk [from, to) takes.
  virtual std::uint64_t disk_bytes(std::string_view from, std::string_view to) = 0;

  virtual std::unique_ptr<StoreSnapshot> snapshot() = 0;
  /// Fills an empty store with a snapshot's files: first each is written, and then all are opened.
  virtual std::unique_ptr<FileWriter> receive(const std::string& name) = 0;
  virtual void open_received() = 0;
};

/// Hands out empty stores that share one budget of memory. It outlives them.
class StoreProvider {
public:
  virtual ~StoreProvider() = default;
  virtual std::unique_ptr<Store> make_store() = 0;
  /// Called when an instance first evicts.
  virtual void warn_if_not_on_disk() {}
};

/// A RocksDB database for each store that grows, in a private folder under `parent`, which goes with the provider.
std::unique_ptr<StoreProvider> rocksdb_stores(const std::string& parent, std::size_t memory_bytes);

}  // namespace weir::detail
