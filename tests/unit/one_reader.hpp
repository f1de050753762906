#pragma once

#include <deque>
#include <map>
#include <set>

#include "support.hpp"

// A plain model of the contract of --repeatable: one reader, and operators that call one another.
namespace one_reader {

using weir::detail::max_time;
using weir::detail::min_time;
using Events = std::vector<Event>;

/// It depends on the order of what is mixed in.
inline Int mixed(Int so_far, Int value) { return (so_far * 31 + value % 1009 + 1009) % 1'000'003; }

class Node;

/// One output of a node.
struct Outlet {
  std::vector<std::pair<Node*, std::size_t>> readers;
  Events all;

  void emit(const Event& event);
  void raise(Int watermark) const;
};

class Node {
public:
  virtual ~Node() = default;

  Outlet results;
  Outlet late;

  void listen_to(Outlet& outlet, int side) {
    outlet.readers.emplace_back(this, edges_.size());
    edges_.push_back({side});
  }
  void take(std::size_t edge, const Event& event) { on_record(edges_[edge].side, event); }
  void raise(std::size_t edge, Int value) {
    edges_[edge].watermark = std::max(edges_[edge].watermark, value);
    const Int lowest = std::ranges::min(edges_, {}, &Edge::watermark).watermark;
    if (lowest <= watermark) return;
    watermark = lowest;
    on_watermark();
    pass_watermark_on();
  }

protected:
  virtual void on_record(int side, const Event& event) = 0;
  virtual void on_watermark() {}
  virtual void pass_watermark_on() {
    results.raise(watermark);
    late.raise(watermark);
  }

  Int watermark = min_time;

private:
  struct Edge {
    int side;
    Int watermark = min_time;
  };
  std::vector<Edge> edges_;
};

inline void Outlet::emit(const Event& event) {
  all.push_back(event);
  for (const auto& [node, edge] : readers) node->take(edge, event);
}

inline void Outlet::raise(Int watermark) const {
  for (const auto& [node, edge] : readers) node->raise(edge, watermark);
}

struct Split {
  std::string name;
  Events events;
};

struct Source {
  std::vector<Split> splits;
  /// Unset for a source without watermarks.
  std::optional<Int> disorder;
  bool is_table = false;
  Outlet records;
  Int watermark = min_time;
};

/// Reads the tables, or the other sources. `on_rise` comes each time that the lowest watermark has risen.
inline void read_all(std::deque<Source>& sources, bool tables, const std::function<void()>& on_rise) {
  struct Cursor {
    Source* source;
    const Split* split;
    std::size_t next = 0;
    Int watermark = min_time;
  };
  std::vector<Cursor> unfinished;
  for (Source& source : sources) {
    if (source.is_table != tables) continue;
    for (const Split& split : source.splits) unfinished.push_back({&source, &split});
  }
  while (!unfinished.empty()) {
    const auto lowest = std::ranges::min_element(
        unfinished, {}, [](const Cursor& cursor) { return std::tie(cursor.watermark, cursor.split->name); });
    const Int before = lowest->watermark;
    if (lowest->next == lowest->split->events.size()) {
      unfinished.erase(lowest);
    } else {
      const Event& event = lowest->split->events[lowest->next++];
      lowest->source->records.emit(event);
      if (const auto disorder = lowest->source->disorder)
        lowest->watermark = std::max(before, event.time - *disorder - 1);
    }
    if (std::ranges::count(unfinished, before, &Cursor::watermark) > 0) continue;
    for (Source& source : sources) source.watermark = source.is_table == tables ? max_time : source.watermark;
    for (const Cursor& cursor : unfinished)
      cursor.source->watermark = std::min(cursor.source->watermark, cursor.watermark);
    on_rise();
  }
}

class Expand final : public Node {
public:
  explicit Expand(std::function<Events(const Event&)> expand) : expand_{std::move(expand)} {}

private:
  void on_record(int, const Event& event) override {
    for (const Event& made : expand_(event)) results.emit(made);
  }

  std::function<Events(const Event&)> expand_;
};

class AssignTime final : public Node {
public:
  explicit AssignTime(Int disorder) : disorder_{disorder} {}

private:
  void on_record(int, const Event& event) override {
    results.emit(event);
    results.raise(event.time - disorder_ - 1);
  }
  void pass_watermark_on() override {
    if (watermark == max_time) results.raise(watermark);
  }

  Int disorder_;
};

/// Mixes all records into one number, whatever their keys.
class Digest final : public Node {
  void on_record(int, const Event& event) override {
    digest_ = mixed(digest_, event.value);
    results.emit({event.key, digest_, event.time});
  }

  Int digest_ = 0;
};

/// Mixes each key's records and timers, and the watermark at each, into a number. Side 1 may be broadcast.
class KeyedDigest final : public Node {
public:
  explicit KeyedDigest(bool broadcasts) : broadcasts_{broadcasts} {}

  static Int timer_for(const Event& event) { return event.time + event.value % 7; }

private:
  void on_record(int side, const Event& event) override {
    if (side == 1 && broadcasts_) {
      rule_ = mixed(rule_, event.value);
      return;
    }
    Int& digest = digests_[event.key];
    digest = mixed(mixed(digest, event.value + side + rule_), watermark);
    timers_.emplace(timer_for(event), event.key);
    results.emit({event.key, digest, event.time});
  }

  void on_watermark() override {
    for (; !timers_.empty() && timers_.begin()->first <= watermark; timers_.erase(timers_.begin())) {
      const auto& [time, key] = *timers_.begin();
      digests_[key] = mixed(digests_[key], watermark);
      results.emit({key, digests_[key], time});
    }
  }

  bool broadcasts_;
  Int rule_ = 0;
  std::map<std::string, Int> digests_;
  std::set<std::pair<Int, std::string>> timers_;
};

struct WindowShape {
  /// The gap, for sessions.
  Int size = 0;
  /// Zero for sessions.
  Int slide = 0;
  Int lateness = 0;
  /// If not, a window's values are summed.
  bool in_order = false;
};

class Windows final : public Node {
public:
  explicit Windows(WindowShape shape) : shape_{shape} {}

private:
  struct Pane {
    Int end;
    std::string key;
    Int start;
    std::vector<Int> values{};
    bool fired = false;
  };

  bool expired(Int end) const { return end - 1 + shape_.lateness <= watermark; }

  void on_record(int, const Event& event) override {
    bool taken = false;
    if (shape_.slide == 0) taken = add(event, event.time, event.time + shape_.size);
    for (Int start = event.time - shape_.size + 1; shape_.slide > 0 && start <= event.time; ++start) {
      if (start % shape_.slide == 0) taken = add(event, start, start + shape_.size) || taken;
    }
    if (!taken) late.emit(event);
  }

  bool add(const Event& event, Int start, Int end) {
    const auto joins = [&](const Pane& pane) {
      return pane.key == event.key && (shape_.slide > 0 ? pane.start == start : pane.start <= end && start <= pane.end);
    };
    Pane merged{end, event.key, start};
    for (const Pane& pane : panes_) {
      if (!joins(pane)) continue;
      merged.start = std::min(merged.start, pane.start);
      merged.end = std::max(merged.end, pane.end);
      merged.values.insert(merged.values.end(), pane.values.begin(), pane.values.end());
    }
    if (expired(merged.end)) return false;
    std::erase_if(panes_, joins);
    merged.values.push_back(event.value);
    if (merged.end - 1 <= watermark) fire(merged);
    panes_.push_back(merged);
    std::ranges::sort(panes_, {}, [](const Pane& pane) { return std::tie(pane.end, pane.key); });
    return true;
  }

  void on_watermark() override {
    for (Pane& pane : panes_) {
      if (!pane.fired && pane.end - 1 <= watermark) fire(pane);
    }
    std::erase_if(panes_, [&](const Pane& pane) { return expired(pane.end); });
  }

  void fire(Pane& pane) {
    pane.fired = true;
    Int value = shape_.in_order ? mixed(0, watermark) : 0;
    for (const Int each : pane.values) value = shape_.in_order ? mixed(value, each) : value + each;
    results.emit({pane.key, value, pane.end - 1});
  }

  WindowShape shape_;
  std::vector<Pane> panes_;
};

class IntervalJoin final : public Node {
public:
  IntervalJoin(Int lower, Int upper) : lower_{lower}, upper_{upper} {}

  static Event pair_of(const Event& left, const Event& right) {
    return {left.key, mixed(left.value, right.value), std::max(left.time, right.time)};
  }

private:
  void on_record(int side, const Event& event) override {
    if (event.time < watermark) {
      if (side == 0) late.emit(event);
      return;
    }
    for (const auto& [time, held] : held_[1 - side]) {
      const auto& [other, expiry] = held;
      const Event& left = side == 0 ? event : other;
      const Event& right = side == 0 ? other : event;
      const bool near = left.time + lower_ <= right.time && right.time <= left.time + upper_;
      if (other.key == event.key && near && expiry > watermark) results.emit(pair_of(left, right));
    }
    const Int expiry = std::max({event.time, event.time + (side == 0 ? upper_ : -lower_), watermark + 1});
    held_[side].emplace(event.time, std::pair{event, expiry});
  }

  Int lower_;
  Int upper_;
  std::array<std::multimap<Int, std::pair<Event, Int>>, 2> held_;
};

}  // namespace one_reader
