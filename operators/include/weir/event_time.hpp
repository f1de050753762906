#pragma once

#include <functional>

#include "weir/detail/operator.hpp"

namespace weir {

/// A disorder bound that follows the data.
struct AdaptiveDisorder {
  /// The share of recent records that should be on time.
  double quantile = 0.99;
  Duration floor{0};
  Duration cap{60'000};
};

namespace detail {

/// A user's watermark generator, erased per batch.
class CustomWatermarks {
public:
  virtual ~CustomWatermarks() = default;
  /// Calls `propose(i + 1, watermark)` for each record i from `from` on that yields one.
  virtual void observe(Batch& batch, std::size_t from, FunctionRef<void(std::size_t, Millis)> propose) = 0;
  virtual std::optional<Timestamp> on_period(Timestamp now) = 0;
  virtual std::string save() const = 0;
  virtual void load(std::string_view bytes) = 0;
};

/// How a stream gets its timestamps and watermarks.
struct TimeRules {
  enum class Origin : std::uint8_t { none, field, source, ingestion };

  Origin origin = Origin::none;
  bool watermarks = true;
  Duration disorder{0};
  std::optional<AdaptiveDisorder> adaptive;
  std::optional<Duration> period;
  std::uint64_t period_records = 0;
  std::optional<Duration> idle;
  std::optional<Duration> advance_after;
  std::optional<Duration> max_future;
  std::optional<Duration> max_drift;

  /// Sets the times of the records from `from` on.
  std::function<void(Batch&, std::size_t from)> stamp;
  std::function<std::unique_ptr<CustomWatermarks>()> custom;

  /// Throws UsageError for a value that makes no sense.
  void check() const;
};

template <class T, class Generator>
class CustomWatermarksOf final : public CustomWatermarks {
public:
  explicit CustomWatermarksOf(Generator generator) : generator_{std::move(generator)} {}

  void observe(Batch& batch, std::size_t from, FunctionRef<void(std::size_t, Millis)> propose) override {
    for (std::size_t i = from; i < batch.size(); ++i) {
      const std::optional<Timestamp> mark =
          generator_.on_record(std::as_const(values_of<T>(batch)[i]), timestamp(batch.times()[i]));
      if (mark) propose(i + 1, millis(*mark));
    }
  }

  std::optional<Timestamp> on_period([[maybe_unused]] Timestamp now) override {
    if constexpr (requires { generator_.on_period(now); }) return generator_.on_period(now);
    else return std::nullopt;
  }

  std::string save() const override {
    if constexpr (Encodable<Generator>) return to_bytes(generator_);
    else return {};
  }

  void load([[maybe_unused]] std::string_view bytes) override {
    if constexpr (Encodable<Generator>) decode(bytes, generator_);
  }

private:
  Generator generator_;
};

template <class T>
concept TimeValue = std::convertible_to<T, Timestamp> || std::convertible_to<T, Duration> || std::integral<T>;

template <TimeValue T>
constexpr Millis to_millis(T value) {
  if constexpr (std::integral<T>) return static_cast<Millis>(value);
  else if constexpr (std::convertible_to<T, Duration>) return Duration{value}.count();
  else return millis(value);
}

}  // namespace detail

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
    return with(&detail::TimeRules::adaptive, bounds);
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
