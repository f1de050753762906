#pragma once

#include <cstddef>
#include <functional>
#include <thread>

namespace weir::detail {

/// Starts a thread. Throws an Error with the remedy if the system has none to give.
std::thread start_thread(std::function<void()> work);

/// Throws that Error unless so many more threads can run at once. It goes ahead of making a library's pool, which hangs
/// or aborts when it gets only some of its threads.
void require_threads(std::size_t count);

}  // namespace weir::detail
