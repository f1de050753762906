#include "threads.hpp"

#include <mutex>
#include <system_error>
#include <vector>

#include "weir/error.hpp"

namespace weir::detail {

std::thread start_thread(std::function<void()> work) {
  try {
    return std::thread{std::move(work)};
  } catch (const std::system_error& error) {
    throw Error{
        "cannot start a thread: " + error.code().message() +
        ". Lower --parallelism or --threads, or raise the limits on threads and memory (ulimit -u, ulimit -v)."};
  }
}

void require_threads(std::size_t count) {
  struct Trial {
    ~Trial() {
      gate.unlock();
      for (auto& thread : threads) thread.join();
    }
    std::mutex gate;
    std::vector<std::thread> threads;
  } trial;
  trial.gate.lock();
  trial.threads.reserve(count);
  while (trial.threads.size() < count)
    trial.threads.push_back(start_thread([&] { const std::lock_guard passed{trial.gate}; }));
}

}  // namespace weir::detail
