// Where a stream's timestamps come from, and how its watermark follows them. Pass one of these to `Job::read`.
#pragma once

#include <functional>

#include "weir/detail/time_rules.hpp"

namespace weir {

/// A disorder bound that follows the data.
struct AdaptiveDisorder {
  /// The share of recent records that should be on time.
  double quantile = 0.99;
  Duration floor{0};
  Duration cap{60'000};
};

/// Says where a stream's timestamps are and how its watermark follows them. Each split has its own watermark,
/// which by default moves after every record to the largest timestamp so far, less the disorder, less 1 ms.
template <class TimeOf, class Generator = None>
class EventTime {
public:
  EventTime(TimeOf time_of, detail::TimeRules rules, Generator generator = {})
      : time_of_{std::move(time_of)}, generator_{std::move(generator)}, rules_{std::move(rules)} {}

  /// How far a record may lag the largest timestamp before it and still be on time. Zero unless set.
  [[nodiscard]] EventTime disorder(Duration bound) const { return with(&detail::TimeRules::disorder, bound); }
  /// Lets that bound follow the lag of recent records.
  [[nodiscard]] EventTime adaptive_disorder(AdaptiveDisorder bounds) const {
    return with(&detail::TimeRules::adaptive, detail::TimeRules::Adaptive{bounds.quantile, bounds.floor, bounds.cap});
  }

  /// Moves the watermark once a period of processing time, as Flink does. Late records then depend on speed.
  [[nodiscard]] EventTime every(Duration period) const { return with(&detail::TimeRules::period, period); }
  /// Moves it once in so many records, which does not depend on speed.
  [[nodiscard]] EventTime every_records(std::uint64_t count) const {
    return with(&detail::TimeRules::period_records, count);
  }

  /// A split that is caught up and silent for this long stops holding the watermark back.
  [[nodiscard]] EventTime idle_after(Duration silence) const { return with(&detail::TimeRules::idle, silence); }
  /// On a split that is caught up and silent for this long, event time goes on at the pace of the clock.
  [[nodiscard]] EventTime advance_after(Duration silence) const {
    return with(&detail::TimeRules::advance_after, silence);
  }
  /// Rejects a record that is further ahead of the clock than this.
  [[nodiscard]] EventTime max_future(Duration lead) const { return with(&detail::TimeRules::max_future, lead); }
  /// Pauses this source while its watermark is further than this ahead of a source that it is combined with.
  [[nodiscard]] EventTime max_drift(Duration lead) const { return with(&detail::TimeRules::max_drift, lead); }

  /// Timestamps only: windows fire when the input ends.
  [[nodiscard]] EventTime no_watermarks() const { return with(&detail::TimeRules::watermarks, false); }

  /// Uses a copy of `generator` for each split. Its `on_record(record, time)` and, with `every`, its `on_period(now)`
  /// return an optional watermark. Fields that WEIR_RECORD describes are checkpointed.
  template <class Custom>
  [[nodiscard]] EventTime<TimeOf, Custom> watermarks(Custom generator) const {
    return {time_of_, rules_, std::move(generator)};
  }

  /// For Weir itself.
  template <class T>
  detail::TimeRules rules_for() const {
    auto rules = rules_;
    constexpr bool from_record =
        requires(const TimeOf& time_of, const T& record) { detail::to_millis(std::invoke(time_of, record)); };
    static_assert(
        from_record || std::same_as<TimeOf, None>,
        "weir: event_time needs a field, or a function of the record, that gives a weir::Timestamp or milliseconds.");
    if constexpr (from_record) {
      rules.stamp = [time_of = time_of_](detail::Batch& batch, std::size_t from) {
        const TimeOf local = time_of;
        const T* const values = detail::values_of<T>(batch);
        detail::Millis* const times = batch.times();
        for (std::size_t i = from, size = batch.size(); i < size; ++i)
          times[i] = detail::to_millis(std::invoke(local, values[i]));
      };
    }
    if constexpr (!std::same_as<Generator, None>) {
      rules.custom = [generator = generator_] {
        return std::make_unique<detail::CustomWatermarksOf<T, Generator>>(generator);
      };
    }
    rules.check();
    return rules;
  }

private:
  template <class Field, class Value>
  EventTime with(Field detail::TimeRules::*field, Value value) const {
    EventTime changed = *this;
    changed.rules_.*field = value;
    return changed;
  }

  TimeOf time_of_;
  Generator generator_;
  detail::TimeRules rules_;
};

/// Timestamps from a field or a function of the record: a Timestamp, or milliseconds since 1970.
template <class TimeOf>
EventTime<TimeOf> event_time(TimeOf time_of) {
  return {std::move(time_of), {.origin = detail::TimeRules::Origin::field}};
}

/// The timestamps that the source gives its records, or that the stream already has.
inline EventTime<None> event_time() { return {{}, {.origin = detail::TimeRules::Origin::source}}; }

/// The time at which each record is read.
inline EventTime<None> ingestion_time() { return {{}, {.origin = detail::TimeRules::Origin::ingestion}}; }

}  // namespace weir
