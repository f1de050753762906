#include "weir/detail/timer_queue.hpp"

#include "store.hpp"

namespace weir::detail {

TimerQueueBase::~TimerQueueBase() = default;

void TimerQueueBase::adopt(const Address& address, std::string_view, bool fits) {
  if (unloaded_) return;
  if (fits) add_stored(address);
  else spill_from(address.space);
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
  context_.store.scan(from, Address::end_of(context_.id, max_time), [&](std::string_view key, std::string_view) {
    const auto address = Address::parse(key);
    if (loaded == entries_per_load) {
      unloaded_ = key;
      unloaded_time_ = address.space;
      return false;
    }
    add_stored(address);
    ++loaded;
    return true;
  });
}

}  // namespace weir::detail
