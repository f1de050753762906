#include "weir/detail/timer_queue.hpp"

#include "store_reader.hpp"

namespace weir::detail {

TimerQueueBase::~TimerQueueBase() = default;

void TimerQueueBase::adopt_store(std::size_t bytes) {
  spill_from(min_time);
  // The first load also finds out whether there is any entry, and when it is due.
  do load();
  while (unloaded_ && memory_bytes(Estimate::exact) < bytes);
}

void TimerQueueBase::spill_from(Millis time) {
  unloaded_ = Address::bound(context_.id, time);
  unloaded_time_ = time;
}

void TimerQueueBase::load() {
  constexpr std::size_t entries_per_load = 1024;
  const std::string from = std::move(*unloaded_);
  unloaded_.reset();
  std::size_t loaded = 0;
  std::size_t bytes = 0;
  StoreReader {
    context_.backing
  } -> scan(from, Address::end_of(context_.id), [&](std::string_view key, std::string_view) {
    const auto address = Address::parse(key);
    if (loaded == entries_per_load || bytes >= most_bytes_read_at_once) {
      unloaded_ = key;
      unloaded_time_ = address.space;
      return false;
    }
    add_stored(address);
    ++loaded;
    bytes += key.size();
    return true;
  });
}

}  // namespace weir::detail
