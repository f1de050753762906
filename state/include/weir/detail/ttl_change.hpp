#pragma once

#include <functional>

#include "weir/detail/instance_state.hpp"

namespace weir::detail {

/// Brings a state's entries in line with its TTL, when a restore finds that one was added, removed or changed.
/// What had expired under the old TTL when it was saved goes, and the rest starts to live anew.
///
/// It goes through the keys in steps. A checkpoint in between notes that the change is under way, so that a restore
/// starts it again.
class TtlChange {
public:
  /// Goes on from `cursor` over about `limit` keys. Entries whose old expiry is at or before `old_now` are gone.
  using Step = std::function<void(ScanCursor& cursor, std::size_t limit, Millis old_now)>;

  /// The tables that a TTL adds to the state of this name.
  static std::string lifetimes_name(const std::string& state) { return state + " (lifetimes)"; }
  static std::string expiry_name(const std::string& state) { return state + " (expiry)"; }

  /// Notes the state's TTL. `domain` is unset if it has none. Comes before those tables are declared.
  TtlChange(InstanceState& state, const std::string& name, std::optional<TimeDomain> domain, Duration lifetime);

  bool pending() const { return pending_; }
  /// A lifetime in event time cannot start before there is a watermark.
  bool can_step(Millis watermark) const { return pending_ && (domain_ != TimeDomain::event || watermark != min_time); }
  void step(std::size_t limit, Millis watermark);

  Step renew;

private:
  InstanceState* state_;
  std::string note_;
  std::string description_;
  std::optional<TimeDomain> domain_;
  /// Unset if there was no TTL, or if that is not known.
  std::optional<TimeDomain> old_domain_;
  ScanCursor cursor_;
  bool pending_ = false;
};

}  // namespace weir::detail
