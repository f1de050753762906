#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace weir::detail {

/// Where answers to requests wait, from any thread, for the operator to take them.
template <class Out>
struct Replies {
  struct Answer {
    std::uint64_t request;
    std::uint32_t attempt;
    std::optional<Out> value;
    std::string error;
  };

  std::mutex mutex;
  std::vector<Answer> answers;
  std::function<void()> wake;
};

}  // namespace weir::detail
