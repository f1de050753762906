#pragma once

#include "weir/detail/operator.hpp"

namespace weir {
namespace detail {

inline constexpr std::size_t most_emitted_per_call = 4'000'000;
[[noreturn]] void throw_too_many_emitted();

}  // namespace detail

/// Takes what a user's function emits: at most four million records a call. Valid during that call only.
template <class T>
class Collector {
public:
  Collector(detail::Output<T> output, detail::Millis time)
      : output_{output}, time_{time}, first_{output.batch().size()} {}

  /// The record gets the timestamp of the record, timer or window that is being handled.
  void emit(T value) {
    if (output_.batch().size() - first_ == detail::most_emitted_per_call) [[unlikely]]
      detail::throw_too_many_emitted();
    output_.push(std::move(value), time_);
  }

  /// The timestamp that emitted records get.
  Timestamp time() const { return detail::timestamp(time_); }

private:
  detail::Output<T> output_;
  detail::Millis time_;
  std::size_t first_;
};

/// The two clocks that timers and lifetimes can follow.
enum class TimeDomain : std::uint8_t { event, processing };

/// A timer that has come due.
struct Timer {
  Timestamp time;
  TimeDomain domain = TimeDomain::event;
};

}  // namespace weir
