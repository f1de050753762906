#include "source_operator.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "formats/src/format.hpp"

namespace weir::detail {
namespace {

constexpr auto drained_note = "drained";
/// For one instance.
constexpr std::size_t most_open_readers = 64;
constexpr std::size_t most_reported_splits = 1000;
/// A drain reads the rest of a followed split only if it is no more than this, in the split's own unit.
constexpr std::uint64_t longest_rest_at_a_drain = 1 << 20;
constexpr Nanos shortest_poll = 200'000;
constexpr Nanos longest_poll = 50 * nanos_per_milli;

/// For all of a source's instances together. The rest of the job needs descriptors too.
std::size_t most_open_readers_in_all() {
  static const std::size_t most = std::min<std::size_t>(512, static_cast<std::size_t>(::sysconf(_SC_OPEN_MAX)) / 2);
  return most;
}

Nanos after(Nanos now, std::optional<Duration> period) { return period ? now + nanos(*period) : never; }

}  // namespace

SourceOperator::SourceOperator(OperatorContext& context, std::unique_ptr<AnySource> source,
                               const std::vector<SavedSplit>& all_splits, Settings settings)
    : Producer{context},
      source_{std::move(source)},
      traits_{source_->traits()},
      settings_{std::move(settings)},
      pacing_{rules_.max_drift},
      saved_{context.state.list<SavedSplit>(split_list_name, Redistribution::split)},
      ended_{settings_.job_finished || context.state.saved_note(drained_note)} {
  if (ended_) context.state.set_note(drained_note, "");
  if (settings_.placing != Placing::none) order_.emplace(settings_.placing, context.name, settings_.read_first);
  for (std::size_t i = context.instance; i < all_splits.size(); i += context.parallelism)
    label(splits_.add(rules_, all_splits[i]));
  if (follows_its_splits(*source_)) return;
  for (const auto& split : all_splits) known_.push_back(split.name);
}

void SourceOperator::start() {
  if (ended_) return;
  Batch& batch = *context_.ports[0].batch;
  if (rules_.from != min_time) emit(0, rules_.from - 1);
  if (order_) {
    for (const Split& split : splits_.all()) order_->repeat_rise(batch, split.generator.watermark());
    order_->repeat_rise(batch, watermark_);
    order_->set_frontier(batch, {watermark_, bare_label(place_byte::record, settings_.read_first)});
  }
  start_reading();
}

void SourceOperator::start_reading() {
  source_->start(instance_);
  next_period_ = after(context_.clock.steady(), rules_.period);
  if (follows_its_splits(*source_)) {
    follower_ = source_->runtime_extension()->make_follower(context_);
    for (Split& split : splits_.all()) {
      auto reader = follower_->adopt(split.saved);
      split.followed = reader.get();
      split.reader = std::move(reader);
      split.saved.ended = false;
    }
    // The watermark waits for the first look, which may find splits that are further behind.
    next_discovery_ = 0;
    return;
  }
  next_discovery_ = after(context_.clock.steady(), traits_.discovery);
  if (traits_.discovery) revive_ended_splits();
  // A position such as "the latest" must be fixed before the first checkpoint.
  for (Split& split : splits_.all()) {
    if (!split.saved.ended && !traits_.reopenable) open(split);
  }
  update_watermark();
}

/// A source that once stopped at its present end may now be followed. A split that is really over says so again.
void SourceOperator::revive_ended_splits() {
  if (std::ranges::none_of(splits_.all(), [](const Split& split) { return split.saved.ended; })) return;
  const auto listed = source_->splits({context_.parallelism, known_});
  const std::set<std::string> present{listed.begin(), listed.end()};
  for (Split& split : splits_.all()) {
    split.saved.ended = split.saved.ended && !present.contains(split.saved.name);
    splits_.update(split);
  }
}

void SourceOperator::discover() {
  if (follower_) return look(SplitFollower::Look::usual);
  const std::set<std::string> known{known_.begin(), known_.end()};
  std::vector<std::string> listed;
  try {
    listed = source_->splits({context_.parallelism, known_});
  } catch (const TransientError&) {
    // The readers report a server that is away; new splits are found when it is back.
  }
  for (auto& name : listed) {
    if (known.contains(name)) continue;
    if (hash_bytes(name) % context_.parallelism == context_.instance) {
      Split& split = splits_.add(rules_, {.name = name});
      label(split);
      warn_of_newcomer(split);
    }
    known_.push_back(std::move(name));
  }
  next_discovery_ = after(context_.clock.steady(), traits_.discovery);
  update_watermark();
}

void SourceOperator::look(SplitFollower::Look look) {
  const Nanos began = context_.clock.steady();
  for (auto& reader : follower_->look(look)) {
    Split& split = splits_.add(rules_, {});
    split.followed = reader.get();
    split.reader = std::move(reader);
    warn_of_newcomer(split);
  }
  for (Split& split : splits_.all()) {
    const auto standing = split.standing();
    split.saved.name = standing.name;
    label(split);
    if (standing.asleep) follow_silence(split, {ReadStatus::caught_up, 0});
    if (standing.gone && &split == favoured_) favoured_ = nullptr;
  }
  splits_.remove_gone();
  // However many splits there are, looking takes a tenth of the time at most.
  const Nanos now = context_.clock.steady();
  next_discovery_ = std::max(after(now, traits_.discovery), now + 9 * (now - began));
  update_watermark();
}

void SourceOperator::label(Split& split) {
  if (order_) splits_.set_label(split, order_->label_of(split.saved.name));
}

void SourceOperator::warn_of_newcomer(const Split& split) const {
  if (!order_ || order_->frontier().watermark <= split.generator.watermark()) return;
  warn_once(
      fmt::format("{} has a split that came after the job had begun. A run that has such splits from the start "
                  "reads them sooner, and may give other rows.",
                  quote(context_.name)));
}

void SourceOperator::set_group(const GroupProgress& group) {
  pacing_.set_group(group);
  if (order_) order_->set_group_front(group.front);
}

/// Where all records are sorted, the order alone says who waits.
bool SourceOperator::must_pause() {
  return pacing_.must_pause(watermark_) && settings_.placing != Placing::all && !settings_.read_first;
}

void SourceOperator::on_period() {
  for (Split& split : splits_.all()) {
    split.generator.on_period(context_.clock.wall());
    splits_.update(split);
  }
  next_period_ = after(context_.clock.steady(), rules_.period);
  update_watermark();
}

Split* SourceOperator::next_to_read() {
  if (favoured_ != nullptr && favoured_->backlogged && favoured_->saved.records < favoured_until_) return favoured_;
  favoured_ = nullptr;
  return splits_.furthest_behind();
}

void SourceOperator::open(Split& split) {
  if (split.reader) return;
  if (traits_.reopenable) {
    std::erase_if(open_, [](const Split* other) { return !other->reader; });
    // In order, no split can be read on for long to make up for a dear reopening.
    const std::size_t most = order_ ? most_open_readers_in_all() : most_open_readers;
    if (open_.size() == std::clamp<std::size_t>(most_open_readers_in_all() / context_.parallelism, 1, most)) {
      Split& closed =
          **std::ranges::max_element(open_, {}, [](const Split* other) { return other->generator.watermark(); });
      closed.saved.position = closed.reader->position();
      if (ends()) closed.measure();
      closed.reader.reset();
    }
    open_.push_back(&split);
  }
  split.reader = source_->open_reader(split.saved.name, split.saved.position);
  if (ends()) split.measure();
}

StepResult SourceOperator::produce(std::size_t limit) {
  const Nanos now = context_.clock.steady();
  next_look_ = never;
  awaited_ = nullptr;
  may_wait_ = false;
  if (now >= next_discovery_) discover();
  if (settings_.until_end) next_discovery_ = never;
  if (now >= next_period_) on_period();
  const bool finds_no_more = !traits_.discovery || (settings_.until_end && !settings_.keep_open);
  if (finds_no_more && splits_.all_ended()) ended_ = true;
  if (ended_) return end();
  at_present_end_ = settings_.keep_open && splits_.awake() == 0;
  if (at_present_end_) return rest(never);
  if (must_pause()) return rest(never);
  if (settings_.placing == Placing::all) limit = std::min(limit, SourceOrder::share_of_lead(splits_.all().size()));
  RateLimiter* const rate_limiter = settings_.rate_limiter;
  if (rate_limiter != nullptr) {
    Nanos ready_at = 0;
    limit = rate_limiter->allowance(now, limit, ready_at);
    if (limit == 0) return rest(ready_at);
  }

  // Splits that were caught up get another look now and then, even while another has a backlog.
  ++reads_in_round_;
  if (reads_in_round_ > splits_.awake()) {
    reads_in_round_ = 0;
    splits_.start_round();
  }
  while (Split* split = next_to_read()) {
    if (order_ && !keeps_some_open_ && !order_->may_read(*split)) {
      if (std::exchange(favoured_, nullptr) == nullptr) break;
      continue;
    }
    const Read done = read(*split, limit);
    if (rate_limiter != nullptr) rate_limiter->spend(done.records);
    if (done.status == ReadStatus::caught_up && !split->kept_open) splits_.rest(*split);
    pacing_.on_read(done.records, watermark_, splits_.furthest_behind() == nullptr);
    // A split that has fallen asleep counts as work, or one step could go through any number of them.
    if (done.records > 0 || split->saved.ended || split->kept_open || split->standing().asleep) {
      poll_pause_ = 0;
      return StepResult::worked;
    }
    awaited_ = split;
    if (done.status != ReadStatus::more) continue;
    // Only watermarks are a reason to wait for one split while another has records.
    if (rules_.makes_watermarks()) break;
    favoured_ = nullptr;
    splits_.rest(*split);
  }
  splits_.start_round();
  poll_pause_ = std::clamp(poll_pause_ * 2, shortest_poll, longest_poll);
  const Nanos asked = std::exchange(retry_at_, never);
  may_wait_ = asked == never;
  return rest(may_wait_ ? now + poll_pause_ : asked);
}

/// Most sources end where they stand. A followed one first reads what has just come, unless it is far behind.
StepResult SourceOperator::drain(std::size_t limit) {
  if (follower_ && !draining_) {
    draining_ = true;
    favoured_ = nullptr;
    look(SplitFollower::Look::last);
    for (Split& split : splits_.all()) {
      const bool held_to_a_rate = settings_.rate_limiter != nullptr && split.backlogged;
      if (!held_to_a_rate && split.reader->backlog() <= longest_rest_at_a_drain) continue;
      splits_.rest(split);
      log(LogLevel::warning,
          fmt::format(
              "the drain leaves the rest of {} unread, as the job is far behind in it. It had read {} records there.",
              printable(split.saved.name), split.saved.records));
    }
  }
  if (Split* split = follower_ ? next_to_read() : nullptr) {
    if (read(*split, limit).status == ReadStatus::caught_up) splits_.rest(*split);
    return StepResult::worked;
  }
  return end_unread();
}

StepResult SourceOperator::end_unread() {
  ended_ = true;
  context_.state.set_note(drained_note, "");
  return end();
}

/// A checkpoint does not hold the end of a channel. So a repeatable job says it in ways that one does hold, and all
/// instances of an operator still come to the same point before a rescale.
StepResult SourceOperator::end() {
  Batch& batch = *context_.ports[0].batch;
  if (context_.repeatable) emit(batch.size(), max_time);
  if (order_) order_->set_frontier(batch, view_of(last_place()));
  return StepResult::ended;
}

StepResult SourceOperator::rest(Nanos until) {
  if (order_) pacing_.tell_soon();
  next_look_ = std::min({until, next_period_, next_discovery_});
  return StepResult::nothing;
}

bool SourceOperator::wait() {
  if (!may_wait_ || awaited_ == nullptr || !awaited_->reader) return false;
  // Only one reader can be waited on, so with several the wait is as short as a poll.
  const Nanos until =
      splits_.all().size() == 1 ? std::min(next_period_, context_.clock.steady() + longest_poll) : next_look_;
  return awaited_->reader->wait(Duration{std::max<Nanos>((until - context_.clock.steady()) / nanos_per_milli, 1)});
}

SourceOperator::Read SourceOperator::read(Split& split, std::size_t limit) {
  open(split);
  Batch& batch = *context_.ports[0].batch;
  const std::size_t first = batch.size();
  const auto rejected_before = context_.metrics.records.rejected;
  const auto on_reject = [&](BadRecord record) { reject(std::move(record)); };
  ReadCall call{batch, std::min(limit, context_.ports[0].room - first), on_reject};
  call.queue_bytes = context_.queue_bytes;
  call.instances = context_.parallelism;
  call.needs_times = rules_.origin == TimeRules::Origin::source;
  const auto status = split.reader->read_records(call);
  if (call.nulled_values > 0) count_nulled_values(instance_, call.nulled_values, call.first_nulled);
  if (call.retry_after) retry_at_ = std::min(retry_at_, context_.clock.steady() + *call.retry_after);
  const Read done{status, batch.size() - first + (context_.metrics.records.rejected - rejected_before),
                  call.more_is_coming};
  split.backlogged = status == ReadStatus::more;
  if (call.reopened_by_reading) {
    // Then all its reopenings together cost a fixed multiple of reading it once.
    favoured_ = &split;
    favoured_until_ = 8 * split.saved.records;
  }

  const PlaceView first_place{split.generator.watermark(), split.label(), split.saved.records};
  rises_.clear();
  follow_times(split, first, status);
  if (order_) order_->place(batch, first, first_place, rises_);
  split.saved.records += done.records;
  context_.metrics.records.in += done.records;
  follow_silence(split, done);
  follow_end(split, done);
  splits_.update(split);
  update_watermark();
  return done;
}

/// Gives the records from `first` on their times, and marks where among them the instance's watermark rises.
void SourceOperator::follow_times(Split& split, std::size_t first, ReadStatus status) {
  Batch& batch = *context_.ports[0].batch;
  stamp(rules_, batch, first, context_.clock);
  const auto read_count = batch.size() - first;
  if (rules_.origin == TimeRules::Origin::none) return;
  if (rules_.max_future || settings_.furthest_time != max_time) reject_impossible_times(split, first);
  if (rules_.from != min_time || rules_.until != max_time) leave_out_times(first);

  const std::span<const Millis> times{batch.times() + first, batch.times() + batch.size()};
  const bool places_known = times.size() == read_count;
  const auto place = [&](std::size_t index) { return places_known ? where(split, index) : split.saved.name; };
  const Millis largest_before = split.generator.largest();
  if (largest_before == min_time && !times.empty()) check_time_unit(context_, times.front(), place(0));
  const Millis others = splits_.smallest_watermark(&split);
  split.generator.observe(batch, first, [&](std::size_t position, Millis mark) {
    emit(position, std::min(mark, others));
    if (order_) rises_.push_back({static_cast<std::uint32_t>(position), mark});
  });
  const Millis largest = split.generator.largest();
  const auto new_largest = largest > largest_before ? std::optional{largest} : std::nullopt;
  split.jump.observe(context_, rules_, times, new_largest, split.generator.bound(), status != ReadStatus::more, place);
}

void SourceOperator::follow_end(Split& split, Read read) {
  const bool has_caught_up = traits_.discovery && read.status == ReadStatus::caught_up && !read.more_is_coming;
  if (read.status != ReadStatus::end && !(settings_.until_end && has_caught_up)) return;
  if (settings_.keep_open) split.kept_open = keeps_some_open_ = true;
  else split.saved.ended = true;
  if (&split == favoured_) favoured_ = nullptr;
  split.saved.position = split.reader->position();
  if (traits_.reopenable) split.reader.reset();
}

/// Only a split that is caught up can be idle. One with a backlog would come back with records that are late.
void SourceOperator::follow_silence(Split& split, Read read) {
  if (read.records > 0 || read.status != ReadStatus::caught_up || read.more_is_coming) {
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
  Port& rejected = context_.ports[1];
  if (!rejected.connected) {
    // Most likely every record lacks it.
    const bool mistyped_name =
        context_.metrics.records.in == 0 && record.cause.find(" has no field ") != std::string::npos;
    throw Error{fmt::format("{}: {}.\n{}, or set bad records aside: --bad-output DIR, or rejected() in code.",
                            printable(record.where), record.cause,
                            mistyped_name ? "Use one of those names" : "Fix the record")};
  }
  context_.reject(rejected, std::move(record));
}

void SourceOperator::reject_impossible_times(Split& split, std::size_t first) {
  Batch& batch = *context_.ports[0].batch;
  const Millis furthest = settings_.furthest_time;
  const Millis latest =
      rules_.max_future ? saturating_add(context_.clock.wall(), rules_.max_future->count()) : max_time;
  const auto possible = [&](Millis time) {
    return time <= std::min(latest, furthest) && (furthest == max_time || time >= -furthest);
  };
  if (std::all_of(batch.times() + first, batch.times() + batch.size(), possible)) return;
  const RecordType& type = settings_.type;
  const auto read = type.make_batch();
  read->move_from(batch, first, batch.size());
  batch.truncate(first);
  const auto encoder = type.encodable() ? make_encoder(Format::json, type) : nullptr;
  for (std::size_t i = 0; i < read->size(); ++i) {
    const Millis time = read->times()[i];
    if (possible(time)) {
      batch.move_from(*read, i, i + 1);
      continue;
    }
    const auto fault = time > latest
                           ? fmt::format("more than {} ahead of the clock", format_duration(*rules_.max_future))
                           : "too far from the present to be put in a window";
    BadRecord bad{where(split, i), fmt::format("its time, {}, is {}", format_time(timestamp(time)), fault), {}};
    if (encoder) encoder->encode_message(*read, i, bad.text);
    reject(std::move(bad));
  }
}

/// Those on the other side of the seam between a history and its live source.
void SourceOperator::leave_out_times(std::size_t first) {
  Batch& batch = *context_.ports[0].batch;
  const auto is_ours = [&](Millis time) { return rules_.from <= time && time < rules_.until; };
  if (std::all_of(batch.times() + first, batch.times() + batch.size(), is_ours)) return;
  const auto read = settings_.type.make_batch();
  read->move_from(batch, first, batch.size());
  batch.truncate(first);
  for (std::size_t i = 0; i < read->size(); ++i) {
    if (is_ours(read->times()[i])) batch.move_from(*read, i, i + 1);
    else ++context_.metrics.records.filtered;
  }
}

std::string SourceOperator::where(const Split& split, std::size_t index) const {
  auto place = split.reader->where(index);
  return place.empty() ? fmt::format("record {} of split {}", split.saved.records + index + 1, split.saved.name)
                       : place;
}

void SourceOperator::update_watermark() {
  const bool held = splits_.any_holds_watermark();
  emit(context_.ports[0].batch->size(), held ? splits_.smallest_watermark() : splits_.largest_watermark());
  context_.idle = !held && !context_.repeatable && (traits_.discovery || !splits_.all_ended());
  if (!order_) return;
  const Split* const lowest = splits_.lowest();
  order_->set_frontier(
      *context_.ports[0].batch,
      held ? PlaceView{lowest->generator.watermark(), lowest->label(), lowest->saved.records}
           : PlaceView{splits_.largest_watermark(), bare_label(place_byte::no_split, settings_.read_first)});
}

void SourceOperator::emit(std::size_t position, Millis watermark) {
  if (watermark <= watermark_) return;
  watermark_ = watermark;
  context_.ports[0].batch->mark(position, watermark);
}

std::optional<SourceProgress> SourceOperator::take_progress() {
  const bool active = !ended_ && !context_.idle && !at_present_end_;
  // A split that is kept open moves no more in this run, so none may wait for it.
  const bool is_awaited = order_ && !ended_ && !keeps_some_open_ && !at_present_end_;
  if (order_ && (order_->take_news() || !is_awaited)) pacing_.tell_soon();
  return pacing_.take_progress(watermark_, active, is_awaited ? order_->front() : SourceOrder::last_front());
}

void SourceOperator::before_snapshot(CheckpointId id) {
  saved_.clear();
  std::vector<std::string> positions;
  for (Split& split : splits_.all()) {
    if (split.reader) split.saved.position = split.reader->position();
    split.saved.time = split.generator.save();
    saved_.push_back(split.saved);
    if (!follower_) positions.push_back(split.saved.position);
  }
  uncommitted_.emplace_back(id, std::move(positions));
}

void SourceOperator::commit(CheckpointId id) {
  for (; !uncommitted_.empty() && uncommitted_.front().first <= id; uncommitted_.pop_front()) {
    if (uncommitted_.front().first != id) continue;
    // Without a follower, splits are only ever added at the end.
    auto split = splits_.all().begin();
    for (const auto& position : uncommitted_.front().second) {
      if (split->reader) split->reader->committed(position);
      ++split;
    }
  }
}

void SourceOperator::report() {
  auto& metrics = context_.metrics;
  metrics.watermark = known_time(watermark_);
  if (ends()) metrics.progress = ended_ ? 1 : splits_.share_read();
  metrics.splits.clear();
  for (const Split* split : splits_.most_notable(most_reported_splits)) {
    const auto standing = split->standing();
    if (standing.missing) continue;
    metrics.splits.push_back({.name = split->saved.name,
                              .records = split->saved.records,
                              .watermark = known_time(split->generator.watermark()),
                              .backlog = split->reader ? split->reader->backlog() : std::nullopt,
                              .quiet_since = known_time(split->quiet_since.value_or(min_time)),
                              .idle = split->idle || !standing.holds_watermark,
                              .ended = split->saved.ended});
  }
}

}  // namespace weir::detail
