#include "weir/detail/ttl_change.hpp"

namespace weir::detail {
namespace {

// Checkpoints hold these.
constexpr auto changing = "changing";
std::string name_of(TimeDomain domain) { return domain == TimeDomain::event ? "event time" : "processing time"; }

}  // namespace

TtlChange::TtlChange(InstanceState& state, const std::string& name, std::optional<TimeDomain> domain, Duration lifetime)
    : state_{&state},
      note_{"TTL of " + name},
      description_{domain ? name_of(*domain) + ", " + std::to_string(lifetime.count()) + " ms" : "none"},
      domain_{domain} {
  const auto saved = state.saved_note(note_);
  // Format 1 shows only whether there was a TTL.
  const bool changed = saved ? *saved != description_ : state.has_saved(lifetimes_name(name)) != domain.has_value();
  pending_ = changed && state.has_saved(name);
  state.set_note(note_, pending_ ? changing : description_);
  if (!changed) return;
  state.discard_saved(lifetimes_name(name));
  state.discard_saved(expiry_name(name));
  for (const auto candidate : {TimeDomain::event, TimeDomain::processing}) {
    if (saved && saved->starts_with(name_of(candidate))) old_domain_ = candidate;
  }
}

void TtlChange::step(std::size_t limit, Millis watermark) {
  const Millis old_now = !old_domain_ ? min_time : old_domain_ == TimeDomain::event ? watermark : state_->saved_at;
  renew(cursor_, limit, old_now);
  pending_ = !cursor_.done();
  if (!pending_) state_->set_note(note_, description_);
}

}  // namespace weir::detail
