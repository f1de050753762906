#pragma once

#include <cstdint>
#include <random>

namespace weir::detail {

/// The same numbers on every standard library, so that a seed replays anywhere.
class Random {
public:
  explicit Random(std::uint64_t seed) : engine_{seed} {}

  std::int64_t between(std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(engine_() % static_cast<std::uint64_t>(most - least + 1));
  }
  /// From 1 to `most`.
  std::uint32_t up_to(std::int64_t most) { return static_cast<std::uint32_t>(between(1, most)); }
  /// From 0 to `count` - 1.
  std::size_t index(std::size_t count) { return engine_() % count; }
  bool one_in(std::int64_t count) { return between(1, count) == 1; }

private:
  std::mt19937_64 engine_;
};

}  // namespace weir::detail
