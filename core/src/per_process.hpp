#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

namespace weir::detail {

/// How many times `fork` lies between the first process that asked and this one.
std::uint64_t fork_depth();

/// The process's one T, made on first use. It is never destroyed, since a job may outlive main's statics.
/// The child of a fork gets a new one: the old one's threads are gone there, and its locks may be held for ever.
template <class T>
T& per_process() {
  struct Made {
    std::uint64_t depth = fork_depth();
    T value{};
  };
  static std::atomic<Made*> newest;
  Made* known = newest.load(std::memory_order_acquire);
  if (known != nullptr && known->depth == fork_depth()) return known->value;
  auto made = std::make_unique<Made>();
  return newest.compare_exchange_strong(known, made.get()) ? made.release()->value : known->value;
}

}  // namespace weir::detail
