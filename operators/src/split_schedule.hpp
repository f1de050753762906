#pragma once

#include <list>
#include <set>

#include "source_extension.hpp"
#include "time_checks.hpp"

namespace weir::detail {

/// One split of a source instance.
struct Split {
  Split(const TimeRules& rules, SavedSplit from) : saved{std::move(from)}, generator{rules, saved.time} {}

  SavedSplit saved;
  WatermarkGenerator generator;
  std::unique_ptr<AnyReader> reader;
  /// The reader again, if the source has a SplitFollower.
  FollowedReader* followed = nullptr;
  std::optional<Millis> quiet_since;
  bool idle = false;
  /// Its last read left more to read.
  bool backlogged = false;
  /// It has been read to its present end, and holds the watermark for the run that follows.
  bool kept_open = false;
  JumpWatch jump;
  /// Its largest backlog in this attempt, and its latest. They are kept only for input that ends.
  std::uint64_t largest_backlog = 0;
  std::optional<std::uint64_t> backlog;

  void measure() {
    if (!reader) return;
    backlog = reader->backlog();
    largest_backlog = std::max(largest_backlog, backlog.value_or(0));
  }

  /// What its records' places have for it. It is empty if they have none.
  const std::string& label() const { return label_; }

  FollowedReader::Standing standing() const {
    return followed != nullptr ? followed->standing() : FollowedReader::Standing{saved.name};
  }

private:
  friend class SplitSchedule;

  /// Its place in one of the schedule's orders.
  struct Rank {
    Millis watermark;
    std::string_view label;
    std::uint64_t records;
    std::uint64_t number;
    Split* split;
    auto operator<=>(const Rank&) const = default;
  };

  std::string label_;
  std::uint64_t number_ = 0;
  std::optional<Rank> ready_;
  std::optional<Rank> holding_;
  bool resting_ = false;
  bool counted_as_unended_ = false;
};

/// An instance's splits, in the two orders that reading needs: which is furthest behind, and which hold the watermark
/// back. A read costs the logarithm of their number.
///
/// A split that had nothing *rests* until the next round, so that each is asked once a round.
class SplitSchedule {
public:
  Split& add(const TimeRules& rules, SavedSplit saved);
  /// Comes after any change to a split.
  void update(Split& split);
  /// Of splits with the same watermark, the one with the lowest label is read first.
  void set_label(Split& split, std::string label);
  void rest(Split& split);
  void start_round();
  /// Starts a round, and forgets the splits that are gone.
  void remove_gone();

  std::list<Split>& all() { return splits_; }
  /// Of those that may have records. Without watermarks the splits take turns.
  Split* furthest_behind() const { return ready_.empty() ? nullptr : ready_.begin()->split; }
  /// How many are read in a round.
  std::size_t awake() const { return ready_.size() + resting_.size(); }
  bool all_ended() const { return unended_ == 0; }

  bool any_holds_watermark() const { return !holding_.empty(); }
  /// The first of those. Null if there is none.
  const Split* lowest() const { return holding_.empty() ? nullptr : holding_.begin()->split; }
  /// Among those that hold the watermark back. `max_time` if there is none.
  Millis smallest_watermark(const Split* except = nullptr) const;
  /// Of all that there have been.
  Millis largest_watermark() const { return largest_watermark_; }
  /// All splits or, if there are more than `most`, those that hold the watermark back the most.
  std::vector<const Split*> most_notable(std::size_t most) const;
  /// Of what there was to read. A split that has not been opened counts as the mean of those that have. Nothing if a
  /// reader cannot tell.
  std::optional<double> share_read();

private:
  using Order = std::set<Split::Rank>;

  static void move(Order& order, std::optional<Split::Rank>& from, std::optional<Split::Rank> to);

  std::list<Split> splits_;
  Order ready_;
  Order holding_;
  std::vector<Split*> resting_;
  std::uint64_t added_ = 0;
  std::size_t unended_ = 0;
  Millis largest_watermark_ = min_time;
};

}  // namespace weir::detail
