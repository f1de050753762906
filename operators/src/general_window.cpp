#include "general_window.hpp"

namespace weir::detail {
namespace {

constexpr std::array both_domains{TimeDomain::event, TimeDomain::processing};

std::size_t place_of(const StridedSpan<PaneHead>& list, Window window) {
  return list.partition_point(0, [&](const PaneHead& other) { return other.window < window; });
}

std::optional<std::size_t> find_pane(const StridedSpan<PaneHead>& list, Window window) {
  const std::size_t pane = place_of(list, window);
  return pane < list.size() && list[pane].window == window ? std::optional{pane} : std::nullopt;
}

void pop_earliest(PaneAgenda& agenda) {
  std::ranges::pop_heap(agenda, std::greater{});
  agenda.pop_back();
}

/// The panes [first, last) that a record's session merges with, and that session itself.
struct SessionMerge {
  std::size_t first;
  std::size_t last;
  Window own;
};

/// Leaves out of a merge what would make the session longer than `longest`, and cuts the record's own session short.
SessionMerge limit_length(const StridedSpan<PaneHead>& list, SessionMerge merge, Duration longest) {
  auto& [first, last, own] = merge;
  // A session that the record only touches stays out if it is full, or if the next one holds the record.
  const bool held_by_next = last - first > 1 && list[first + 1].window.start <= own.start;
  if (first != last && (held_by_next || own.start >= list[first].window.start + longest)) ++first;
  const Timestamp start = first == last ? own.start : std::min(own.start, list[first].window.start);
  const Timestamp limit = start + longest;
  while (last != first && list[last - 1].window.end > limit) --last;
  own.end = std::min(own.end, limit);
  if (last < list.size()) own.end = std::min(own.end, list[last].window.start);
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
    const std::size_t pane = place_of(panes.list, window);
    if (pane == panes.list.size() || panes.list[pane].window != window) {
      panes.insert(pane, window);
      note_in_agendas(panes, pane, {});
    }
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
  const auto& list = panes.list;
  SessionMerge merge{.own = own};
  merge.first = list.partition_point(0, [&](const PaneHead& pane) { return pane.window.end < own.start; });
  merge.last = list.partition_point(merge.first, [&](const PaneHead& pane) { return pane.window.start <= own.end; });
  if (spec_.max_length > 0) merge = limit_length(list, merge, Duration{spec_.max_length});

  const std::size_t joined = merge.last - merge.first;
  Window merged = merge.own;
  if (joined > 0) {
    merged.start = std::min(merged.start, list[merge.first].window.start);
    merged.end = std::max(merged.end, list[merge.last - 1].window.end);
  }
  if (too_late_for(merged)) return std::nullopt;
  const bool sets_the_start = joined == 0 || own.start < list[merge.first].window.start;
  if (sets_the_start && !spec_.processing_time) count_possible_overlap(millis(own.start));
  const bool unchanged = joined == 1 && list[merge.first].window == merged;
  if (unchanged) return merge.first;
  panes.merge(merge.first, merge.last, merged, millis(own.start));
  note_in_agendas(panes, merge.first, {});
  return merge.first;
}

void GeneralWindow::add_to_pane(KeyPanes& panes, std::size_t pane, Record record) {
  const DueTimes before = panes.agendas.empty() ? DueTimes{} : due_times(panes.list[pane]);
  const TriggerAction action = panes.add(pane, record.batch, record.index, record.time);
  if (action != TriggerAction::wait) act(panes, pane, action, Occasion::record);
  const DueTimes due = due_times(panes.list[pane]);
  note_in_agendas(panes, pane, before);
  for (const auto domain : both_domains) {
    if (const auto time = due[index_of(domain)]) panes.wake_by(domain, *time);
  }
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
  const Millis time = millis(timer.time);
  for (const std::size_t pane : take_due_panes(panes, timer)) {
    DueTimes before = due_times(panes.list[pane]);
    before[index_of(timer.domain)].reset();
    auto& timers = panes.list[pane].timers[index_of(timer.domain)];
    if (!timers.empty() && timers.front() <= time) {
      timers.erase(timers.begin());
      // When the input has ended, the clock's timers fire once each and set no more.
      const auto timers_left = finishing_ ? std::optional{timers} : std::nullopt;
      const TriggerAction action = panes.on_timer(pane, timer);
      act(panes, pane, action, occasion_of(timer, panes.list[pane].window));
      if (timers_left) timers = *timers_left;
    }
    note_in_agendas(panes, pane, before);
  }
  // Windows end in the order in which they start.
  panes.erase_first(panes.list.partition_point(0, [&](const PaneHead& pane) {
    const auto expiry = expiry_of(pane, timer.domain);
    return expiry && *expiry <= time;
  }));
  schedule_earliest(panes);
  if (endless()) panes.erase_blank();
}

/// The panes that may be due, in order.
const std::vector<std::size_t>& GeneralWindow::take_due_panes(KeyPanes& panes, Timer timer) {
  constexpr std::size_t most_panes_without_agendas = 8;
  const auto& list = panes.list;
  due_panes_.clear();
  if (list.size() <= most_panes_without_agendas) {
    panes.agendas = {};
    for (std::size_t pane = 0; pane < list.size(); ++pane) due_panes_.push_back(pane);
    return due_panes_;
  }
  if (panes.agendas.empty()) {
    panes.agendas.resize(both_domains.size());
    for (std::size_t pane = 0; pane < list.size(); ++pane) note_in_agendas(panes, pane, {});
  }
  PaneAgenda& agenda = panes.agendas[index_of(timer.domain)];
  for (; !agenda.empty() && agenda.front().first <= millis(timer.time); pop_earliest(agenda)) {
    if (const auto pane = find_pane(list, agenda.front().second)) due_panes_.push_back(*pane);
  }
  std::ranges::sort(due_panes_);
  due_panes_.erase(std::unique(due_panes_.begin(), due_panes_.end()), due_panes_.end());
  return due_panes_;
}

/// `listed` is what the agendas have for the pane already.
void GeneralWindow::note_in_agendas(KeyPanes& panes, std::size_t pane, const DueTimes& listed) const {
  if (panes.agendas.empty()) return;
  const DueTimes due = due_times(panes.list[pane]);
  for (std::size_t domain = 0; domain < due.size(); ++domain) {
    const auto time = due[domain];
    if (!time || time == listed[domain]) continue;
    PaneAgenda& agenda = panes.agendas[domain];
    agenda.emplace_back(*time, panes.list[pane].window);
    std::ranges::push_heap(agenda, std::greater{});
  }
}

GeneralWindow::Occasion GeneralWindow::occasion_of(Timer timer, Window window) const {
  if (timer.domain == own_domain() && timer.time >= window.last()) return Occasion::end_of_window;
  return timer.domain == TimeDomain::event ? Occasion::earlier_event_timer : Occasion::earlier_clock_timer;
}

void GeneralWindow::act(KeyPanes& panes, std::size_t pane, TriggerAction action, Occasion occasion) {
  const bool fires = action == TriggerAction::fire || action == TriggerAction::fire_and_purge;
  const bool purges = action == TriggerAction::purge || action == TriggerAction::fire_and_purge;
  if (fires && panes.has_contents(pane)) {
    const Window window = panes.list[pane].window;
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

/// Only the earliest of each domain: the others would each queue an entry that is stale at once.
void GeneralWindow::schedule_earliest(KeyPanes& panes) {
  for (const auto domain : both_domains) {
    std::optional<Millis> earliest;
    for (std::size_t pane = 0; panes.agendas.empty() && pane < panes.list.size(); ++pane) {
      if (const auto due = next_due(panes.list[pane], domain)) earliest = std::min(*due, earliest.value_or(max_time));
    }
    while (!earliest && !panes.agendas.empty() && !panes.agendas[index_of(domain)].empty()) {
      PaneAgenda& agenda = panes.agendas[index_of(domain)];
      const auto pane = find_pane(panes.list, agenda.front().second);
      if (pane && next_due(panes.list[*pane], domain) == agenda.front().first) earliest = agenda.front().first;
      else pop_earliest(agenda);
    }
    if (earliest) panes.wake_by(domain, *earliest);
  }
}

GeneralWindow::DueTimes GeneralWindow::due_times(const PaneHead& pane) const {
  DueTimes due;
  for (const auto domain : both_domains) due[index_of(domain)] = next_due(pane, domain);
  return due;
}

bool GeneralWindow::too_late_for(Window window) const {
  return !endless() && !spec_.processing_time && expired(millis(window.end));
}

std::optional<Millis> GeneralWindow::expiry_of(const PaneHead& pane, TimeDomain domain) const {
  if (endless() || domain != own_domain()) return std::nullopt;
  return spec_.processing_time ? millis(pane.window.end) : spec_.expiry(millis(pane.window.end));
}

std::optional<Millis> GeneralWindow::next_due(const PaneHead& pane, TimeDomain domain) const {
  const auto& timers = pane.timers[index_of(domain)];
  const auto expiry = expiry_of(pane, domain);
  if (timers.empty()) return expiry;
  return std::min(timers.front(), expiry.value_or(max_time));
}

void GeneralWindow::report() {
  const TimerQueueBase& event_timers = kernel_->timers(TimeDomain::event);
  context_.metrics.next_firing = known_time(event_timers.peek());
  context_.metrics.open_windows = kernel_->keys().resident();
  context_.metrics.timers = event_timers.resident() + kernel_->timers(TimeDomain::processing).resident();
}

}  // namespace weir::detail
