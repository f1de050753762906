#pragma once

#include <chrono>

#include "store.hpp"
#include "weir/detail/keyed_part.hpp"

namespace weir::detail {

/// What one step reads from the store into memory, unless a single entry is larger.
inline constexpr std::size_t most_bytes_read_at_once = 1 << 20;

/// The actor's way to the store. The time for which it lives counts as spent on the disk.
class StoreReader {
public:
  explicit StoreReader(StateBacking& backing) : backing_{backing} {}
  StoreReader(const StoreReader&) = delete;
  StoreReader& operator=(const StoreReader&) = delete;
  ~StoreReader() {
    backing_.read_seconds += std::chrono::duration<double>{std::chrono::steady_clock::now() - began_}.count();
  }

  Store* operator->() const { return &backing_.store; }

private:
  StateBacking& backing_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
};

}  // namespace weir::detail
