#pragma once

#include <algorithm>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace weir::detail {

/// What all copies of a source know of a job that starts with no offsets. After a restore it holds no split.
class KafkaFirstRead {
public:
  void begin(const std::vector<std::string>& splits) {
    const std::scoped_lock lock{mutex_};
    splits_ = {splits.begin(), splits.end()};
    ended_ = 0;
    decoded_ = false;
  }

  /// A split has ended. After the last one, returns the named fields that no record of the topic had.
  std::vector<std::string> end(bool decoded, const std::vector<std::string>& never_seen) {
    const std::scoped_lock lock{mutex_};
    if (decoded) {
      if (!decoded_) never_seen_ = never_seen;
      decoded_ = true;
      std::erase_if(never_seen_, [&](const auto& name) { return std::ranges::count(never_seen, name) == 0; });
    }
    ++ended_;
    return ended_ == splits_.size() && decoded_ ? never_seen_ : std::vector<std::string>{};
  }

private:
  std::mutex mutex_;
  std::set<std::string> splits_;
  std::size_t ended_ = 0;
  bool decoded_ = false;
  std::vector<std::string> never_seen_;
};

}  // namespace weir::detail
