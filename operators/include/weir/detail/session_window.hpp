#pragma once

#include "weir/detail/short_list.hpp"
#include "weir/detail/window.hpp"

namespace weir::detail {

template <class T, class Gap>
Millis session_gap(const WindowSpec& spec, const Gap& gap_of, [[maybe_unused]] const T& record) {
  if constexpr (std::same_as<Gap, None>) {
    return spec.size;
  } else {
    const Millis gap = Duration{std::invoke(gap_of, record)}.count();
    if (gap <= 0 || gap > longest_window)
      throw Error{"a record's session gap is " + std::to_string(gap) + " ms. It must be above zero, and not endless."};
    return gap;
  }
}

/// Event-time sessions with the default trigger. A key's sessions lie in its slot, in order, under one alarm.
template <class Logic, class Gap>
class SessionWindow final : public WindowOperator<Logic> {
  using Base = WindowOperator<Logic>;
  using Base::context_, Base::logic_, Base::out_, Base::spec;
  using typename Base::Accumulator, typename Base::K, typename Base::T;

public:
  struct Session {
    Millis start = 0;
    Millis end = 0;
    Accumulator total{};
    WEIR_FIELDS(Session, start, end, total)
  };
  struct Sessions {
    Alarm alarm;
    /// The first so many have fired, and wait for late records.
    std::uint32_t fired = 0;
    ShortList<Session, 1> list;
    WEIR_FIELDS(Sessions, alarm, fired, list)
  };

  SessionWindow(OperatorContext& context, Logic logic, Gap gap)
      : Base{context, std::move(logic)},
        gap_{std::move(gap)},
        keys_{context.state.table<K, Sessions>("sessions").space()},
        timers_{context.state.timers<K>("timers")} {}

  std::size_t process(std::size_t, Batch& batch, std::size_t from, std::size_t to) override {
    const T* const values = values_of<T>(batch);
    do {
      if (from + prefetch_distance < batch.size()) keys_.prefetch(batch.tags()[from + prefetch_distance]);
      const auto& key = std::invoke(logic_.key_of, values[from]);
      add(values[from], batch.times()[from], {key, batch.tags()[from]});
    } while (++from < to && !out_.full());
    return from;
  }

  bool fire(std::size_t limit) override {
    std::uint64_t fired = 0;
    Millis end = 0;
    const bool done = timers_.drain(
        context_.watermark, limit, [&](Tag tag) { keys_.prefetch(tag); }, [&] { return !out_.full(); },
        [&](Millis time, KeyRef<K> key) {
          if (!wake(time, key)) return;
          ++fired;
          end = time + 1;
        });
    count_firing(context_, end, fired);
    return done;
  }

  void report() override {
    context_.metrics.next_firing = known_time(timers_.peek());
    context_.metrics.open_windows = keys_.resident();
    context_.metrics.timers = timers_.resident();
  }

private:
  void add(const T& record, Millis time, KeyRef<K> key) {
    check_window_time(time);
    const Millis own_end = time + session_gap(spec(), gap_, record);
    Sessions& sessions = keys_[key];
    auto& list = sessions.list;
    // [first, last) are the sessions that the record's own window overlaps or touches.
    auto last = list.end();
    if (!list.empty() && list.back().start > own_end)
      last = std::partition_point(list.begin(), last, [&](const Session& s) { return s.start <= own_end; });
    auto first = last;
    while (first != list.begin() && (first - 1)->end >= time) --first;

    const Millis end = first == last ? own_end : std::max(own_end, (last - 1)->end);
    if (this->expired(end)) [[unlikely]] {
      if (list.empty()) keys_.erase(key);
      return this->refuse(record, time, spec().expiry(end));
    }
    if (time <= context_.watermark && (first == last || time < first->start))
      count_possible_overlap(context_, spec(), time);

    const auto index = static_cast<std::uint32_t>(first - list.begin());
    const auto replaced = static_cast<std::uint32_t>(last - first);
    if (replaced == 0) {
      first = list.insert(first, Session{time, end, {}});
    } else if (replaced > 1) {
      for (auto other = first + 1; other != last; ++other) logic_.aggregate.merge(first->total, other->total);
      list.erase(first + 1, last);
    }
    first->start = std::min(first->start, time);
    first->end = end;
    logic_.aggregate.add(first->total, record);

    if (end - 1 <= context_.watermark) [[unlikely]] {
      sessions.fired = sessions.fired + 1 - replaced;
      emit(key.key, *first, Firing::update);
    } else {
      sessions.fired = std::min(sessions.fired, index);
    }
    if (replaced > 1) bring_home(list);
    sessions.alarm.set(timers_, key, next_due(sessions));
  }

  Millis next_due(const Sessions& sessions) const {
    const Millis firing = sessions.fired < sessions.list.size() ? sessions.list[sessions.fired].end - 1 : max_time;
    return sessions.fired > 0 ? std::min(firing, spec().expiry(sessions.list.front().end)) : firing;
  }

  /// Returns whether a session fired.
  bool wake(Millis time, KeyRef<K> key) {
    Sessions* sessions = keys_.edit(key);
    if (sessions == nullptr || !sessions->alarm.rings(time)) return false;
    auto& list = sessions->list;
    const bool fires = sessions->fired < list.size() && list[sessions->fired].end - 1 <= time;
    if (fires) emit(key.key, list[sessions->fired++], Firing::on_time);
    if (sessions->fired > 0 && spec().expiry(list.front().end) <= time) {
      list.erase(list.begin());
      bring_home(list);
      --sessions->fired;
    }
    if (list.empty()) keys_.erase(key);
    else sessions->alarm.set(timers_, key, next_due(*sessions));
    return fires;
  }

  void emit(const K& key, const Session& session, Firing firing) {
    Base::emit(key, {timestamp(session.start), timestamp(session.end)}, firing, session.total);
  }

  Gap gap_;
  Space<K, Sessions>& keys_;
  TimerQueue<K>& timers_;
};

}  // namespace weir::detail
