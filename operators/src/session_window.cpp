#include "session_window.hpp"

namespace weir::detail {

SessionKernel::~SessionKernel() = default;

std::size_t SessionWindow::process(std::size_t, Batch& batch, std::size_t from, std::size_t to) {
  return kernel_->add(batch, from, to, *this);
}

Millis SessionWindow::add(KeySessions& sessions, Batch& batch, std::size_t record, SessionBounds own) {
  // [first, last) are the sessions that the record's own overlaps or touches.
  const std::size_t live = count_expired(sessions, context_.watermark);
  const std::size_t last =
      std::max(live, sessions.partition_point([&](SessionBounds session) { return session.start <= own.end; }));
  std::size_t first = last;
  while (first > live && sessions[first - 1].end >= own.start) --first;
  const std::size_t joined = last - first;

  SessionBounds merged = own;
  if (joined > 0) merged = {std::min(own.start, sessions[first].start), std::max(own.end, sessions[last - 1].end)};
  if (expired(merged.end)) {
    refuse(batch, record, own.start, spec_.expiry(merged.end));
    return next_due(sessions, context_.watermark);
  }
  if (joined == 0 || own.start < sessions[first].start) count_possible_overlap(own.start);

  if (joined == 0) sessions.insert(first, merged);
  else if (joined > 1) sessions.merge(first, last);
  sessions.add(first, merged, batch, record);

  const bool complete = merged.end - 1 <= context_.watermark;
  if (complete) {
    // So were all that it replaces, and those had fired.
    sessions.fired = static_cast<std::uint32_t>(sessions.fired + 1 - joined);
    sessions.emit(first, Firing::update);
  } else {
    sessions.fired = std::min(sessions.fired, static_cast<std::uint32_t>(first));
  }
  return next_due(sessions, context_.watermark);
}

bool SessionWindow::fire(std::size_t limit) {
  sessions_fired_ = 0;
  const bool done = kernel_->wake_due(limit, *this);
  count_firing(last_end_fired_, sessions_fired_);
  return done;
}

Millis SessionWindow::wake(KeySessions& sessions, Millis time) {
  if (sessions.fired < sessions.size() && sessions[sessions.fired].end - 1 <= time) {
    sessions.emit(sessions.fired, Firing::on_time);
    ++sessions.fired;
    ++sessions_fired_;
    last_end_fired_ = time + 1;
  }
  const std::size_t expired = count_expired(sessions, time);
  if (expired > 0) {
    sessions.drop_first(expired);
    sessions.fired -= static_cast<std::uint32_t>(expired);
  }
  return next_due(sessions, time);
}

std::size_t SessionWindow::count_expired(const KeySessions& sessions, Millis time) const {
  if (sessions.fired == 0) return 0;
  const std::size_t past =
      sessions.partition_point([&](SessionBounds session) { return spec_.expiry(session.end) <= time; });
  return std::min<std::size_t>(past, sessions.fired);
}

Millis SessionWindow::next_due(const KeySessions& sessions, Millis time) const {
  const std::size_t live = count_expired(sessions, time);
  const Millis firing = sessions.fired < sessions.size() ? sessions[sessions.fired].end - 1 : max_time;
  const Millis expiry = live < sessions.fired ? spec_.expiry(sessions[live].end) : max_time;
  return std::min(firing, expiry);
}

void SessionWindow::report() {
  context_.metrics.next_firing = known_time(kernel_->next_due());
  context_.metrics.open_windows = kernel_->keys().resident();
  context_.metrics.timers = kernel_->timers().resident();
}

}  // namespace weir::detail
