#include "split_schedule.hpp"

namespace weir::detail {

Split& SplitSchedule::add(const TimeRules& rules, SavedSplit saved) {
  Split& split = splits_.emplace_back(rules, std::move(saved));
  split.number_ = added_++;
  update(split);
  return split;
}

void SplitSchedule::move(Order& order, std::optional<Split::Rank>& from, std::optional<Split::Rank> to) {
  if (from == to) return;
  auto node = from ? order.extract(*from) : Order::node_type{};
  if (to && node) {
    node.value() = *to;
    order.insert(std::move(node));
  } else if (to) {
    order.insert(*to);
  }
  from = to;
}

void SplitSchedule::update(Split& split) {
  const auto standing = split.standing();
  const bool unended = !split.saved.ended && !standing.gone;
  if (unended != split.counted_as_unended_) unended_ = unended ? unended_ + 1 : unended_ - 1;
  split.counted_as_unended_ = unended;

  const Split::Rank rank{split.generator.watermark(), split.label_, split.saved.records, split.number_, &split};
  const bool ready = unended && !standing.asleep && !split.resting_ && !split.kept_open;
  const bool holds = unended && standing.holds_watermark && !split.idle;
  move(ready_, split.ready_, ready ? std::optional{rank} : std::nullopt);
  move(holding_, split.holding_, holds ? std::optional{rank} : std::nullopt);
  largest_watermark_ = std::max(largest_watermark_, rank.watermark);
}

void SplitSchedule::set_label(Split& split, std::string label) {
  if (label == split.label_) return;
  move(ready_, split.ready_, std::nullopt);
  move(holding_, split.holding_, std::nullopt);
  split.label_ = std::move(label);
  update(split);
}

void SplitSchedule::rest(Split& split) {
  if (!split.resting_ && !split.standing().asleep) {
    split.resting_ = true;
    resting_.push_back(&split);
  }
  update(split);
}

void SplitSchedule::start_round() {
  for (Split* split : resting_) {
    split->resting_ = false;
    update(*split);
  }
  resting_.clear();
}

void SplitSchedule::remove_gone() {
  start_round();
  splits_.remove_if([&](Split& split) {
    update(split);
    return split.standing().gone;
  });
}

Millis SplitSchedule::smallest_watermark(const Split* except) const {
  auto first = holding_.begin();
  if (first != holding_.end() && first->split == except) ++first;
  return first == holding_.end() ? max_time : first->watermark;
}

std::vector<const Split*> SplitSchedule::most_notable(std::size_t most) const {
  std::vector<const Split*> chosen;
  const bool too_many = splits_.size() > most;
  for (auto rank = holding_.begin(); too_many && rank != holding_.end() && chosen.size() < most; ++rank)
    chosen.push_back(rank->split);
  for (auto split = splits_.rbegin(); too_many && split != splits_.rend() && chosen.size() < most; ++split) {
    if (!split->holding_) chosen.push_back(&*split);
  }
  if (too_many) return chosen;
  for (const Split& split : splits_) chosen.push_back(&split);
  return chosen;
}

std::optional<double> SplitSchedule::share_read() {
  double size = 0, left = 0, measured = 0, unopened = 0;
  for (Split& split : splits_) {
    const bool is_done = split.saved.ended || split.kept_open;
    if (!is_done) split.measure();
    if (split.backlog) {
      ++measured;
      size += static_cast<double>(split.largest_backlog);
      if (!is_done) left += static_cast<double>(*split.backlog);
    } else if (!is_done) {
      if (split.reader) return std::nullopt;
      ++unopened;
    }
  }
  if (size == 0) return std::nullopt;
  const double unseen = size / measured * unopened;
  return (size - left) / (size + unseen);
}

}  // namespace weir::detail
