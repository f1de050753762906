#pragma once

#include <functional>

#include "weir/detail/batch.hpp"
#include "weir/error.hpp"

namespace weir::detail {

/// A user's watermark generator, erased per batch.
class CustomWatermarks {
public:
  virtual ~CustomWatermarks() = default;
  /// Calls `propose(i + 1, watermark)` for each record i from `from` on that yields one.
  virtual void observe(Batch& batch, std::size_t from, FunctionRef<void(std::size_t, Millis)> propose) = 0;
  /// For one that otherwise leaves out the watermarks which no record is behind.
  virtual void propose_every_rise() {}
  virtual std::optional<Timestamp> on_period(Timestamp now) = 0;
  virtual std::string save() const = 0;
  virtual void load(std::string_view bytes) = 0;
};

/// How a stream gets its timestamps and watermarks.
struct TimeRules {
  enum class Origin : std::uint8_t { none, field, source, ingestion };
  /// As weir::AdaptiveDisorder.
  struct Adaptive {
    double quantile;
    Duration floor;
    Duration cap;
  };

  Origin origin = Origin::none;
  bool watermarks = true;
  Duration disorder{0};
  std::optional<Adaptive> adaptive;
  std::optional<Duration> period;
  std::uint64_t period_records = 0;
  std::optional<Duration> idle;
  std::optional<Duration> advance_after;
  std::optional<Duration> max_future;
  std::optional<Duration> max_drift;

  /// Sets the times of the records from `from` on.
  std::function<void(Batch&, std::size_t from)> stamp;
  std::function<std::unique_ptr<CustomWatermarks>()> custom;
  /// The custom watermark is `disorder` behind the largest time, so advice can build on that.
  bool custom_keeps_disorder = false;
  /// No rise of the watermark may be left out.
  bool every_rise = false;
  /// The records outside of [from, until) are another source's, and are filtered out.
  Millis from = min_time;
  Millis until = max_time;

  /// The setting by which the clock bears on times or watermarks, if any.
  const char* use_of_clock() const;
  bool makes_watermarks() const { return origin != Origin::none && watermarks; }
  /// Set if its watermark is a fixed length behind the largest time.
  std::optional<Duration> fixed_disorder() const;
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

}  // namespace weir::detail
