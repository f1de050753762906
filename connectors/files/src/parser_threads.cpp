#include "parser_threads.hpp"

#include <algorithm>
#include <boost/asio/packaged_task.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <thread>

#include "core/src/threads.hpp"

namespace weir::detail {

std::size_t parser_thread_count() {
  static const std::size_t count = std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
  return count;
}

std::future<void> on_parser_thread(std::packaged_task<void()> work) {
  // Never destroyed: a job may outlive main's statics.
  static auto* const threads = [] {
    require_threads(parser_thread_count());
    return new boost::asio::thread_pool{parser_thread_count()};
  }();
  return boost::asio::post(*threads, std::move(work));
}

}  // namespace weir::detail
