#include "parser_threads.hpp"

#include <algorithm>
#include <boost/asio/packaged_task.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <optional>
#include <thread>

#include "core/src/per_process.hpp"
#include "core/src/threads.hpp"

namespace weir::detail {

std::size_t parser_thread_count() {
  static const std::size_t count = std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
  return count;
}

std::future<void> on_parser_thread(std::packaged_task<void()> work) {
  struct Threads {
    Threads() {
      require_threads(parser_thread_count());
      pool.emplace(parser_thread_count());
    }
    std::optional<boost::asio::thread_pool> pool;
  };
  return boost::asio::post(*per_process<Threads>().pool, std::move(work));
}

}  // namespace weir::detail
