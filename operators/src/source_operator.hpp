#pragma once

#include <deque>
#include <mutex>
#include <set>

#include "producer.hpp"
#include "time_checks.hpp"
#include "weir/detail/watermark_generator.hpp"
#include "weir/source.hpp"

namespace weir::detail {

/// Spaces out the records of all the sources that share it.
class Pacer {
public:
  explicit Pacer(double per_second) : interval_{1e9 / per_second} {}

  /// How many records may be read now, up to `wanted`. If none, `ready_at` is when to ask again.
  std::size_t allowance(Nanos now, std::size_t wanted, Nanos& ready_at);
  void spend(std::size_t records);

private:
  std::mutex mutex_;
  double interval_;
  std::optional<double> next_;
};

/// Decides when a source is so far ahead of its group that it should pause.
class Alignment {
public:
  explicit Alignment(std::optional<Duration> max_drift) : max_drift_{max_drift} {}

  void set_group(GroupProgress group) { group_ = group; }
  void on_read(std::size_t records, Millis watermark, bool caught_up);
  bool ahead(Millis watermark);
  std::optional<SourceProgress> take_progress(Millis watermark, bool active);

private:
  std::optional<Duration> max_drift_;
  std::optional<GroupProgress> group_;
  /// The watermark after each so many records, for those that the group has not reached.
  std::deque<Millis> milestones_;
  std::size_t since_milestone_ = 0;
  std::size_t since_caught_up_ = SIZE_MAX / 2;
  bool worth_telling_ = false;
  SourceProgress told_;
};

/// Reads an instance's splits, always from the one furthest behind, and gives out the smallest of their watermarks.
class SourceOperator final : public Producer {
public:
  struct SavedSplit {
    std::string name;
    std::string position;
    bool ended = false;
    std::uint64_t records = 0;
    WatermarkGenerator::State time;
    WEIR_FIELDS(SavedSplit, name, position, ended, records, time)
  };

  static std::vector<SavedSplit> saved_splits(const OperatorSnapshot& snapshot);

  /// This instance takes every `parallelism`th of `all_splits`. `pacer` may be null.
  SourceOperator(OperatorContext& context, std::unique_ptr<AnySource> source, TimeRules rules, const RecordType& type,
                 std::vector<std::string> all_splits, Pacer* pacer);

  void start() override;
  Outcome produce(std::size_t limit) override;
  bool wait() override;
  Nanos next_tick() override { return next_look_; }
  std::optional<SourceProgress> take_progress() override;
  void set_group(GroupProgress group) override { alignment_.set_group(group); }
  void before_snapshot(CheckpointId id) override;
  void commit(CheckpointId id) override;
  void report() override;

private:
  struct Split {
    Split(const TimeRules& rules, SavedSplit from) : saved{std::move(from)}, generator{rules, saved.time} {}

    SavedSplit saved;
    WatermarkGenerator generator;
    std::unique_ptr<AnyReader> reader;
    std::optional<Millis> quiet_since;
    /// The round in which it last had nothing, so that each is asked once a round.
    std::uint64_t empty_in_round = 0;
    bool idle = false;
    JumpWatch jump;
  };

  void discover();
  void on_period();
  Split* furthest_behind();
  void open(Split& split);
  ReadStatus read(Split& split, std::size_t limit, std::size_t& taken);
  void reject(BadRecord record);
  void reject_future(Split& split, std::size_t first);
  std::string where(const Split& split, std::size_t index) const;
  Millis smallest_watermark(const Split* except) const;
  void update_watermark();
  void emit(std::size_t position, Millis watermark);
  Outcome rest(Nanos until, bool may_wait);

  InstanceContext instance_{context_};
  std::unique_ptr<AnySource> source_;
  SourceTraits traits_;
  TimeRules rules_;
  RecordType type_;
  std::vector<std::string> known_;
  Pacer* pacer_;
  Alignment alignment_;
  std::vector<SavedSplit>& saved_;
  std::deque<Split> splits_;
  std::deque<Split*> open_;
  std::deque<std::pair<CheckpointId, std::vector<std::string>>> uncommitted_;

  Millis watermark_ = min_time;
  std::uint64_t round_ = 1;
  std::size_t reads_in_round_ = 0;
  Split* awaited_ = nullptr;
  Nanos poll_pause_ = 0;
  Nanos retry_at_ = never;
  Nanos next_look_ = never;
  Nanos next_period_ = never;
  Nanos next_discovery_ = never;
  bool may_wait_ = false;
  bool ended_ = false;
};

}  // namespace weir::detail
