#pragma once

#include "weir/detail/short_list.hpp"
#include "weir/detail/strided_span.hpp"
#include "weir/detail/two_ended_list.hpp"
#include "weir/detail/window_logic.hpp"

// The typed loops under SessionWindow (operators/src/session_window.hpp), which has the rules.
namespace weir::detail {

struct SessionBounds {
  Millis start = 0;
  Millis end = 0;
};

/// One key's sessions, in order, as the engine sees them. Valid during one call.
class KeySessions {
public:
  /// Kept up to date by the calls below.
  StridedSpan<SessionBounds> list;
  /// The first so many have fired, and wait for late records.
  std::uint32_t& fired;

  virtual void insert(std::size_t index, SessionBounds bounds) = 0;
  /// Merges the accumulators of [first, last) into the first, and removes the others.
  virtual void merge(std::size_t first, std::size_t last) = 0;
  virtual void add(std::size_t index, Batch& batch, std::size_t record) = 0;
  virtual void emit(std::size_t index, Firing firing) = 0;
  virtual void drop_first(std::size_t count) = 0;

protected:
  KeySessions(StridedSpan<SessionBounds> sessions, std::uint32_t& fired_count) : list{sessions}, fired{fired_count} {}
  ~KeySessions() = default;
};

/// The engine, as a kernel calls it. Both return the watermark at which the key must next be woken. If no session is
/// left that does not matter, and the kernel forgets the key.
class SessionRules {
public:
  /// `own` is the session that the record would make alone.
  virtual Millis add(KeySessions& sessions, Batch& batch, std::size_t record, SessionBounds own) = 0;
  virtual Millis wake(KeySessions& sessions, Millis time) = 0;

protected:
  ~SessionRules() = default;
};

class SessionKernel {
public:
  virtual ~SessionKernel();

  virtual TableBase& keys() = 0;
  virtual TimerQueueBase& timers() = 0;

  /// As Operator::process. It may itself add a record that is ahead of the watermark to its key's newest session, or
  /// start a newer one, since no rule bears on that. Any other record is for `rules`.
  virtual std::size_t add(Batch& batch, std::size_t from, std::size_t to, SessionRules& rules) = 0;
  /// As Operator::fire: wakes the keys whose alarm the watermark has reached.
  virtual bool wake_due(std::size_t limit, SessionRules& rules) = 0;
};

using MakeSessionKernel = std::function<std::unique_ptr<SessionKernel>(OperatorContext&)>;

template <class Logic, class Gap>
class SessionKernelOf final : public SessionKernel {
  using T = typename Logic::T;
  using K = typename Logic::K;

public:
  struct Session : SessionBounds {
    typename Logic::Accumulator total{};
    WEIR_FIELDS(Session, start, end, total)
  };
  using SessionList = TwoEndedList<Session, ShortList<Session, 1>>;
  struct Sessions {
    Alarm alarm;
    std::uint32_t fired = 0;
    SessionList list;
    WEIR_FIELDS(Sessions, alarm, fired, list)
  };

  SessionKernelOf(OperatorContext& context, Logic logic, Millis fixed_gap, Gap gap_of)
      : context_{context},
        logic_{std::move(logic)},
        fixed_gap_{fixed_gap},
        gap_of_{std::move(gap_of)},
        table_{context.state.table<K, Sessions>("sessions")},
        keys_{table_.space()},
        timers_{context.state.timers<K>("timers")} {}

  TableBase& keys() override { return table_; }
  TimerQueueBase& timers() override { return timers_; }

  std::size_t add(Batch& batch, std::size_t from, std::size_t to, SessionRules& rules) override {
    const T* const values = values_of<T>(batch);
    const Millis* const times = batch.times();
    const Tag* const tags = batch.tags();
    const Millis watermark = context_.watermark;
    for (; from < to; ++from) {
      if (from + prefetch_distance < batch.size()) keys_.prefetch(tags[from + prefetch_distance]);
      const auto& value = std::invoke(logic_.key_of, values[from]);
      const KeyRef<K> key{value, tags[from]};
      const Millis time = times[from];
      check_window_time(time);
      const SessionBounds own{time, time + session_gap(fixed_gap_, gap_of_, values[from])};
      Sessions& sessions = keys_[key];
      if (time > watermark && add_to_newest(sessions, key, own, values[from])) [[likely]]
        continue;
      View view{*this, key.key, sessions};
      settle(sessions, key, rules.add(view, batch, from, own));
      if (context_.ports[0].full()) return from + 1;
    }
    return to;
  }

  bool wake_due(std::size_t limit, SessionRules& rules) override {
    const Port& out = context_.ports[0];
    return timers_.drain(
        context_.watermark, limit, [&](Tag tag) { keys_.prefetch(tag); }, [&] { return !out.full(); },
        [&](Millis time, KeyRef<K> key) {
          Sessions* sessions = keys_.edit(key);
          if (sessions == nullptr || !sessions->alarm.rings(time)) return;
          View view{*this, key.key, *sessions};
          settle(*sessions, key, rules.wake(view, time));
        });
  }

private:
  class View final : public KeySessions {
  public:
    View(SessionKernelOf& kernel, const K& key, Sessions& sessions)
        : KeySessions{StridedSpan<SessionBounds>{sessions.list}, sessions.fired},
          kernel_{kernel},
          key_{key},
          sessions_{sessions.list} {}

    void insert(std::size_t index, SessionBounds bounds) override {
      sessions_.insert(sessions_.begin() + index, Session{bounds});
      list = StridedSpan<SessionBounds>{sessions_};
    }

    void merge(std::size_t first, std::size_t last) override {
      for (std::size_t other = first + 1; other < last; ++other)
        kernel_.logic_.aggregate.merge(sessions_[first].total, sessions_[other].total);
      erase(first + 1, last);
    }

    void add(std::size_t index, Batch& batch, std::size_t record) override {
      kernel_.logic_.aggregate.add(sessions_[index].total, std::as_const(values_of<T>(batch)[record]));
    }

    void emit(std::size_t index, Firing firing) override {
      const Session& session = sessions_[index];
      const Window window{timestamp(session.start), timestamp(session.end)};
      kernel_.logic_.emit(kernel_.context_, key_, window, firing, session.total);
    }

    void drop_first(std::size_t count) override { erase(0, count); }

  private:
    void erase(std::size_t from, std::size_t to) {
      sessions_.erase(sessions_.begin() + from, sessions_.begin() + to);
      bring_home(sessions_.storage());
      list = StridedSpan<SessionBounds>{sessions_};
    }

    SessionKernelOf& kernel_;
    const K& key_;
    SessionList& sessions_;
  };

  /// False if the record would change an older session, or one that has fired.
  bool add_to_newest(Sessions& sessions, KeyRef<K> key, SessionBounds own, const T& record) {
    auto& list = sessions.list;
    if (list.empty() || list.back().end < own.start) {
      list.push_back(Session{own});
      sessions.alarm.set(timers_, key, own.end - 1);
    } else if (list.back().start <= own.start && sessions.fired < list.size()) {
      // The alarm rings early now, which costs less than moving it for each record.
      list.back().end = std::max(list.back().end, own.end);
    } else {
      return false;
    }
    logic_.aggregate.add(list.back().total, record);
    return true;
  }

  void settle(Sessions& sessions, KeyRef<K> key, Millis next_due) {
    if (sessions.list.empty()) keys_.erase(key);
    else sessions.alarm.set(timers_, key, next_due);
  }

  OperatorContext& context_;
  Logic logic_;
  Millis fixed_gap_;
  Gap gap_of_;
  Table<K, Sessions>& table_;
  Space<K, Sessions>& keys_;
  TimerQueue<K>& timers_;
};

}  // namespace weir::detail
