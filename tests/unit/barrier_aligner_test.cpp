#include "actors/src/barrier_aligner.hpp"

#include "actor_rig.hpp"

namespace actor_rig {
namespace {

struct TwoChannels {
  void on_both(const Barrier& sent) {
    for (const std::uint32_t channel : {0, 1}) inlets.receive(signal_on(channel, sent));
  }

  std::string cut(BarrierAligner::OperatorProgress progress = {}) {
    const auto taken = aligner.take_cut(progress);
    if (!taken) return "none";
    return taken->unaligned ? "unaligned, saving " + std::to_string(taken->in_flight.size()) : "aligned";
  }

  Rig rig;
  Inlets inlets{rig.plan, rig.options.credits, first_window, rig.post, rig.metrics};
  BarrierAligner aligner{inlets, rig.clock, rig.metrics};
};

}  // namespace

TEST_CASE_FIXTURE(TwoChannels, "no snapshot is taken until the barrier is on every channel, even in a hurry") {
  aligner.hurry(1);
  inlets.receive(signal_on(0, barrier(1)));
  CHECK(cut() == "none");
  rig.clock.advance_to(nanos(2s));
  inlets.receive(signal_on(1, barrier(1)));
  CHECK(cut() == "aligned");
  CHECK(cut() == "none");
  CHECK(rig.metrics.alignment_seconds == 2);
}

TEST_CASE_FIXTURE(TwoChannels, "an aligned snapshot waits for the queues and for the operator") {
  inlets.receive(records_on(0, "1"));
  on_both(barrier(1));
  CHECK(cut() == "none");
  inlets.pop(*inlets.next_ready());
  CHECK(cut({.halfway = true}) == "none");
  CHECK(cut({.awaits_replies = true}) == "aligned");
}

TEST_CASE_FIXTURE(TwoChannels, "a hurried barrier overtakes the queues, and the next one does not") {
  inlets.receive(records_on(0, "1"));
  on_both(barrier(1));
  on_both(barrier(2));
  aligner.hurry(1);
  CHECK(cut() == "unaligned, saving 1");
  CHECK(cut() == "none");
  aligner.hurry(2);
  inlets.pop(*inlets.next_ready());
  CHECK(cut({.halfway = true}) == "unaligned, saving 0");
}

TEST_CASE_FIXTURE(TwoChannels, "a barrier that must align is not hurried") {
  inlets.receive(records_on(0, "1"));
  on_both({.id = {1, 1}, .saves = true, .must_align = true});
  aligner.hurry(1);
  CHECK(cut() == "none");
}

TEST_CASE_FIXTURE(TwoChannels, "a last barrier that saves nothing waits for replies") {
  on_both({.id = {1, 1}, .must_align = true, .last = true});
  CHECK(cut({.awaits_replies = true}) == "none");
  CHECK(cut() == "aligned");
}

TEST_CASE_FIXTURE(TwoChannels,
                  "work that a last barrier saved is left to the next attempt, unless its checkpoint fails") {
  inlets.receive(records_on(0, "1"));
  on_both({.id = {1, 1}, .saves = true, .last = true});
  aligner.hurry(1);
  CHECK(cut() == "unaligned, saving 1");
  CHECK(aligner.holds_task());
  aligner.go_on_after(1);
  CHECK_FALSE(aligner.holds_task());
}

TEST_CASE_FIXTURE(TwoChannels, "a source's barriers are taken at once, and must come in order") {
  aligner.request(barrier(2));
  aligner.request(barrier(1));
  CHECK(cut() == "aligned");
  CHECK_FAILS_WITH(cut(), "checkpoints reach a task in order");
}

}  // namespace actor_rig
