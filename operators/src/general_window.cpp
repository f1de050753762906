#include "general_window.hpp"

namespace weir::detail {
namespace {

constexpr std::array both_domains{TimeDomain::event, TimeDomain::processing};

/// The panes [first, last) that a record's session merges with, and that session itself.
struct SessionMerge {
  std::size_t first;
  std::size_t last;
  Window own;
};

/// Leaves out of a merge what would make the session longer than `longest`, and cuts the record's own session short.
SessionMerge limit_length(const KeyPanes& panes, SessionMerge merge, Duration longest) {
  auto& [first, last, own] = merge;
  // A session that the record only touches stays out if it is full, or if the next one holds the record.
  const bool held_by_next = last - first > 1 && panes[first + 1].start <= own.start;
  if (first != last && (held_by_next || own.start >= panes[first].start + longest)) ++first;
  const Timestamp start = first == last ? own.start : std::min(own.start, panes[first].start);
  const Timestamp limit = start + longest;
  while (last != first && panes[last - 1].end > limit) --last;
  own.end = std::min(own.end, limit);
  if (last < panes.size()) own.end = std::min(own.end, panes[last].start);
  return merge;
}

}  // namespace

PaneKernel::~PaneKernel() = default;

std::size_t GeneralWindow::process(std::size_t, Batch& batch, std::size_t from, std::size_t to) {
  const Millis now = spec_.processing_time ? context_.clock.wall() : 0;
  do {
    const Record record{batch, from, spec_.processing_time ? now : batch.times()[from]};
    kernel_->with_key_of(batch, from, [&](KeyPanes& panes) {
      if (spec_.kind == WindowSpec::Kind::session) add_to_session(panes, record);
      else add_to_windows(panes, record);
      // A global window never expires, so it goes when it holds nothing.
      if (endless()) panes.erase_blank();
    });
    ++from;
  } while (from < to && !output_full());
  return from;
}

void GeneralWindow::add_to_windows(KeyPanes& panes, Record record) {
  std::optional<Millis> first_missed;
  std::optional<Millis> last_missed;
  bool taken = false;
  spec_.assign(record.time, assigned_);
  for (const Window window : assigned_) {
    if (too_late_for(window)) {
      last_missed = spec_.expiry(millis(window.end));
      if (!first_missed) first_missed = last_missed;
      continue;
    }
    const std::size_t pane = panes.partition_point([&](Window other) { return other < window; });
    if (pane == panes.size() || panes[pane] != window) panes.insert(pane, window);
    add_to_pane(panes, pane, record);
    taken = true;
  }
  if (!taken) refuse(record.batch, record.index, record.time, last_missed);
  else if (first_missed) count_partly_late(*first_missed);
}

void GeneralWindow::add_to_session(KeyPanes& panes, Record record) {
  check_window_time(record.time);
  const Millis end = record.time + kernel_->session_gap_of(record.batch, record.index, spec_.size);
  const auto pane = session_for(panes, {timestamp(record.time), timestamp(end)});
  if (pane) add_to_pane(panes, *pane, record);
  else refuse(record.batch, record.index, record.time, spec_.expiry(end));
}

/// Makes the pane that a record with the session `own` joins. Nothing if that session has expired.
std::optional<std::size_t> GeneralWindow::session_for(KeyPanes& panes, Window own) {
  SessionMerge merge{.own = own};
  merge.first = panes.partition_point([&](Window other) { return other.end < own.start; });
  merge.last = std::max(merge.first, panes.partition_point([&](Window other) { return other.start <= own.end; }));
  if (spec_.max_length > 0) merge = limit_length(panes, merge, Duration{spec_.max_length});

  const std::size_t joined = merge.last - merge.first;
  Window merged = merge.own;
  if (joined > 0) {
    merged.start = std::min(merged.start, panes[merge.first].start);
    merged.end = std::max(merged.end, panes[merge.last - 1].end);
  }
  if (too_late_for(merged)) return std::nullopt;
  const bool sets_the_start = joined == 0 || own.start < panes[merge.first].start;
  if (sets_the_start && !spec_.processing_time) count_possible_overlap(millis(own.start));
  const bool unchanged = joined == 1 && panes[merge.first] == merged;
  if (unchanged) return merge.first;
  panes.merge(merge.first, merge.last, merged, millis(own.start));
  return merge.first;
}

void GeneralWindow::add_to_pane(KeyPanes& panes, std::size_t pane, Record record) {
  const TriggerAction action = panes.add(pane, record.batch, record.index, record.time);
  if (action != TriggerAction::wait) act(panes, pane, action, Occasion::record);
  schedule(panes, panes[pane], panes.first_timers(pane));
}

bool GeneralWindow::fire(std::size_t limit) { return wake_due(TimeDomain::event, context_.watermark, limit); }

Nanos GeneralWindow::next_tick() {
  const auto time = kernel_->timers(TimeDomain::processing).next();
  return time ? context_.when(*time) : never;
}

void GeneralWindow::tick(std::size_t limit) { wake_due(TimeDomain::processing, context_.clock.wall(), limit); }

bool GeneralWindow::finish(std::size_t limit) {
  finishing_ = true;
  return wake_due(TimeDomain::processing, max_time, limit);
}

bool GeneralWindow::wake_due(TimeDomain domain, Millis until, std::size_t limit) {
  return kernel_->wake_due(domain, until, limit, [&](KeyPanes& panes, Millis time) {
    wake(panes, {timestamp(time), domain});
  });
}

void GeneralWindow::wake(KeyPanes& panes, Timer timer) {
  for (std::size_t pane = panes.first_due(0, timer); pane < panes.size(); pane = panes.first_due(pane + 1, timer)) {
    // When the input has ended, the clock's timers fire once each and set no more.
    const TriggerAction action = panes.on_timer(pane, timer, /*may_set_more=*/!finishing_);
    act(panes, pane, action, occasion_of(timer, panes[pane]));
  }
  // Windows end in the order in which they start.
  panes.erase_first(panes.partition_point([&](Window window) {
    const auto expiry = expiry_of(window, timer.domain);
    return expiry && *expiry <= millis(timer.time);
  }));
  // Only the earliest of each domain: the others would each queue an entry that is stale at once.
  if (!panes.empty()) schedule(panes, panes[0], panes.first_timers());
  if (endless()) panes.erase_blank();
}

GeneralWindow::Occasion GeneralWindow::occasion_of(Timer timer, Window window) const {
  if (timer.domain == own_domain() && timer.time >= window.last()) return Occasion::end_of_window;
  return timer.domain == TimeDomain::event ? Occasion::earlier_event_timer : Occasion::earlier_clock_timer;
}

void GeneralWindow::act(KeyPanes& panes, std::size_t pane, TriggerAction action, Occasion occasion) {
  const bool fires = action == TriggerAction::fire || action == TriggerAction::fire_and_purge;
  const bool purges = action == TriggerAction::purge || action == TriggerAction::fire_and_purge;
  if (fires && panes.has_contents(pane)) {
    const Window window = panes[pane];
    panes.emit(pane, firing_for(window, occasion));
    if (spec_.changelog && !purges) panes.remember_result(pane);
    if (occasion == Occasion::end_of_window && !endless()) count_firing(millis(window.end), 1);
  }
  if (purges) panes.purge(pane);
}

Firing GeneralWindow::firing_for(Window window, Occasion occasion) const {
  if (occasion == Occasion::end_of_window || endless()) return Firing::on_time;
  // The watermark may have leapt past the window's end, but the timers on the way there fire first, and are early.
  if (occasion == Occasion::earlier_event_timer || spec_.processing_time) return Firing::early;
  return millis(window.last()) <= context_.watermark ? Firing::update : Firing::early;
}

void GeneralWindow::schedule(KeyPanes& panes, Window first_to_expire, DueTimes timers) const {
  take_earlier(timers, {expiry_of(first_to_expire, both_domains[0]), expiry_of(first_to_expire, both_domains[1])});
  for (const auto domain : both_domains) {
    if (const auto time = timers[index_of(domain)]) panes.wake_by(domain, *time);
  }
}

bool GeneralWindow::too_late_for(Window window) const {
  return !endless() && !spec_.processing_time && expired(millis(window.end));
}

std::optional<Millis> GeneralWindow::expiry_of(Window window, TimeDomain domain) const {
  if (endless() || domain != own_domain()) return std::nullopt;
  return spec_.processing_time ? millis(window.end) : spec_.expiry(millis(window.end));
}

void GeneralWindow::report() {
  const TimerQueueBase& event_timers = kernel_->timers(TimeDomain::event);
  context_.metrics.next_firing = known_time(event_timers.peek());
  context_.metrics.open_windows = kernel_->keys().resident();
  context_.metrics.timers = event_timers.resident() + kernel_->timers(TimeDomain::processing).resident();
}

}  // namespace weir::detail
