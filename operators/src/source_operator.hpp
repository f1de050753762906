#pragma once

#include <deque>

#include "producer.hpp"
#include "rate_limiter.hpp"
#include "source_order.hpp"
#include "source_pacing.hpp"

namespace weir::detail {

/// Reads an instance's splits, always from the one furthest behind, and gives out the smallest of their watermarks.
class SourceOperator final : public Producer {
public:
  struct Settings {
    TimeRules rules;
    RecordType type;
    /// A record whose time is further than this from 1970 is rejected.
    Millis furthest_time = max_time;
    /// The checkpoint is a finished job's, so the source is not even started.
    bool job_finished = false;
    /// May be null.
    RateLimiter* rate_limiter = nullptr;
    Placing placing = Placing::none;
    /// Other sources wait for its end, so it must not wait for them.
    bool read_first = false;
    /// As in Options.
    bool until_end = false;
    bool keep_open = false;
  };

  /// This instance takes every `parallelism`th of `all_splits`.
  SourceOperator(OperatorContext& context, std::unique_ptr<AnySource> source, const std::vector<SavedSplit>& all_splits,
                 Settings settings);

  void start() override;
  StepResult produce(std::size_t limit) override;
  StepResult drain(std::size_t limit) override;
  StepResult end_unread() override;
  bool wait() override;
  bool at_present_end() const override { return at_present_end_; }
  Nanos next_tick() override { return next_look_; }
  std::optional<SourceProgress> take_progress() override;
  void set_group(const GroupProgress& group) override;

  void before_snapshot(CheckpointId id) override;
  void commit(CheckpointId id) override;
  void report() override;

private:
  struct Read {
    ReadStatus status;
    /// Emitted or rejected.
    std::size_t records;
    bool more_is_coming = false;
  };

  void start_reading();
  void revive_ended_splits();
  void discover();
  void look(SplitFollower::Look look);
  void on_period();
  Split* next_to_read();
  void open(Split& split);

  Read read(Split& split, std::size_t limit);
  void follow_times(Split& split, std::size_t first, ReadStatus status);
  void follow_end(Split& split, Read read);
  void follow_silence(Split& split, Read read);
  void reject(BadRecord record);
  void reject_impossible_times(Split& split, std::size_t first);
  void leave_out_times(std::size_t first);
  std::string where(const Split& split, std::size_t index) const;

  bool ends() const { return !traits_.discovery || settings_.until_end; }
  bool must_pause();
  void label(Split& split);
  void warn_of_newcomer(const Split& split) const;
  void update_watermark();
  void emit(std::size_t position, Millis watermark);
  StepResult rest(Nanos until);
  StepResult end();

  InstanceContext instance_{context_};
  std::unique_ptr<AnySource> source_;
  SourceTraits traits_;
  Settings settings_;
  const TimeRules& rules_ = settings_.rules;
  /// The names of all instances' splits, unless there is a follower.
  std::vector<std::string> known_;
  SourcePacing pacing_;
  /// Set if its records get places.
  std::optional<SourceOrder> order_;
  /// Of the split that was read last, during that read.
  std::vector<Mark> rises_;
  std::vector<SavedSplit>& saved_;
  /// Ahead of the splits, whose readers it outlives.
  std::unique_ptr<SplitFollower> follower_;
  SplitSchedule splits_;
  std::deque<Split*> open_;
  std::deque<std::pair<CheckpointId, std::vector<std::string>>> uncommitted_;

  /// A split that was dear to open is read on until it has so many records.
  Split* favoured_ = nullptr;
  std::uint64_t favoured_until_ = 0;

  Millis watermark_ = min_time;
  std::size_t reads_in_round_ = 0;
  Split* awaited_ = nullptr;
  Nanos poll_pause_ = 0;
  Nanos retry_at_ = never;
  Nanos next_look_ = never;
  Nanos next_period_ = never;
  Nanos next_discovery_ = never;
  /// Whether it rests only for want of data, so that a reader may be waited on.
  bool may_wait_ = false;
  bool draining_ = false;
  bool keeps_some_open_ = false;
  bool at_present_end_ = false;
  bool ended_;
};

}  // namespace weir::detail
