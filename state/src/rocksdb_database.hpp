#pragma once

#include <rocksdb/db.h>

#include "store.hpp"

namespace weir::detail {

/// One open RocksDB database, with the calls of a Store. Failures throw TransientError.
class RocksDatabase {
public:
  /// Opens what is in `folder`, which may be nothing.
  RocksDatabase(const rocksdb::Options& options, std::string folder);

  void write(const Changes& changes);
  void get(std::span<const std::string_view> keys, std::size_t enough_bytes, Store::Found found);
  void scan(std::string_view from, std::string_view to, VisitEntry visit);
  std::uint64_t disk_bytes(std::string_view from, std::string_view to);
  std::unique_ptr<StoreSnapshot> snapshot();

private:
  void leave_sequence_number_zero();
  void write_through_memory(const Changes& changes);
  void write_as_files(const Changes& changes);

  const rocksdb::Options& options_;
  std::string folder_;
  std::unique_ptr<rocksdb::DB> db_;
  std::uint64_t snapshots_ = 0;
};

}  // namespace weir::detail
