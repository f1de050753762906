#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <vector>

#include "weir/detail/clock.hpp"
#include "weir/detail/keyed_part.hpp"

namespace weir::detail {

/// The memory that the tasks of a process share for state.
///
/// Each instance reports what it holds. When all hold more than the limit, those that are above an equal share evict.
/// Estimates miss things, such as what the allocator wastes. So under a cap the pool also looks at what the process
/// really has in memory, and takes any excess out of the limit.
class MemoryPool {
public:
  struct Limits {
    std::size_t tables = 0;
    /// For changes on their way to the store.
    std::size_t changes = 0;
    /// What the whole process should stay under. Zero if there is no cap.
    std::uint64_t resident = 0;
    /// A little above that.
    std::uint64_t cap = UINT64_MAX;
  };

  explicit MemoryPool(Limits limits);

  /// Large entries need more room to spare, as a compaction holds one or two from each of its files.
  void note_entry_size(std::size_t bytes) {
    if (bytes > entry_bytes_.load(std::memory_order_relaxed)) entry_bytes_ = bytes;
  }

  /// One instance's use of the pool. For its task's thread.
  class Account {
  public:
    /// `wake` gets the task to report soon. It is called from any thread.
    Account(MemoryPool& pool, std::function<void()> wake);
    Account(const Account&) = delete;
    Account& operator=(const Account&) = delete;
    ~Account();

    std::size_t share() const { return pool_.tables_limit_.load(std::memory_order_relaxed) / accounts(); }
    /// How good the next report must be.
    Estimate take_wanted_estimate();
    /// Records the present use, and returns how much of it to evict now.
    std::size_t report(std::size_t bytes);
    /// How many bytes of changes it may hand over at once.
    std::size_t room_for_changes() const;

  private:
    friend MemoryPool;

    std::size_t accounts() const { return pool_.account_count_.load(std::memory_order_relaxed); }

    MemoryPool& pool_;
    std::function<void()> wake_;
    std::atomic<std::size_t> reported_{0};
    std::atomic<bool> woken_{false};
    std::uint64_t excesses_seen_ = 0;
  };

  /// Looks at the process's memory, if there is a cap and no task has just done so.
  void watch(Nanos now);
  /// Whether the process is near its cap, so that sources should slow down.
  bool pressed() const { return pressed_.load(std::memory_order_relaxed); }

private:
  void wake_those_above_their_share();
  std::uint64_t resident_after_trimming(Nanos now);

  const Limits limits_;
  std::atomic<std::size_t> tables_limit_;
  std::atomic<std::size_t> entry_bytes_{0};
  std::atomic<std::size_t> used_{0};
  std::atomic<std::size_t> account_count_{0};
  std::mutex accounts_mutex_;
  std::vector<Account*> accounts_;

  std::atomic<Nanos> next_look_{0};
  std::atomic<Nanos> next_trim_{0};
  std::atomic<bool> pressed_{false};
  /// How often the process has gone over. Each time the estimates are in doubt.
  std::atomic<std::uint64_t> excesses_{0};
};

}  // namespace weir::detail
