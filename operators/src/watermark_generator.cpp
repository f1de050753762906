#include "watermark_generator.hpp"

namespace weir::detail {

void TimeRules::check() const {
  for (const auto& span : {std::optional{disorder}, idle, advance_after, max_future, max_drift}) {
    if (span && (*span < Duration::zero() || *span == Duration::max()))
      throw UsageError{"a duration given to event_time is negative or unbounded."};
  }
  if (period && *period <= Duration::zero()) throw UsageError{"the watermark period must be longer than zero."};
  if (period && period_records > 0) throw UsageError{"watermarks can be periodic by time or by count, not both."};
  if (!adaptive) return;
  const bool valid_quantile = adaptive->quantile > 0 && adaptive->quantile <= 1;
  const bool valid_bounds = Duration::zero() <= adaptive->floor && adaptive->floor <= adaptive->cap;
  if (!valid_quantile || !valid_bounds) {
    throw UsageError{"adaptive_disorder needs a quantile above 0 and at most 1, and 0 <= floor <= cap."};
  }
}

const char* TimeRules::use_of_clock() const {
  if (origin == Origin::ingestion) return "uses ingestion time";
  if (idle) return "lets silent splits go idle";
  if (advance_after) return "lets time advance on silent splits";
  if (period) return "moves its watermark by the clock";
  return max_future ? "compares times with the clock" : nullptr;
}

std::optional<Duration> TimeRules::fixed_disorder() const {
  const bool fixed = makes_watermarks() && (!custom || custom_keeps_disorder) && !adaptive;
  return fixed ? std::optional{disorder} : std::nullopt;
}

void stamp(const TimeRules& rules, Batch& batch, std::size_t from, const Clock& clock) {
  if (rules.origin == TimeRules::Origin::field) rules.stamp(batch, from);
  else if (rules.origin != TimeRules::Origin::source) {
    std::fill(batch.times() + from, batch.times() + batch.size(),
              rules.origin == TimeRules::Origin::none ? min_time : clock.wall());
  }
}

WatermarkGenerator::WatermarkGenerator(const TimeRules& rules, State state) : rules_{rules}, state_{std::move(state)} {
  // Until the data has shown its disorder, the cap loses the least.
  if (rules.adaptive && state_.disorder.count == 0) state_.adaptive_bound = rules.adaptive->cap.count();
  if (rules.custom) custom_ = rules.custom();
  if (custom_ && rules.every_rise) custom_->propose_every_rise();
  if (rules.from != min_time) state_.watermark = std::max(state_.watermark, rules.from - 1);
  if (custom_ && !state_.custom.empty()) custom_->load(state_.custom);
}

WatermarkGenerator::State WatermarkGenerator::save() const {
  State saved = state_;
  if (custom_) saved.custom = custom_->save();
  return saved;
}

void WatermarkGenerator::adapt(Millis time) {
  constexpr std::uint64_t records_per_update = 100;
  constexpr std::uint64_t records_remembered = 10'000;
  auto& seen = state_.disorder;
  seen.observe(time >= state_.largest ? 0 : saturating_add(state_.largest, -std::max(time, -max_time)));
  if (state_.records % records_per_update != 0) return;
  const auto& bounds = *rules_.adaptive;
  state_.adaptive_bound = std::clamp(seen.quantile(bounds.quantile), bounds.floor.count(), bounds.cap.count());
  if (seen.count < records_remembered) return;
  seen.count = 0;
  for (auto& bucket : seen.buckets) {
    bucket /= 2;
    seen.count += bucket;
  }
}

void WatermarkGenerator::observe(Batch& batch, std::size_t from, Rise rise) {
  if (!rules_.makes_watermarks()) return;
  const Millis* const times = batch.times();
  const std::size_t size = batch.size();
  const auto raise = [&](std::size_t position, Millis mark) {
    if (mark <= state_.watermark) return;
    state_.watermark = mark;
    rise(position, mark);
  };
  if (custom_) {
    custom_->observe(batch, from, raise);
    for (std::size_t i = from; i < size; ++i) state_.largest = std::max(state_.largest, times[i]);
  } else if (rules_.adaptive || rules_.period || rules_.period_records > 0) {
    for (std::size_t i = from; i < size; ++i) {
      ++state_.records;
      if (rules_.adaptive) adapt(times[i]);
      state_.largest = std::max(state_.largest, times[i]);
      state_.proposed = behind(state_.largest);
      if (!rules_.period && (rules_.period_records == 0 || state_.records % rules_.period_records == 0))
        raise(i + 1, state_.proposed);
    }
  } else {
    Millis largest = state_.largest;
    for (std::size_t i = from; i < size; ++i) {
      if (times[i] > largest) [[unlikely]] {
        largest = times[i];
        raise(i + 1, behind(largest));
      }
    }
    state_.largest = largest;
  }
}

void WatermarkGenerator::on_period(Millis now) {
  if (custom_) state_.proposed = millis(custom_->on_period(timestamp(now)).value_or(Timestamp::min()));
  state_.watermark = std::max(state_.watermark, state_.proposed);
}

void WatermarkGenerator::on_silence(Millis quiet_since, Millis now) {
  if (!rules_.watermarks) return;
  if (rules_.origin == TimeRules::Origin::ingestion) {
    state_.watermark = std::max(state_.watermark, behind(now));
  } else if (rules_.advance_after && now - quiet_since >= rules_.advance_after->count() && state_.largest != min_time) {
    state_.watermark = std::max(state_.watermark, behind(saturating_add(state_.largest, now - quiet_since)));
  }
}

}  // namespace weir::detail
