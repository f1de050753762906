#pragma once

#include <future>

namespace weir::detail {

std::size_t parser_thread_count();

/// Runs `work` on one of the threads that all files of the process share.
std::future<void> on_parser_thread(std::packaged_task<void()> work);

}  // namespace weir::detail
