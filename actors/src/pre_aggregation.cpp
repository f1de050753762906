#include "pre_aggregation.hpp"

#include "core/src/invariant.hpp"
#include "core/src/places.hpp"

namespace weir::detail {

PreAggregation::PreAggregation(const Combining& combining, Sender& sender, Sizes sizes)
    : combining_{combining},
      sender_{sender},
      batch_size_{sizes.batch_size},
      combiner_{combining.make()},
      partials_{.lanes = std::vector<BatchPtr>(sizes.lanes),
                .limit = sizes.partials_per_batch,
                .send = [&sender](std::size_t lane, BatchPtr batch) { sender.send_partials(lane, std::move(batch)); }},
      receivers_(sizes.lanes) {
  combiner_->limit_memory(sizes.combiner_bytes);
}

bool PreAggregation::offer(Batch& batch, Millis watermark) {
  const auto floor = worth_combining(batch) ? highest_floor() : std::nullopt;
  if (floor) take(batch, watermark, *floor);
  else if (!batch.marks().empty()) release(batch.marks().back().watermark);
  return floor.has_value();
}

bool PreAggregation::worth_combining(const Batch& batch) {
  if (combining_.requested) return true;
  // Small batches mean that the job keeps up, and holding records would gain nothing.
  const bool backlog = batch.size() * 4 >= batch_size_;
  return backlog && gain_.pays(batch.size());
}

// Rule 1.
std::optional<Millis> PreAggregation::highest_floor() const {
  Millis highest = min_time;
  for (const Receiver& receiver : receivers_) {
    if (!receiver.floor) return std::nullopt;
    highest = std::max(highest, *receiver.floor);
  }
  return highest;
}

void PreAggregation::take(Batch& batch, Millis watermark, Millis floor) {
  const auto& marks = batch.marks();
  auto next_mark = marks.begin();
  std::size_t from = 0;
  std::size_t next_behind = first_behind(batch, 0, batch.size());
  while (true) {
    // Rule 3: catch up with the watermarks ahead of the next record, and release what they close.
    next_mark = std::partition_point(next_mark, marks.end(), [&](Mark mark) { return mark.position <= from; });
    if (next_mark != marks.begin()) watermark = std::max(watermark, std::prev(next_mark)->watermark);
    release(combiner_->full() ? max_time : watermark);
    if (from == batch.size()) return;

    // Rule 2.
    gain_.on_single_items(1);
    if (from > next_behind) next_behind = first_behind(batch, from, batch.size());
    if (from == next_behind || !combiner_->admit(batch.times()[from], std::max(watermark, floor))) {
      sender_.send_record(batch, from, watermark);
      ++from;
      continue;
    }

    // Watermarks that close nothing that is held change nothing, so one run goes up to the first that does.
    const auto closes_nothing = [due = combiner_->due()](Mark mark) { return mark.watermark < due; };
    const auto closing = std::partition_point(next_mark, marks.end(), closes_nothing);
    const std::size_t end_of_run = closing == marks.end() ? batch.size() : closing->position;
    const std::size_t end = combiner_->take(batch, from, std::min(end_of_run, next_behind));
    gain_.on_records_combined(end - from);
    from = end;
  }
}

void PreAggregation::release(Millis watermark) {
  if (watermark < combiner_->due()) return;
  gain_.on_single_items(combiner_->release(watermark, partials_));
  partials_.send_the_rest();
  invariant(combiner_->due() > watermark || combiner_->due() == max_time,
            "a combiner holds nothing that the watermark has closed");
}

void PreAggregation::on_credit(std::size_t lane, std::optional<Millis> floor) {
  Receiver& receiver = receivers_[lane];
  if (receiver.void_credits > 0) --receiver.void_credits;
  else receiver.floor = floor;
}

void PreAggregation::void_floor(std::size_t lane, std::size_t credits_to_come) {
  receivers_[lane] = {.floor = std::nullopt, .void_credits = credits_to_come};
}

}  // namespace weir::detail
