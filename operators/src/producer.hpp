#pragma once

#include "weir/detail/operator.hpp"

namespace weir::detail {

/// What a source tells the sources that it is combined with.
struct SourceProgress {
  Millis watermark = min_time;
  /// It has lately had more to read than it could take at once.
  bool backlogged = true;
  /// Neither idle nor ended.
  bool active = true;
  /// In a repeatable job, where it stands in the order. See SourceOrder.
  std::string front{};
  friend bool operator==(const SourceProgress&, const SourceProgress&) = default;
};
WEIR_RECORD(SourceProgress, watermark, backlogged, active, front);

/// The smallest watermarks among those sources.
struct GroupProgress {
  Millis backlogged = min_time;
  Millis active = min_time;
  /// And the lowest front.
  std::string front{};
  friend bool operator==(const GroupProgress&, const GroupProgress&) = default;
};
WEIR_RECORD(GroupProgress, backlogged, active, front);

enum class StepResult : std::uint8_t { worked, nothing, ended };

/// An operator with no input.
class Producer : public Operator {
public:
  explicit Producer(OperatorContext& context) : Operator{context} { forwards_watermarks_ = false; }

  /// One step. After `nothing` it is called again at `next_tick`, or after any message.
  virtual StepResult produce(std::size_t limit) = 0;
  /// In place of `produce` once the job drains. It never returns `nothing`.
  virtual StepResult drain(std::size_t /*limit*/) { return StepResult::ended; }
  /// In place of `drain`, for a source that may not read yet.
  virtual StepResult end_unread() { return StepResult::ended; }
  /// After `nothing` and a flush, on a thread that may block: waits briefly for data. False if it cannot.
  virtual bool wait() { return false; }

  /// With --keep-open, it says this in place of ending.
  virtual bool at_present_end() const { return false; }

  /// What there is to tell the group, if anything.
  virtual std::optional<SourceProgress> take_progress() { return std::nullopt; }
  /// Until this is first called, the source is in no group.
  virtual void set_group(const GroupProgress& /*group*/) {}
};

}  // namespace weir::detail
