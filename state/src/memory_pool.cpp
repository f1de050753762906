#include "memory_pool.hpp"

#include <malloc.h>

#include <algorithm>

#include "core/src/process_memory.hpp"
#include "slot_memory.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

constexpr Nanos time_between_looks = 2 * nanos_per_milli;
constexpr Nanos time_between_trims = 20 * nanos_per_milli;
/// Much at once makes few files in the store, but holds the task up for longer.
constexpr std::size_t least_evicted = 512 << 10;
constexpr std::size_t most_evicted = 16 << 20;
constexpr std::size_t spare_entries = 64;
/// Above it the margin has room for what the allocator keeps.
constexpr std::uint64_t tight_cap = 1 << 30;
constexpr std::uint64_t burst_divisor = 12;

}  // namespace

MemoryPool::MemoryPool(Limits limits) : limits_{limits}, tables_limit_{limits.tables} {
  if (limits.resident == 0 || limits.resident > tight_cap) return;
  // Else each thread's arena keeps the large blocks that it has freed, until the next trim.
  ::mallopt(M_MMAP_THRESHOLD, 512 << 10);
  ::mallopt(M_TRIM_THRESHOLD, 2 << 20);
}

MemoryPool::Account::Account(MemoryPool& pool, std::function<void()> wake) : pool_{pool}, wake_{std::move(wake)} {
  const std::lock_guard lock{pool_.accounts_mutex_};
  pool_.accounts_.push_back(this);
  ++pool_.account_count_;
}

MemoryPool::Account::~Account() {
  const std::lock_guard lock{pool_.accounts_mutex_};
  std::erase(pool_.accounts_, this);
  pool_.used_ -= reported_;
  --pool_.account_count_;
}

Estimate MemoryPool::Account::take_wanted_estimate() {
  const std::uint64_t excesses = pool_.excesses_.load(std::memory_order_relaxed);
  if (std::exchange(excesses_seen_, excesses) != excesses) return Estimate::exact;
  return pool_.used_.load(std::memory_order_relaxed) >= pool_.limits_.tables / 8 ? Estimate::close : Estimate::rough;
}

std::size_t MemoryPool::Account::report(std::size_t bytes) {
  woken_.store(false, std::memory_order_relaxed);
  // Small differences stay local, to keep the shared counter's cache line quiet.
  const std::size_t slack = share() / 1024;
  const std::size_t reported = reported_.load(std::memory_order_relaxed);
  if (bytes > reported + slack || bytes + slack < reported) {
    pool_.used_ += bytes - reported;
    reported_ = bytes;
  }
  const std::size_t used = pool_.used_.load(std::memory_order_relaxed);
  const std::size_t limit = pool_.tables_limit_.load(std::memory_order_relaxed);
  if (used <= limit) return 0;
  if (bytes <= share()) {
    pool_.wake_those_above_their_share();
    return 0;
  }
  return std::max(std::min(share() / 8, most_evicted), std::min(least_evicted, bytes - share() / 2));
}

/// What the tables leave free may be used too, so that a job whose state fits need not wait at a barrier.
std::size_t MemoryPool::Account::room_for_changes() const {
  const std::size_t limit = pool_.tables_limit_.load(std::memory_order_relaxed);
  const std::size_t free = limit - std::min(limit, pool_.used_.load(std::memory_order_relaxed));
  const std::size_t usual = pool_.pressed() ? pool_.limits_.changes / 8 : pool_.limits_.changes / 2;
  return std::max<std::size_t>((usual + free) / accounts(), 1);
}

/// They may be idle, and so have no reason to report.
void MemoryPool::wake_those_above_their_share() {
  const std::lock_guard lock{accounts_mutex_};
  for (Account* account : accounts_) {
    if (account->reported_ > account->share() && !account->woken_.exchange(true)) account->wake_();
  }
}

/// Allocators keep what is freed. Getting it back costs page faults later, so it is done only when it must be.
std::uint64_t MemoryPool::resident_after_trimming(Nanos now) {
  next_trim_ = now + time_between_trims;
  release_free_slots();
  ::malloc_trim(0);
  return resident_bytes();
}

void MemoryPool::watch(Nanos now) {
  Nanos due = next_look_.load(std::memory_order_relaxed);
  if (limits_.resident == 0 || now < due || !next_look_.compare_exchange_strong(due, now + time_between_looks)) return;
  // A compaction or a burst of firing takes as much under a tight cap as under a wide one, so it needs more margin.
  const std::uint64_t for_bursts = limits_.resident <= tight_cap ? limits_.resident / burst_divisor : 0;
  const std::uint64_t for_entries = std::min<std::uint64_t>(limits_.resident / 3, spare_entries * entry_bytes_);
  const std::uint64_t target = limits_.resident - for_bursts - for_entries;
  std::uint64_t resident = resident_bytes();
  const bool trims = resident > target && now >= next_trim_;
  if (trims) resident = resident_after_trimming(now);
  if (trims && resident > limits_.cap) {
    warn_once("the process has gone over its cap of " + size_text(limits_.cap) +
              ". Some things cannot spill, such as what functions allocate, very large values, and very many open "
              "windows' slices of time. Raise --memory if it lasts.");
  }
  const bool over = resident > target;
  if (over && !pressed_) ++excesses_;
  pressed_ = over;

  const std::size_t used = used_;
  if (!over) {
    const std::size_t affordable = std::min<std::uint64_t>(used + (target - resident) / 2, limits_.tables);
    tables_limit_ = std::max<std::size_t>(tables_limit_, affordable);
  } else if (trims) {
    const std::size_t affordable = used - std::min<std::uint64_t>(used, resident - target);
    tables_limit_ = std::clamp<std::size_t>(affordable, limits_.tables / 8, tables_limit_);
    wake_those_above_their_share();
  }
}

}  // namespace weir::detail
