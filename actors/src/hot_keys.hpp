#pragma once

#include <array>

#include "operators/src/combiner.hpp"
#include "weir/metrics.hpp"

namespace weir::detail {

/// Finds the keys with the largest share of an actor's recent records: the space-saving algorithm, on a sample.
class HotKeys {
public:
  void sample(Batch& batch, const Partitioner& partitioner);
  /// The same for partials, each of which counts as its records.
  void sample(Batch& partials, const Combining& combining);
  std::vector<HotKey> top() const;

private:
  struct Counter {
    Tag tag = 0;
    std::uint32_t count = 0;
    /// The part of the count that was taken over from another key.
    std::uint32_t inherited = 0;
    std::optional<std::string> key;
  };

  void draw(Batch& batch, std::size_t index, const Partitioner& partitioner);

  std::array<Counter, 16> counters_;
  std::uint32_t samples_ = 0;
  std::uint64_t drawn_ = 0;
  std::size_t skip_ = 0;
};

}  // namespace weir::detail
