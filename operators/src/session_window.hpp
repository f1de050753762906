#pragma once

#include "weir/detail/session_kernel.hpp"
#include "window_engine.hpp"

namespace weir::detail {

/// The engine of event-time sessions with the default trigger.
///
/// A key's sessions are a list, in order, and never touch: a record that bridges some merges them. A session is
/// *open* until the watermark reaches its end, then *fired* until the allowed lateness is over, and then forgotten. A
/// record that joins a fired session fires it again, or reopens it if its end moves past the watermark. One alarm per
/// key stands for whichever comes first: the next firing or the next expiry.
class SessionWindow final : public WindowEngine, private SessionRules {
public:
  SessionWindow(OperatorContext& context, WindowSpec spec, std::unique_ptr<SessionKernel> kernel)
      : WindowEngine{context, std::move(spec)}, kernel_{std::move(kernel)} {}

  std::size_t process(std::size_t input, Batch& batch, std::size_t from, std::size_t to) override;
  bool fire(std::size_t limit) override;
  void report() override;

private:
  Millis add(KeySessions& sessions, Batch& batch, std::size_t record, SessionBounds own) override;
  Millis wake(KeySessions& sessions, Millis time) override;
  /// How many of the first sessions have fired and are past their lateness at `time`. They are as good as gone.
  std::size_t count_expired(const KeySessions& sessions, Millis time) const;
  Millis next_due(const KeySessions& sessions, Millis time) const;

  std::unique_ptr<SessionKernel> kernel_;
  /// Of the current call of `fire`, for the metrics.
  std::uint64_t sessions_fired_ = 0;
  Millis last_end_fired_ = 0;
};

}  // namespace weir::detail
