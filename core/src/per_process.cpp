#include "per_process.hpp"

#include <pthread.h>

namespace weir::detail {

std::uint64_t fork_depth() {
  static std::uint64_t depth = 0;
  [[maybe_unused]] static const int registered = ::pthread_atfork(nullptr, nullptr, [] { ++depth; });
  return depth;
}

}  // namespace weir::detail
