#include "source_operator.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t records_per_milestone = 16'384;
constexpr std::size_t most_milestones_ahead = 12;

}  // namespace

std::size_t Pacer::allowance(Nanos now, std::size_t wanted, Nanos& ready_at) {
  // After a stall it catches up on this much at most, so that the pace stays even.
  constexpr double longest_catch_up = 20e6;
  constexpr double shortest_pause = 200e3;
  const std::lock_guard lock{mutex_};
  const auto present = static_cast<double>(now);
  next_ = std::max(next_.value_or(present), present - longest_catch_up);
  if (*next_ <= present) return std::min(wanted, static_cast<std::size_t>((present - *next_) / interval_) + 1);
  ready_at = static_cast<Nanos>(std::max(*next_, present + shortest_pause)) + 1;
  return 0;
}

void Pacer::spend(std::size_t records) {
  const std::lock_guard lock{mutex_};
  next_ = next_.value_or(0) + interval_ * static_cast<double>(records);
}

void Alignment::on_read(std::size_t records, Millis watermark, bool caught_up) {
  if (!group_) return;
  since_caught_up_ = caught_up ? 0 : since_caught_up_ + records;
  since_milestone_ += records;
  if (since_milestone_ < records_per_milestone) return;
  since_milestone_ = 0;
  milestones_.push_back(watermark);
  worth_telling_ = true;
}

// The lead is counted in records, which needs no setting and bounds what waits in state, whatever the data's density.
bool Alignment::ahead(Millis watermark) {
  if (!group_) return false;
  while (!milestones_.empty() && milestones_.front() <= group_->backlogged) milestones_.pop_front();
  const bool drifted = max_drift_ && watermark > saturating_add(group_->active, max_drift_->count());
  const bool pause = drifted || milestones_.size() > most_milestones_ahead;
  worth_telling_ = worth_telling_ || pause;
  return pause;
}

std::optional<SourceProgress> Alignment::take_progress(Millis watermark, bool active) {
  const SourceProgress now{watermark, active && since_caught_up_ >= records_per_milestone, active};
  // Another source may be pausing on a drift bound, so a watermark that has settled is always told.
  const bool settled = since_caught_up_ == 0;
  const bool news =
      worth_telling_ || settled || max_drift_ || now.backlogged != told_.backlogged || now.active != told_.active;
  worth_telling_ = false;
  if (!group_ || !news || now == told_) return std::nullopt;
  return told_ = now;
}

}  // namespace weir::detail
