#pragma once

#include <deque>
#include <set>

#include "producer.hpp"
#include "rate_limiter.hpp"
#include "source_pacing.hpp"
#include "state/src/snapshot.hpp"
#include "time_checks.hpp"
#include "watermark_generator.hpp"
#include "weir/source.hpp"

namespace weir::detail {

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

  /// This instance takes every `parallelism`th of `all_splits`. `rate_limiter` may be null.
  SourceOperator(OperatorContext& context, std::unique_ptr<AnySource> source, TimeRules rules, const RecordType& type,
                 std::vector<std::string> all_splits, RateLimiter* rate_limiter);

  void start() override;
  StepResult produce(std::size_t limit) override;
  bool wait() override;
  Nanos next_tick() override { return next_look_; }
  std::optional<SourceProgress> take_progress() override;
  void set_group(GroupProgress group) override { pacing_.set_group(group); }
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
  struct Read {
    ReadStatus status;
    /// Emitted or rejected.
    std::size_t records;
  };
  Read read(Split& split, std::size_t limit);
  void follow_times(Split& split, std::size_t first, ReadStatus status);
  void follow_silence(Split& split, Read read);
  void reject(BadRecord record);
  void reject_future(Split& split, std::size_t first);
  std::string where(const Split& split, std::size_t index) const;
  Millis smallest_watermark(const Split* except) const;
  void update_watermark();
  void emit(std::size_t position, Millis watermark);
  StepResult rest(Nanos until);

  InstanceContext instance_{context_};
  std::unique_ptr<AnySource> source_;
  SourceTraits traits_;
  TimeRules rules_;
  RecordType type_;
  std::vector<std::string> known_;
  RateLimiter* rate_limiter_;
  SourcePacing pacing_;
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
  /// Whether it rests only for want of data, so that a reader may be waited on.
  bool may_wait_ = false;
  bool ended_ = false;
};

}  // namespace weir::detail
