// Loaded with LD_PRELOAD, this counts how often each mutex is locked. At exit it prints the sum and the highest count.
#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdio>

namespace {

struct Count {
  std::atomic<const void*> mutex;
  std::atomic<unsigned long> times;
};
std::array<Count, 1 << 16> counts;

void note(const void* mutex) {
  const std::size_t home = reinterpret_cast<std::uintptr_t>(mutex) * 0x9E3779B97F4A7C15 >> 48;
  for (std::size_t step = 0; step < counts.size(); ++step) {
    Count& count = counts[(home + step) % counts.size()];
    const void* found = nullptr;
    if (!count.mutex.compare_exchange_strong(found, mutex) && found != mutex) continue;
    ++count.times;
    return;
  }
}

[[gnu::destructor]] void report() {
  unsigned long all = 0;
  unsigned long most = 0;
  for (const Count& count : counts) {
    all += count.times;
    most = std::max(most, count.times.load());
  }
  std::printf("{\"locks\":%lu,\"of_one_mutex\":%lu}\n", all, most);
}

}  // namespace

extern "C" int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  static const auto lock = reinterpret_cast<int (*)(pthread_mutex_t*)>(dlsym(RTLD_NEXT, "pthread_mutex_lock"));
  note(mutex);
  return lock(mutex);
}
