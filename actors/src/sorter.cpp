#include "sorter.hpp"

#include <algorithm>

namespace weir::detail {

bool Sorter::comes_after(const Run& a, const Run& b) {
  const PlaceView one = a.place();
  const PlaceView other = b.place();
  return other < one || (a.arrival > b.arrival && !(one < other));
}

void Sorter::add(const std::shared_ptr<Batch>& batch, std::size_t edge, std::size_t from, std::size_t to) {
  size_ += to - from;
  while (from < to) {
    std::size_t end = from + 1;
    while (end < to && !(place_of(*batch, end) < place_of(*batch, end - 1))) ++end;
    runs_.push_back({batch, edge, from, end, arrivals_++});
    std::ranges::push_heap(runs_, comes_after);
    from = end;
  }
}

std::size_t Sorter::end_of_turn(PlaceView bound, std::size_t most) const {
  // The second lowest of a heap is one of these two.
  for (std::size_t child = 1; child < std::min<std::size_t>(runs_.size(), 3); ++child)
    bound = std::min(bound, runs_[child].place());
  const Run& run = first();
  const std::size_t last = std::min(run.to, run.from + most);
  if (place_of(*run.batch, last - 1) < bound) return last;
  std::size_t end = run.from + 1;
  while (end < last && place_of(*run.batch, end) < bound) ++end;
  return end;
}

void Sorter::drop_until(std::size_t until) {
  std::ranges::pop_heap(runs_, comes_after);
  Run& run = runs_.back();
  size_ -= until - run.from;
  run.from = until;
  if (run.from == run.to) runs_.pop_back();
  else std::ranges::push_heap(runs_, comes_after);
}

}  // namespace weir::detail
