#pragma once

#include "core/src/places.hpp"

namespace weir::detail {

/// Holds records, and gives them back in the order of their places.
///
/// Records stay in the batches that they came in. A *run* is some neighbours whose places rise, as those of one read
/// do, and the runs are a heap. So sorting costs a comparison for each record, and a step of the heap for each time
/// that another split has its turn.
class Sorter {
public:
  struct Run {
    std::shared_ptr<Batch> batch;
    /// Among the inputs of the vertex.
    std::size_t edge = 0;
    std::size_t from = 0;
    std::size_t to = 0;
    /// It orders records that have no places, as after a restore from a run that was not repeatable.
    std::uint64_t arrival = 0;

    PlaceView place() const { return place_of(*batch, from); }
  };

  bool empty() const { return runs_.empty(); }
  std::size_t size() const { return size_; }
  /// In no order.
  const std::vector<Run>& runs() const { return runs_; }

  /// The batch may still grow.
  void add(const std::shared_ptr<Batch>& batch, std::size_t edge, std::size_t from, std::size_t to);
  /// The run that has the lowest place. There must be one.
  const Run& first() const { return runs_.front(); }
  /// Where the first run's turn ends, if it may give `most` records, and none from `bound` on. Its first is below that.
  std::size_t end_of_turn(PlaceView bound, std::size_t most) const;
  /// Drops the first run's records up to `until`.
  void drop_until(std::size_t until);

private:
  static bool comes_after(const Run& a, const Run& b);

  std::vector<Run> runs_;
  std::size_t size_ = 0;
  std::uint64_t arrivals_ = 0;
};

}  // namespace weir::detail
