#include "slot_memory.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <mutex>
#include <new>
#include <vector>

#include "core/src/per_process.hpp"

namespace weir::detail {
namespace {

/// Keeps what it is given back, so it holds the peak of the state's memory, which the budget bounds.
class BlockPool {
public:
  std::byte* take() {
    const std::lock_guard lock{mutex_};
    if (free_.empty()) {
      constexpr std::size_t huge_page = 2 << 20;
      auto* page = static_cast<std::byte*>(std::aligned_alloc(huge_page, huge_page));
      if (page == nullptr) throw std::bad_alloc{};
      ::madvise(page, huge_page, MADV_HUGEPAGE);
      for (std::size_t at = 0; at < huge_page; at += slot_block_bytes) free_.push_back(page + at);
    }
    auto* block = free_.back();
    free_.pop_back();
    return block;
  }

  void give(std::byte* block) {
    const std::lock_guard lock{mutex_};
    free_.push_back(block);
  }

  void release_free() {
    const std::lock_guard lock{mutex_};
    for (std::byte* block : free_) ::madvise(block, slot_block_bytes, MADV_DONTNEED);
  }

private:
  std::mutex mutex_;
  std::vector<std::byte*> free_;
};

BlockPool& pool() { return per_process<BlockPool>(); }

bool pooled(std::size_t bytes) { return bytes > slot_block_bytes * 7 / 8 && bytes <= slot_block_bytes; }

}  // namespace

std::byte* allocate_slots(std::size_t bytes) {
  void* slots = pooled(bytes) ? pool().take() : ::operator new(bytes);
  return static_cast<std::byte*>(std::memset(slots, 0, bytes));
}

void free_slots(std::byte* slots, std::size_t bytes) {
  if (pooled(bytes)) pool().give(slots);
  else ::operator delete(slots);
}

void release_free_slots() { pool().release_free(); }

}  // namespace weir::detail
