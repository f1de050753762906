#pragma once

#include <atomic>
#include <cstddef>

namespace weir::detail {

/// The memory that all the state tables of a process share.
class MemoryBudget {
public:
  explicit MemoryBudget(std::size_t limit) : limit_{limit} {}

  /// One instance's use of the budget.
  class Account {
  public:
    explicit Account(MemoryBudget& budget) : budget_{budget} { ++budget_.accounts_; }
    Account(const Account&) = delete;
    Account& operator=(const Account&) = delete;
    ~Account() {
      budget_.used_ -= reported_;
      --budget_.accounts_;
    }

    std::size_t share() const { return budget_.limit_ / budget_.accounts_.load(std::memory_order_relaxed); }
    bool tight() const { return budget_.used_.load(std::memory_order_relaxed) >= budget_.limit_ / 8; }

    /// Records the present use, and returns whether this instance should evict.
    bool report(std::size_t bytes) {
      // Small differences stay local, to keep the shared counter's cache line quiet.
      const std::size_t slack = budget_.limit_ / 4096;
      if (bytes > reported_ + slack || bytes + slack < reported_) {
        budget_.used_ += bytes - reported_;
        reported_ = bytes;
      }
      return bytes > share() / 2 && budget_.used_.load(std::memory_order_relaxed) > budget_.limit_;
    }

  private:
    MemoryBudget& budget_;
    std::size_t reported_ = 0;
  };

private:
  std::size_t limit_;
  std::atomic<std::size_t> used_{0};
  std::atomic<std::size_t> accounts_{0};
};

}  // namespace weir::detail
