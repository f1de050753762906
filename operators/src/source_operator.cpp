#include "source_operator.hpp"

#include <fmt/format.h>

#include "formats/src/format.hpp"

namespace weir::detail {
namespace {

constexpr auto list_name = "splits";
constexpr std::size_t most_open_readers = 64;
constexpr Nanos shortest_poll = 200'000;
constexpr Nanos longest_poll = 50 * nanos_per_milli;

Nanos after(Nanos now, std::optional<Duration> period) { return period ? now + nanos(*period) : never; }

}  // namespace

SourceTraits AnySource::traits() const { return {}; }

std::vector<SourceOperator::SavedSplit> SourceOperator::saved_splits(const OperatorSnapshot& snapshot) {
  // Taken in turn from each instance, so that dealing them out again leaves each where it was.
  std::vector<std::pair<std::size_t, SavedSplit>> found;
  for (const auto& instance : snapshot.instances) {
    for (const auto& list : instance.lists) {
      for (std::size_t i = 0; list.name == list_name && i < list.items.size(); ++i)
        found.emplace_back(i, from_bytes<SavedSplit>(list.items[i]));
    }
  }
  std::ranges::stable_sort(found, {}, [](const auto& entry) { return entry.first; });
  std::vector<SavedSplit> splits;
  splits.reserve(found.size());
  for (auto& [turn, split] : found) splits.push_back(std::move(split));
  return splits;
}

SourceOperator::SourceOperator(OperatorContext& context, std::unique_ptr<AnySource> source, TimeRules rules,
                               const RecordType& type, std::vector<std::string> all_splits, RateLimiter* rate_limiter)
    : Producer{context},
      source_{std::move(source)},
      traits_{source_->traits()},
      rules_{std::move(rules)},
      type_{type},
      known_{std::move(all_splits)},
      rate_limiter_{rate_limiter},
      pacing_{rules_.max_drift},
      saved_{context.state.list<SavedSplit>(list_name, Redistribution::all)} {
  std::map<std::string, SavedSplit> restored;
  for (auto& split : saved_) restored.emplace(split.name, split);
  for (std::size_t i = context.instance; i < known_.size(); i += context.parallelism) {
    splits_.emplace_back(rules_, restored.try_emplace(known_[i], SavedSplit{known_[i]}).first->second);
  }
}

void SourceOperator::start() {
  source_->start(instance_);
  next_period_ = after(context_.clock.steady(), rules_.period);
  next_discovery_ = after(context_.clock.steady(), traits_.discovery);
  // A source that once stopped at its present end may now be followed. A split that is really over says so again.
  if (traits_.discovery && std::ranges::any_of(splits_, [](const Split& split) { return split.saved.ended; })) {
    const auto listed = source_->splits({context_.parallelism, known_});
    const std::set<std::string> present{listed.begin(), listed.end()};
    for (auto& split : splits_) split.saved.ended = split.saved.ended && !present.contains(split.saved.name);
  }
  // A position such as "the latest" must be fixed before the first checkpoint.
  for (auto& split : splits_) {
    if (!split.saved.ended && !traits_.reopenable) open(split);
  }
  update_watermark();
}

void SourceOperator::discover() {
  const std::set<std::string> known{known_.begin(), known_.end()};
  std::vector<std::string> listed;
  try {
    listed = source_->splits({context_.parallelism, known_});
  } catch (const TransientError&) {
    // The readers report a server that is away; new splits are found when it is back.
  }
  for (auto& name : listed) {
    if (known.contains(name)) continue;
    if (hash_bytes(name) % context_.parallelism == context_.instance) splits_.emplace_back(rules_, SavedSplit{name});
    known_.push_back(std::move(name));
  }
  next_discovery_ = after(context_.clock.steady(), traits_.discovery);
  update_watermark();
}

void SourceOperator::on_period() {
  for (auto& split : splits_) split.generator.on_period(context_.clock.wall());
  next_period_ = after(context_.clock.steady(), rules_.period);
  update_watermark();
}

SourceOperator::Split* SourceOperator::furthest_behind() {
  // Without watermarks the splits take turns.
  const auto lag = [](const Split& split) { return std::pair{split.generator.watermark(), split.saved.records}; };
  Split* chosen = nullptr;
  for (auto& split : splits_) {
    if (!split.saved.ended && split.empty_in_round != round_ && (chosen == nullptr || lag(split) < lag(*chosen)))
      chosen = &split;
  }
  return chosen;
}

void SourceOperator::open(Split& split) {
  if (split.reader) return;
  if (traits_.reopenable) {
    std::erase_if(open_, [](const Split* other) { return !other->reader; });
    if (open_.size() == most_open_readers) {
      Split& closed =
          **std::ranges::max_element(open_, {}, [](const Split* other) { return other->generator.watermark(); });
      closed.saved.position = closed.reader->position();
      closed.reader.reset();
    }
    open_.push_back(&split);
  }
  split.reader = source_->open_reader(split.saved.name, split.saved.position);
}

StepResult SourceOperator::produce(std::size_t limit) {
  const Nanos now = context_.clock.steady();
  next_look_ = never;
  awaited_ = nullptr;
  may_wait_ = false;
  if (now >= next_discovery_) discover();
  if (now >= next_period_) on_period();
  if (!traits_.discovery && std::ranges::all_of(splits_, [](const Split& split) { return split.saved.ended; })) {
    ended_ = true;
    return StepResult::ended;
  }
  if (pacing_.must_pause(watermark_)) return rest(never);
  if (rate_limiter_ != nullptr) {
    Nanos ready_at = 0;
    limit = rate_limiter_->allowance(now, limit, ready_at);
    if (limit == 0) return rest(ready_at);
  }

  // Splits that were caught up get another look now and then, even while another has a backlog.
  ++reads_in_round_;
  if (reads_in_round_ > splits_.size()) {
    reads_in_round_ = 0;
    ++round_;
  }
  while (Split* split = furthest_behind()) {
    const auto [status, taken] = read(*split, limit);
    if (rate_limiter_ != nullptr) rate_limiter_->spend(taken);
    if (status == ReadStatus::caught_up) split->empty_in_round = round_;
    pacing_.on_read(taken, watermark_, furthest_behind() == nullptr);
    if (taken > 0 || status == ReadStatus::end) {
      poll_pause_ = 0;
      return StepResult::worked;
    }
    awaited_ = split;
    if (status != ReadStatus::more) continue;
    // Only watermarks are a reason to wait for one split while another has records.
    if (rules_.makes_watermarks()) break;
    split->empty_in_round = round_;
  }
  ++round_;
  poll_pause_ = std::clamp(poll_pause_ * 2, shortest_poll, longest_poll);
  const Nanos asked = std::exchange(retry_at_, never);
  may_wait_ = asked == never;
  return rest(may_wait_ ? now + poll_pause_ : asked);
}

StepResult SourceOperator::rest(Nanos until) {
  next_look_ = std::min({until, next_period_, next_discovery_});
  return StepResult::nothing;
}

bool SourceOperator::wait() {
  if (!may_wait_ || awaited_ == nullptr || !awaited_->reader) return false;
  // Only one reader can be waited on, so with several the wait is as short as a poll.
  const Nanos until = splits_.size() == 1 ? std::min(next_period_, context_.clock.steady() + longest_poll) : next_look_;
  return awaited_->reader->wait(Duration{std::max<Nanos>((until - context_.clock.steady()) / nanos_per_milli, 1)});
}

SourceOperator::Read SourceOperator::read(Split& split, std::size_t limit) {
  open(split);
  Batch& batch = *context_.ports[0].batch;
  const std::size_t first = batch.size();
  const auto rejected_before = context_.metrics.records.rejected;
  const auto on_reject = [&](BadRecord record) { reject(std::move(record)); };
  ReadCall call{batch, std::min(limit, context_.ports[0].room - first), on_reject, {}};
  const auto status = split.reader->read_records(call);
  if (call.retry_after) retry_at_ = std::min(retry_at_, context_.clock.steady() + *call.retry_after);
  const Read done{status, batch.size() - first + (context_.metrics.records.rejected - rejected_before)};

  follow_times(split, first, status);
  split.saved.records += done.records;
  context_.metrics.records.in += done.records;
  follow_silence(split, done);
  if (status == ReadStatus::end) {
    split.saved.ended = true;
    split.saved.position = split.reader->position();
    if (traits_.reopenable) split.reader.reset();
  }
  update_watermark();
  return done;
}

/// Gives the records from `first` on their times, and marks where among them the instance's watermark rises.
void SourceOperator::follow_times(Split& split, std::size_t first, ReadStatus status) {
  Batch& batch = *context_.ports[0].batch;
  stamp(rules_, batch, first, context_.clock);
  const auto read_count = batch.size() - first;
  if (rules_.max_future) reject_future(split, first);
  if (rules_.origin == TimeRules::Origin::none) return;

  const std::span<const Millis> times{batch.times() + first, batch.times() + batch.size()};
  const bool places_known = times.size() == read_count;
  const auto place = [&](std::size_t index) { return places_known ? where(split, index) : split.saved.name; };
  const Millis largest_before = split.generator.largest();
  if (largest_before == min_time && !times.empty()) check_time_unit(context_, times.front(), place(0));
  const Millis others = smallest_watermark(&split);
  split.generator.observe(batch, first,
                          [&](std::size_t position, Millis mark) { emit(position, std::min(mark, others)); });
  const Millis largest = split.generator.largest();
  const auto new_largest = largest > largest_before ? std::optional{largest} : std::nullopt;
  split.jump.observe(context_, times, new_largest, split.generator.bound(), status != ReadStatus::more, place);
}

/// Only a split that is caught up can be idle. One with a backlog would come back with records that are late.
void SourceOperator::follow_silence(Split& split, Read read) {
  if (read.records > 0 || read.status != ReadStatus::caught_up) {
    split.quiet_since.reset();
    split.idle = false;
    return;
  }
  const Millis now = context_.clock.wall();
  split.quiet_since = split.quiet_since.value_or(now);
  split.generator.on_silence(*split.quiet_since, now);
  split.idle = rules_.idle && now - *split.quiet_since >= rules_.idle->count();
}

void SourceOperator::reject(BadRecord record) {
  const Output<BadRecord> rejected{context_.ports[1]};
  if (!rejected.connected()) {
    throw Error{
        fmt::format("{}: {}.\nFix the record, or set bad records aside: --bad-output DIR, or rejected() in code.",
                    printable(record.where), record.cause)};
  }
  ++context_.metrics.records.rejected;
  rejected.push(std::move(record), min_time);
}

void SourceOperator::reject_future(Split& split, std::size_t first) {
  Batch& batch = *context_.ports[0].batch;
  const Millis latest = saturating_add(context_.clock.wall(), rules_.max_future->count());
  if (std::all_of(batch.times() + first, batch.times() + batch.size(), [&](Millis time) { return time <= latest; }))
    return;
  const auto read = type_.make_batch();
  read->move_from(batch, first, batch.size());
  batch.truncate(first);
  const auto encoder = type_.encodable() ? make_encoder(Format::json, type_) : nullptr;
  for (std::size_t i = 0; i < read->size(); ++i) {
    const Millis time = read->times()[i];
    if (time <= latest) {
      batch.move_from(*read, i, i + 1);
      continue;
    }
    BadRecord bad{where(split, i),
                  fmt::format("its time, {}, is more than {} ahead of the clock", format_time(timestamp(time)),
                              format_duration(*rules_.max_future)),
                  {}};
    if (encoder) encoder->encode_message(*read, i, bad.text);
    reject(std::move(bad));
  }
}

std::string SourceOperator::where(const Split& split, std::size_t index) const {
  auto place = split.reader->where(index);
  return place.empty() ? fmt::format("record {} of split {}", split.saved.records + index + 1, split.saved.name)
                       : place;
}

Millis SourceOperator::smallest_watermark(const Split* except) const {
  Millis smallest = max_time;
  for (const auto& split : splits_) {
    if (&split != except && !split.saved.ended && !split.idle)
      smallest = std::min(smallest, split.generator.watermark());
  }
  return smallest;
}

void SourceOperator::update_watermark() {
  const bool any_active =
      std::ranges::any_of(splits_, [](const Split& split) { return !split.saved.ended && !split.idle; });
  Millis watermark = any_active ? smallest_watermark(nullptr) : min_time;
  for (const auto& split : splits_) {
    if (!any_active) watermark = std::max(watermark, split.generator.watermark());
  }
  emit(context_.ports[0].batch->size(), watermark);
  context_.idle = !any_active && (traits_.discovery || std::ranges::any_of(splits_, &Split::idle));
}

void SourceOperator::emit(std::size_t position, Millis watermark) {
  if (watermark <= watermark_) return;
  watermark_ = watermark;
  context_.ports[0].batch->mark(position, watermark);
}

std::optional<SourceProgress> SourceOperator::take_progress() {
  return pacing_.take_progress(watermark_, !ended_ && !context_.idle);
}

void SourceOperator::before_snapshot(CheckpointId id) {
  saved_.clear();
  auto& positions = uncommitted_.emplace_back(id, std::vector<std::string>{}).second;
  for (auto& split : splits_) {
    if (split.reader) split.saved.position = split.reader->position();
    split.saved.time = split.generator.save();
    saved_.push_back(split.saved);
    positions.push_back(split.saved.position);
  }
}

void SourceOperator::commit(CheckpointId id) {
  for (; !uncommitted_.empty() && uncommitted_.front().first <= id; uncommitted_.pop_front()) {
    const auto& [taken_at, positions] = uncommitted_.front();
    for (std::size_t i = 0; taken_at == id && i < positions.size(); ++i) {
      if (splits_[i].reader) splits_[i].reader->committed(positions[i]);
    }
  }
}

void SourceOperator::report() {
  auto& metrics = context_.metrics;
  metrics.watermark = known_time(watermark_);
  metrics.splits.resize(splits_.size());
  for (std::size_t i = 0; i < splits_.size(); ++i) {
    const Split& split = splits_[i];
    metrics.splits[i] = {.name = split.saved.name,
                         .records = split.saved.records,
                         .watermark = known_time(split.generator.watermark()),
                         .backlog = split.reader ? split.reader->backlog() : std::nullopt,
                         .quiet_since = known_time(split.quiet_since.value_or(min_time)),
                         .idle = split.idle,
                         .ended = split.saved.ended};
  }
}

}  // namespace weir::detail
