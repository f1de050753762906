#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "weir/detail/changes.hpp"
#include "weir/detail/function_ref.hpp"

namespace weir::detail {

/// One operator instance's ordered bytes behind its tables. It is scratch space: durability comes from checkpoints.
/// One thread may write while another reads.
class Store {
public:
  using Visit = FunctionRef<bool(std::string_view key, std::string_view value)>;

  virtual ~Store() = default;
  /// `changes` are sorted by key, and no key is there twice.
  virtual void write(std::span<const Change> changes) = 0;
  virtual bool get(std::string_view key, std::string& value) = 0;
  /// Visits [from, to) in order while `visit` returns true. An empty `to` means to the end. Keys that share their first
  /// 512 bytes may come in another fixed order, so `to` is no longer than that.
  virtual void scan(std::string_view from, std::string_view to, Visit visit) = 0;
  virtual std::uint64_t disk_bytes() = 0;
};

/// Hands out empty stores that share one database. It outlives them.
class StoreProvider {
public:
  virtual ~StoreProvider() = default;
  virtual std::unique_ptr<Store> make_store() = 0;
};

/// RocksDB, opened on the first write in a private folder under `parent`, and removed with the provider.
std::unique_ptr<StoreProvider> rocksdb_stores(const std::string& parent, std::size_t memory_bytes);

}  // namespace weir::detail
