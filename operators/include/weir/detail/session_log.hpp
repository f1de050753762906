#pragma once

#include "weir/detail/instance_state.hpp"
#include "weir/detail/key_numbers.hpp"

namespace weir::detail {

/// Where open sessions spill without being read. A key is either in the kernel's table, whole, or here, in pieces: a
/// record whose key is not in the table is logged as a session of its own.
///
/// When a partition's first piece falls due, its pieces are merged. The keys that are due soonest, up to the
/// partition's *horizon*, go back into the table, where they fire as any other. The rest are logged again.
template <class K, class Session, class Aggregate>
class SessionLog {
  using Log = PartialLog<K, Session>;

public:
  /// In order, and none touches another.
  using Sessions = ShortList<Session, 1>;
  /// Puts a key into the table.
  using BringBack = FunctionRef<void(KeyRef<K>, Sessions&)>;

  /// `bytes_per_key` is what a key takes in the table.
  SessionLog(InstanceState& state, const std::string& table, const Aggregate& aggregate, std::size_t bytes_per_key)
      : log_{state.partial_log<K, Session>(table)},
        memory_share_{state.backing().memory_share},
        aggregate_{aggregate},
        bytes_per_key_{bytes_per_key} {}

  bool empty() const { return log_.empty(); }
  Millis due() const { return log_.due(); }

  /// Whether a session that is due at `due` should be logged. One that is due too soon would cost a merge of its own.
  bool takes(Tag tag, Millis due) const {
    const auto place = place_of(tag);
    return (horizons_.empty() || due > horizons_[place.partition]) && log_.has_room(place);
  }
  /// Whether a tag's partition has given up on the log for now.
  bool falling_back(Tag tag) const { return log_.partials_in(place_of(tag)) == 0 || !log_.has_room(place_of(tag)); }
  void add(KeyRef<K> key, const Session& session) { log_.add(place_of(key.tag), key.key, session, session.end - 1); }

  /// Opens the partition that is due. No record that is on time is due by `safe_horizon`.
  void bring_back_due(Millis watermark, Millis safe_horizon, BringBack bring_back) {
    const auto place = log_.first_due();
    merge(place);
    std::vector<Millis> dues(merged_.size());
    std::ranges::transform(merged_, dues.begin(), due_of);
    const auto nth_due = [&](std::size_t n) {
      const auto nth = dues.begin() + static_cast<std::ptrdiff_t>(std::min(n, dues.size() - 1));
      std::ranges::nth_element(dues, nth);
      return *nth;
    };
    // As many as half of the memory holds while the partitions take turns. They would all start together, so the first
    // time each takes another part of that.
    std::size_t keys = memory_share_ / 2 / bytes_per_key_ / Log::partitions;
    if (horizon_of(place) == min_time) keys = keys * place.partition / Log::partitions;
    // But a fair part of them, or each would be merged too often.
    constexpr std::size_t most_merges_of_a_key = 128;
    const std::size_t fair_part = dues.size() / most_merges_of_a_key;
    Millis horizon = nth_due(std::max(keys, fair_part));
    if (horizon > safe_horizon) horizon = std::max(safe_horizon, nth_due(fair_part));
    horizon_of(place) = std::max(watermark, horizon);
    deal_out(place, horizon_of(place), bring_back);
  }

  /// Brings back all of a tag's partition, for a record that must meet its key's sessions now. Returns how many keys.
  std::size_t bring_back_all(Tag tag, BringBack bring_back) {
    const auto place = place_of(tag);
    if (log_.partials_in(place) == 0) return 0;
    merge(place);
    // Where such records are common, these keys had better spill as plain entries.
    constexpr std::size_t many_keys = 16;
    if (merged_.size() >= many_keys) horizon_of(place) = due_of(*std::ranges::max_element(merged_, {}, due_of));
    deal_out(place, max_time, bring_back);
    return merged_.size();
  }

  void merge_overgrown(BringBack bring_back) {
    const auto place = log_.take_overgrown();
    if (!place) return;
    merge(*place);
    deal_out(*place, min_time, bring_back);
  }

private:
  using Place = typename Log::Place;

  static Place place_of(Tag tag) { return {0, Log::partition_of(tag)}; }
  static Millis due_of(const Sessions& sessions) { return sessions.front().end - 1; }

  Millis& horizon_of(Place place) {
    horizons_.resize(Log::partitions, min_time);
    return horizons_[place.partition];
  }

  /// Takes a partition out of the log, into `merged_`.
  void merge(Place place) {
    numbers_.clear();
    merged_.clear();
    log_.read(place, [&](const K& key, Session& piece) {
      const std::uint32_t number = numbers_.number_of(key);
      if (number == merged_.size()) merged_.emplace_back().push_back(std::move(piece));
      else add_piece(merged_[number], piece);
    });
    log_.clear(place);
  }

  /// None of them has fired, so all that touch are one session.
  void add_piece(Sessions& sessions, Session& piece) const {
    const auto first = std::partition_point(sessions.begin(), sessions.end(),
                                            [&](const Session& other) { return other.end < piece.start; });
    auto last = first;
    for (; last != sessions.end() && last->start <= piece.end; ++last) {
      aggregate_.merge(piece.total, last->total);
      piece.start = std::min(piece.start, last->start);
      piece.end = std::max(piece.end, last->end);
    }
    if (first == last) {
      sessions.insert(first, std::move(piece));
    } else {
      *first = std::move(piece);
      sessions.erase(first + 1, last);
    }
  }

  void deal_out(Place place, Millis horizon, BringBack bring_back) {
    // The table keeps a long list in pages, and here it would be read whole at each merge.
    constexpr std::size_t most_sessions_of_a_key = 32;
    for (std::size_t number = 0; number < merged_.size(); ++number) {
      const K& key = numbers_.keys()[number];
      Sessions& sessions = merged_[number];
      if (due_of(sessions) <= horizon || sessions.size() > most_sessions_of_a_key) {
        bring_back({key, tag_of(hash_key(key))}, sessions);
      } else {
        for (const Session& session : sessions) log_.add(place, key, session, session.end - 1);
      }
    }
    log_.note_merged(place);
  }

  Log& log_;
  const std::size_t& memory_share_;
  const Aggregate& aggregate_;
  std::size_t bytes_per_key_;
  /// By partition. They bear on speed only, and are not saved.
  std::vector<Millis> horizons_;
  KeyNumbers<K, std::uint32_t> numbers_;
  std::vector<Sessions> merged_;
};

}  // namespace weir::detail
