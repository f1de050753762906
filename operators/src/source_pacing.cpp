#include "source_pacing.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t records_per_milestone = 16'384;
constexpr std::size_t most_milestones_ahead = 12;

}  // namespace

void SourcePacing::on_read(std::size_t records, Millis watermark, bool caught_up) {
  if (!group_) return;
  since_caught_up_ = caught_up ? 0 : since_caught_up_ + records;
  since_milestone_ += records;
  if (since_milestone_ < records_per_milestone) return;
  since_milestone_ = 0;
  milestones_.push_back(watermark);
  worth_telling_ = true;
}

bool SourcePacing::must_pause(Millis watermark) {
  if (!group_) return false;
  while (!milestones_.empty() && milestones_.front() <= group_->backlogged) milestones_.pop_front();
  const bool drifted = max_drift_ && watermark > saturating_add(group_->active, max_drift_->count());
  const bool pause = drifted || milestones_.size() > most_milestones_ahead;
  worth_telling_ = worth_telling_ || pause;
  return pause;
}

std::optional<SourceProgress> SourcePacing::take_progress(Millis watermark, bool active, std::string front) {
  SourceProgress now{.watermark = watermark,
                     .backlogged = active && since_caught_up_ >= records_per_milestone,
                     .active = active,
                     .front = std::move(front)};
  const bool changed_its_part = now.backlogged != told_.backlogged || now.active != told_.active;
  // Another source may be pausing on a drift bound, so a watermark that has settled is always told.
  const bool each_watermark_matters = since_caught_up_ == 0 || max_drift_;
  const bool news = worth_telling_ || changed_its_part || each_watermark_matters;
  worth_telling_ = false;
  if (!group_ || !news || now == told_) return std::nullopt;
  told_ = now;
  return now;
}

}  // namespace weir::detail
