#include "source_order.hpp"

namespace weir::detail {
namespace {

/// In small records. A larger one counts for several.
constexpr std::size_t longest_lead = 65'536;
constexpr std::size_t small_record_bytes = 128;
constexpr std::size_t reports_per_lead = 8;

std::string front_of(Millis watermark, std::string_view label) {
  std::string front{label.starts_with(place_byte::table) ? '0' : '1'};
  append_key_order(front, watermark);
  return front.append(label);
}

}  // namespace

std::string SourceOrder::label_of(std::string_view split) const {
  return bare_label(place_byte::record, read_first_).append(split).append(1, '\0').append(source_);
}

std::string SourceOrder::last_front() { return front_of(max_time, last_place().split); }

void SourceOrder::place(Batch& batch, std::size_t from, PlaceView first, std::span<const Mark> rises) {
  if (from == batch.size()) return;
  const std::size_t weight = 1 + batch.bytes_of(from) / small_record_bytes;
  untold_ += (batch.size() - from) * weight;
  std::size_t placed = 0;
  Millis last_watermark = first.watermark;
  const auto place_until = [&](std::size_t to) {
    if (from == to) return;
    placed += place_run(batch, from, to, first);
    last_watermark = first.watermark;
    first.number += to - from;
    from = to;
  };
  for (const Mark rise : rises) {
    place_until(rise.position);
    first.watermark = rise.watermark;
    repeat_rise(batch, rise.watermark);
  }
  place_until(batch.size());
  if (placed == 0) return;
  ahead_.emplace(front_of(last_watermark, first.split), placed * weight);
  lead_ += placed * weight;
}

/// Returns how many got a place.
std::size_t SourceOrder::place_run(Batch& batch, std::size_t from, std::size_t to, PlaceView first) const {
  if (placing_ == Placing::all) {
    batch.make_places().put_run(from, first, to - from);
    return to - from;
  }
  std::size_t placed = 0;
  const Millis* const times = batch.times();
  const Millis first_ahead = first.watermark == min_time ? min_time : saturating_add(first.watermark, 2);
  for (std::size_t i = from; i < to; ++i) {
    if (times[i] >= first_ahead) [[likely]]
      continue;
    batch.make_places().put(i, {first.watermark, first.split, first.number + (i - from)});
    ++placed;
  }
  return placed;
}

void SourceOrder::repeat_rise(Batch& batch, Millis watermark) const {
  if (placing_ == Placing::all && watermark != min_time) batch.make_places().rises.push_back({watermark});
}

void SourceOrder::set_frontier(Batch& batch, PlaceView frontier) {
  front_ = front_of(frontier.watermark, frontier.split);
  if (!(frontier_ < frontier)) return;
  frontier_ = copy_of(frontier);
  batch.make_places().frontier = frontier_;
}

bool SourceOrder::may_read(const Split& split) {
  const std::string& horizon = group_front_ ? std::min(front_, *group_front_) : front_;
  for (; !ahead_.empty() && ahead_.top().first <= horizon; ahead_.pop()) lead_ -= ahead_.top().second;
  return lead_ < longest_lead || front_of(split.generator.watermark(), split.label()) <= horizon;
}

std::size_t SourceOrder::share_of_lead(std::size_t splits) {
  constexpr std::size_t least_worth_a_read = 64;
  return std::max(longest_lead / std::max<std::size_t>(splits, 1), least_worth_a_read);
}

bool SourceOrder::take_news() {
  if (untold_ < longest_lead / reports_per_lead) return false;
  untold_ = 0;
  return true;
}

}  // namespace weir::detail
