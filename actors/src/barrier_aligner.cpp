#include "barrier_aligner.hpp"

#include "core/src/invariant.hpp"

namespace weir::detail {

BarrierAligner::BarrierAligner(Inlets& inlets, const Clock& clock, ActorMetrics& metrics)
    : inlets_{inlets}, clock_{clock}, metrics_{metrics} {}

std::optional<BarrierAligner::Cut> BarrierAligner::take_cut(OperatorProgress progress) {
  if (!requested_.empty()) {
    Barrier barrier = std::move(requested_.front());
    requested_.pop_front();
    return cut_at(std::move(barrier), {}, progress);
  }

  if (!inlets_.any_barrier()) return std::nullopt;
  if (!arriving_since_) arriving_since_ = clock_.steady();
  const Barrier* arrived = inlets_.barrier_on_all_channels();
  if (arrived == nullptr) return std::nullopt;
  if (!is_aligned(*arrived, progress) && !may_overtake(*arrived)) return std::nullopt;

  metrics_.alignment_seconds += static_cast<double>(clock_.steady() - *arriving_since_) / 1e9;
  arriving_since_.reset();
  Barrier barrier = *arrived;
  return cut_at(std::move(barrier), inlets_.take_barrier(), progress);
}

bool BarrierAligner::is_aligned(const Barrier& barrier, OperatorProgress progress) const {
  const bool replies_would_be_lost = progress.awaits_replies && barrier.last && !barrier.saves;
  return inlets_.barrier_at_every_head() && !progress.halfway && !replies_would_be_lost;
}

bool BarrierAligner::may_overtake(const Barrier& barrier) const {
  return hurried(barrier) && !barrier.must_align && !always_aligns_ && inlets_.can_save_queues();
}

BarrierAligner::Cut BarrierAligner::cut_at(Barrier barrier, std::vector<InFlight> in_flight,
                                           OperatorProgress progress) {
  const bool unaligned = progress.halfway || !in_flight.empty();
  invariant(last_cut_ < barrier.id, "checkpoints reach a task in order");
  invariant(!unaligned || (barrier.saves && !barrier.must_align), "work in hand is cut off only where it is saved");
  last_cut_ = barrier.id;
  last_cut_saved_work_ = barrier.last && unaligned;
  return {.barrier = std::move(barrier), .in_flight = std::move(in_flight), .unaligned = unaligned};
}

}  // namespace weir::detail
