#include "weir/detail/combiner.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t most_totals = 1 << 18;
constexpr std::size_t most_waste = 1 << 18;
/// A partial costs about as much as this many records save.
constexpr std::int64_t break_even = 4;
constexpr std::int64_t largest_gain = 1 << 20;
constexpr std::int64_t largest_loss = 1 << 15;
constexpr std::int64_t declined_per_lost = 256;

}  // namespace

bool Combiner::admit(Millis time, Millis watermark) {
  gain_ -= break_even;
  if (time > latest_window_time || time < -latest_window_time) return false;
  const Millis first = spec_.first_start(time);
  const Millis closes = first + spec_.size - 1;
  if (first > time || closes <= watermark) return false;
  const Millis name = spec_.slice_of(time);
  auto& slice = slices_[name];
  if (!slice) {
    if (spares_.empty()) spares_.push_back(make_slice());
    slice = std::move(spares_.back());
    spares_.pop_back();
    slice->name = name;
    slice->closes = closes;
  }
  cache_.remember(spec_.last_start(time), time, slice.get());
  return true;
}

std::size_t Combiner::take(Batch& batch, std::size_t from, std::size_t to) {
  const std::size_t end = add(batch, from, to);
  gain_ += static_cast<std::int64_t>(end - from);
  return end;
}

bool Combiner::full() const {
  return known_keys() == KeyNumbers<None>::most_keys ||
         (slices_.size() + spares_.size()) * known_keys() > most_totals || wasted_ > most_waste;
}

void Combiner::release(Millis watermark, Outbox& outbox, Send send) {
  if (slices_.empty() || watermark < due()) return;
  const bool was_full = full();
  cache_.clear();
  for (; !slices_.empty() && due() <= watermark; slices_.erase(slices_.begin())) {
    auto& slice = slices_.begin()->second;
    const std::size_t drained = drain(*slice, outbox, send);
    gain_ -= static_cast<std::int64_t>(drained) * break_even;
    wasted_ += known_keys();
    wasted_ -= std::min(wasted_, drained * 8);
    spares_.push_back(std::move(slice));
  }
  if (slices_.empty() && was_full) {
    spares_.clear();
    forget_keys();
    wasted_ = 0;
  }
  for (std::size_t lane = 0; lane < outbox.lanes.size(); ++lane) {
    if (outbox.lanes[lane]) send(lane, std::move(outbox.lanes[lane]));
  }
}

bool Combiner::pays(std::size_t records) {
  if (to_decline_ > 0) {
    to_decline_ -= static_cast<std::int64_t>(records);
    gain_ = 0;
  } else if (gain_ < -largest_loss) {
    to_decline_ = -gain_ * declined_per_lost;
  }
  gain_ = std::min(gain_, largest_gain);
  return to_decline_ <= 0;
}

}  // namespace weir::detail
