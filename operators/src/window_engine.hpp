#pragma once

#include "weir/windows.hpp"

namespace weir::detail {

/// What the three window engines share: when a window has expired, and what becomes of a record that none takes.
/// Port 0 takes results, and port 1 late records.
class WindowEngine : public Operator {
protected:
  WindowEngine(OperatorContext& context, WindowSpec spec) : Operator{context}, spec_{std::move(spec)} {}

  bool output_full() const { return context_.ports[0].full(); }
  /// Whether a window that ends at `end` is past its allowed lateness.
  bool expired(Millis end) const { return spec_.expiry(end) <= context_.watermark; }

  /// Counts a record that no window took, and passes it on if it is late. `expiry` is that of its last window, if any.
  void refuse(Batch& batch, std::size_t index, Millis time, std::optional<Millis> expiry);
  void count_partly_late(Millis first_expiry);
  void count_firing(Millis end, std::uint64_t windows);
  /// Counts a record that moves a session's start to `time`, if a forgotten session may reach that far.
  void count_possible_overlap(Millis time);

  const WindowSpec spec_;
};

}  // namespace weir::detail
