#include "slice_combiner.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t most_totals = 1 << 18;
constexpr std::size_t most_waste = 1 << 18;
/// Looking at this many keys without records costs about as much as one partial saves.
constexpr std::size_t waste_forgiven_per_partial = 8;

}  // namespace

CombinerKernel::~CombinerKernel() = default;

void PartialBatches::send_the_rest() {
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    if (lanes[lane]) send(lane, std::move(lanes[lane]));
  }
}

bool SliceCombiner::admit(Millis time, Millis watermark) {
  // A time that is out of range or between windows is for the receiver to report.
  if (time > latest_window_time || time < -latest_window_time) return false;
  const Millis first = spec_.first_start(time);
  const Millis closes = first + spec_.size - 1;
  if (first > time || closes <= watermark) return false;

  Slice& slice = slices_[spec_.slice_of(time)];
  if (!slice.totals) {
    if (spares_.empty()) spares_.push_back(kernel_->make_totals());
    slice = {closes, std::move(spares_.back())};
    spares_.pop_back();
  }
  cache_.remember(spec_.last_start(time), time, slice.totals.get());
  return true;
}

std::size_t SliceCombiner::take(Batch& batch, std::size_t from, std::size_t to) {
  return kernel_->add(batch, from, to, cache_, [this] { return full(); });
}

bool SliceCombiner::full() const {
  const std::size_t keys = kernel_->known_keys();
  const std::size_t slices = slices_.size() + spares_.size();
  const bool too_large = slices * keys > most_totals || (keys > 0 && kernel_->bytes(slices) > most_bytes_);
  return keys == KeyNumbers<None>::most_keys || too_large || wasted_ > most_waste;
}

std::size_t SliceCombiner::release(Millis watermark, PartialBatches& partials) {
  if (slices_.empty() || watermark < due()) return 0;
  const bool was_full = full();
  cache_.clear();
  std::size_t released = 0;
  while (!slices_.empty() && due() <= watermark) {
    auto& [name, slice] = *slices_.begin();
    const std::size_t of_slice = kernel_->release(*slice.totals, name, partials);
    released += of_slice;
    wasted_ += kernel_->known_keys();
    wasted_ -= std::min(wasted_, of_slice * waste_forgiven_per_partial);
    spares_.push_back(std::move(slice.totals));
    slices_.erase(slices_.begin());
  }
  if (slices_.empty() && was_full) {
    spares_.clear();
    kernel_->forget_keys();
    wasted_ = 0;
  }
  return released;
}

}  // namespace weir::detail
