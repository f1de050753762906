#pragma once

#include <array>

#include "weir/detail/window_spec.hpp"

namespace weir::detail {

/// Finds the slices that take on-time records with a multiplication, where the exact way needs divisions and a tree.
class SliceCache {
public:
  explicit SliceCache(const WindowSpec& spec);

  template <class Slice>
  [[gnu::always_inline]] Slice* find(Millis time) const {
    const Period& period = periods_[index_of(time)];
    const auto into = static_cast<std::uint64_t>(time) - static_cast<std::uint64_t>(period.start);
    return into < slide_ ? static_cast<Slice*>(period.slices[into >= cut_ ? 1 : 0]) : nullptr;
  }

  void remember(Millis period_start, Millis time, void* slice);
  void clear();

private:
  /// From one window's start to the next. A window's end cuts it in two, unless the slide divides the size.
  struct alignas(32) Period {
    Millis start = 0;
    std::array<void*, 2> slices{};
  };

  std::size_t index_of(Millis time) const {
    __extension__ using Wide = unsigned __int128;
    return static_cast<std::size_t>(Wide{static_cast<std::uint64_t>(time) - origin_} * reciprocal_ >> 64) %
           periods_.size();
  }

  std::uint64_t slide_;
  std::uint64_t cut_;
  std::uint64_t reciprocal_;
  std::uint64_t origin_ = 0;
  bool empty_ = true;
  std::array<Period, 64> periods_{};
};

}  // namespace weir::detail
