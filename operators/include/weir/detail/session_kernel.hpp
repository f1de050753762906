#pragma once

#include "weir/detail/list_view.hpp"
#include "weir/detail/session_log.hpp"
#include "weir/detail/upcoming_records.hpp"
#include "weir/detail/window_logic.hpp"

// The typed loops under SessionWindow (operators/src/session_window.hpp), which has the rules.
namespace weir::detail {

struct SessionBounds {
  Millis start = 0;
  Millis end = 0;
};
WEIR_RECORD(SessionBounds, start, end);

/// One key's sessions, in order, as the engine sees them. Valid during one call.
class KeySessions : public ListView<SessionBounds> {
public:
  /// The first so many have fired, and wait for late records.
  std::uint32_t& fired;

  virtual void insert(std::size_t index, SessionBounds bounds) = 0;
  /// Merges the accumulators of [first, last) into the first, and removes the others.
  virtual void merge(std::size_t first, std::size_t last) = 0;
  /// Adds a record to a session, which has these bounds from now on.
  virtual void add(std::size_t index, SessionBounds bounds, Batch& batch, std::size_t record) = 0;
  virtual void emit(std::size_t index, Firing firing) = 0;
  virtual void drop_first(std::size_t count) = 0;

protected:
  explicit KeySessions(std::uint32_t& fired_count) : fired{fired_count} {}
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
  /// No key is due before this; `max_time` if there is none.
  virtual Millis next_due() const = 0;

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
  struct Traits : NothingDue {
    using Item = Session;
    using Tail = ShortList<Session, 1>;
    using Order = SessionBounds;
    static const SessionBounds& order_of(const Session& session) { return session; }
  };
  struct Sessions {
    Alarm alarm;
    std::uint32_t fired = 0;
    Paged<typename Traits::Tail> list;
    WEIR_FIELDS(Sessions, alarm, fired, list)
  };

  SessionKernelOf(OperatorContext& context, Logic logic, Millis fixed_gap, Gap gap_of)
      : context_{context},
        logic_{std::move(logic)},
        fixed_gap_{fixed_gap},
        gap_of_{std::move(gap_of)},
        table_{context.state.table<K, Sessions>("sessions")},
        keys_{table_.space()},
        pages_{context.state.pages<K, Traits>("sessions")},
        timers_{context.state.timers<K>("timers")},
        log_{context.state, "sessions", logic_.aggregate, 2 * sizeof(typename Space<K, Sessions>::Slot)} {
    if constexpr (may_log)
      table_.decide_evictions([this](std::int64_t, KeyRef<K> key, const Sessions& own) { return evict(key, own); });
  }

  TableBase& keys() override { return table_; }
  TimerQueueBase& timers() override { return timers_; }
  Millis next_due() const override { return std::min(timers_.peek(), log_.due()); }

  std::size_t add(Batch& batch, std::size_t from, std::size_t to, SessionRules& rules) override {
    const UpcomingRecords<T, decltype(logic_.key_of)> upcoming{context_, batch, from, logic_.key_of};
    if (log_.empty()) [[likely]]
      return add_records</*Logging=*/false>(batch, from, to, rules);
    log_.merge_overgrown(bring_back());
    return add_records</*Logging=*/true>(batch, from, to, rules);
  }

  bool wake_due(std::size_t limit, SessionRules& rules) override {
    const Port& out = context_.ports[0];
    const Millis watermark = context_.watermark;
    const bool woke_all = timers_.drain(
        watermark, limit, [&](Tag tag) { keys_.prefetch(tag); }, [&] { return !out.full(); },
        [&](Millis time, KeyRef<K> key) {
          Sessions* sessions = keys_.edit(key);
          if (sessions == nullptr || !sessions->alarm.rings(time)) return;
          View view{*this, key, *sessions};
          settle(*sessions, key, rules.wake(view, time));
        });
    if (!woke_all || log_.empty() || log_.due() > watermark) return woke_all;
    const Millis least_gap = std::same_as<Gap, None> ? fixed_gap_ : 1;
    log_.bring_back_due(watermark, saturating_add(watermark, least_gap - 1), bring_back());
    return false;
  }

private:
  /// Logging changes how records are grouped, so it is for aggregates whose results do not depend on that.
  static constexpr bool may_log = Exact<typename Logic::Aggregate> && Commutative<typename Logic::Aggregate>;

  class View final : public ListViewOf<KeySessions, K, Traits> {
  public:
    View(SessionKernelOf& kernel, KeyRef<K> key, Sessions& sessions)
        : ListViewOf<KeySessions, K, Traits>{sessions.list, kernel.pages_, key, sessions.fired},
          kernel_{kernel},
          key_{key.key} {}

    void insert(std::size_t index, SessionBounds bounds) override { this->insert_item(index, Session{bounds}); }

    void merge(std::size_t first, std::size_t last) override {
      for (std::size_t other = first + 1; other < last; ++other) {
        const auto& total = this->items_[other].total;
        this->items_.edit(first, [&](Session& session) { kernel_.logic_.aggregate.merge(session.total, total); });
      }
      this->erase_items(first + 1, last);
    }

    void add(std::size_t index, SessionBounds bounds, Batch& batch, std::size_t record) override {
      this->items_.edit(index, [&](Session& session) {
        static_cast<SessionBounds&>(session) = bounds;
        kernel_.logic_.aggregate.add(session.total, std::as_const(values_of<T>(batch)[record]));
      });
    }

    void emit(std::size_t index, Firing firing) override {
      const Session& session = this->items_[index];
      const Window window{timestamp(session.start), timestamp(session.end)};
      kernel_.logic_.emit(kernel_.context_, key_, window, firing, session.total);
    }

    void drop_first(std::size_t count) override { this->erase_items(0, count); }

  private:
    SessionKernelOf& kernel_;
    const K& key_;
  };

  template <bool Logging>
  std::size_t add_records(Batch& batch, std::size_t from, std::size_t to, SessionRules& rules) {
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
      if (Logging && keys_.find(key) == nullptr) {
        if (time > watermark && log_record(key, own, values[from])) continue;
        // The step ends with this record, so that the task can make room for what has come back.
        if (log_.bring_back_all(key.tag, bring_back()) > 1) to = from + 1;
      }
      Sessions& sessions = keys_[key];
      if (time > watermark && add_to_newest(sessions, key, own, values[from])) [[likely]]
        continue;
      View view{*this, key, sessions};
      settle(sessions, key, rules.add(view, batch, from, own));
      if (context_.ports[0].full()) return from + 1;
    }
    return to;
  }

  /// False if the record would change an older session, or one that has fired.
  [[gnu::always_inline]] bool add_to_newest(Sessions& sessions, KeyRef<K> key, SessionBounds own, const T& record) {
    auto& tail = sessions.list.tail;
    if (tail.empty() || tail.back().end < own.start) {
      PagedList<K, Traits>{sessions.list, pages_, key}.push_back(Session{own});
      sessions.alarm.set(timers_, key, own.end - 1);
    } else if (tail.back().start <= own.start && sessions.fired < sessions.list.paged + tail.size()) {
      // The alarm rings early now, which costs less than moving it for each record.
      tail.back().end = std::max(tail.back().end, own.end);
    } else {
      return false;
    }
    logic_.aggregate.add(tail.back().total, record);
    return true;
  }

  void settle(Sessions& sessions, KeyRef<K> key, Millis next_due) {
    if (sessions.list.tail.empty()) keys_.erase(key);
    else sessions.alarm.set(timers_, key, next_due);
  }

  /// Returns whether the log took it.
  bool log_record(KeyRef<K> key, SessionBounds own, const T& record) {
    if (!may_log || !log_.takes(key.tag, own.end - 1)) return false;
    Session session{own};
    logic_.aggregate.add(session.total, record);
    log_.add(key, session);
    return true;
  }

  Eviction evict(KeyRef<K> key, const Sessions& sessions) {
    const auto& tail = sessions.list.tail;
    const Millis due = tail.front().end - 1;
    if (sessions.fired > 0 || sessions.list.paged > 0) return Eviction::stored;
    // One key that is stored makes each record of an unknown key read the store.
    if (due <= context_.watermark || !log_.takes(key.tag, due))
      return log_.falling_back(key.tag) ? Eviction::stored : Eviction::spared;
    for (const Session& session : tail) log_.add(key, session);
    return Eviction::taken;
  }

  auto bring_back() {
    return [this](KeyRef<K> key, typename Traits::Tail& logged) {
      Sessions& sessions = keys_.add_new(key);
      sessions.alarm.set(timers_, key, logged.front().end - 1);
      PagedList<K, Traits> list{sessions.list, pages_, key};
      for (Session& session : logged) list.push_back(std::move(session));
    };
  }

  OperatorContext& context_;
  Logic logic_;
  Millis fixed_gap_;
  Gap gap_of_;
  Table<K, Sessions>& table_;
  Space<K, Sessions>& keys_;
  Pages<K, Traits>& pages_;
  TimerQueue<K>& timers_;
  SessionLog<K, Session, typename Logic::Aggregate> log_;
};

}  // namespace weir::detail
