#pragma once

#include "weir/detail/operator.hpp"
#include "weir/detail/time_rules.hpp"

namespace weir::detail {

/// Turns one split's timestamps into its watermark.
class WatermarkGenerator {
public:
  struct State {
    Millis largest = min_time;
    Millis watermark = min_time;
    /// What the watermark will be at the end of the period.
    Millis proposed = min_time;
    std::uint64_t records = 0;
    Millis adaptive_bound = 0;
    Histogram disorder;
    std::string custom;
    WEIR_FIELDS(State, largest, watermark, proposed, records, adaptive_bound, disorder, custom)
  };
  using Rise = FunctionRef<void(std::size_t position, Millis watermark)>;

  /// `rules` outlives the generator.
  WatermarkGenerator(const TimeRules& rules, State state);

  /// Looks at the records from `from` on, and reports each rise of the watermark with its place among them.
  void observe(Batch& batch, std::size_t from, Rise rise);
  /// A period of processing time has ended.
  void on_period(Millis now);
  /// The split has been caught up and silent since `quiet_since`.
  void on_silence(Millis quiet_since, Millis now);

  Millis watermark() const { return state_.watermark; }
  Millis largest() const { return state_.largest; }
  Millis bound() const { return rules_.adaptive ? state_.adaptive_bound : rules_.disorder.count(); }
  State save() const;

private:
  Millis behind(Millis time) const { return saturating_add(time, -bound() - 1); }
  void adapt(Millis time);

  const TimeRules& rules_;
  State state_;
  std::unique_ptr<CustomWatermarks> custom_;
};

/// Gives the records from `from` on their timestamps, by the rules.
void stamp(const TimeRules& rules, Batch& batch, std::size_t from, const Clock& clock);

}  // namespace weir::detail
