#include "actors/src/inlets.hpp"

#include "actor_rig.hpp"

namespace actor_rig {
namespace {

struct WindowInlets {
  Rig rig;
  Inlets inlets{rig.plan, rig.options.credits, first_window, rig.post, rig.metrics};
};

Lines pop_all(Inlets& inlets) {
  Lines lines;
  while (Inlets::Channel* channel = inlets.next_ready()) {
    auto& head = channel->queue.front();
    auto* const data = std::get_if<message::Data>(&head.item);
    lines.push_back(data != nullptr ? text_of(*data) : "signal");
    inlets.pop(*channel);
  }
  return sorted(lines);
}

}  // namespace

TEST_CASE_FIXTURE(WindowInlets, "a batch's credit goes back to its sender when it has been processed") {
  inlets.receive(records_on(1, "1"));
  inlets.receive(signal_on(1, message::Watermark{5}));
  CHECK(rig.metrics.mailbox_depth == 1);
  CHECK(rig.post.take(right_source) == Lines{});
  pop_all(inlets);
  CHECK(rig.post.take(right_source) == Lines{"credit"});
  CHECK(rig.post.take(left_source) == Lines{});
  CHECK(rig.metrics.mailbox_depth == 0);
}

TEST_CASE_FIXTURE(WindowInlets, "a credit has a floor only while its channel holds the watermark back") {
  inlets.valve().advance(0, 5);
  inlets.valve().advance(1, 20);
  inlets.receive(records_on(0, "7"));
  pop_all(inlets);
  CHECK(rig.post.take(left_source) == Lines{"credit with floor 5"});

  inlets.valve().set_idle(0, true);
  inlets.valve().set_idle(0, false);
  inlets.receive(records_on(0, "8"));
  pop_all(inlets);
  CHECK(rig.post.take(left_source) == Lines{"credit without a floor"});
}

TEST_CASE_FIXTURE(WindowInlets, "a channel is held back at its barrier until that is taken from all") {
  inlets.receive(signal_on(0, barrier(1)));
  inlets.receive(records_on(0, "1"));
  inlets.receive(records_on(1, "2"));
  CHECK(pop_all(inlets) == Lines{"records 2"});
  CHECK((inlets.barrier_on_all_channels() == nullptr));
  inlets.receive(signal_on(1, barrier(1)));
  CHECK(inlets.take_barrier().empty());
  CHECK(pop_all(inlets) == Lines{"records 1"});
}

TEST_CASE_FIXTURE(WindowInlets, "what a barrier overtakes is restored without what was processed of it") {
  inlets.receive(records_on(0, "1 ^1 2 ^2 3"));
  inlets.receive(signal_on(0, message::Status{.idle = true}));
  for (const std::uint32_t channel : {0, 1}) inlets.receive(signal_on(channel, barrier(1)));
  inlets.receive(records_on(1, "9"));
  Inlets::Channel& channel = *inlets.next_ready();
  channel.next_record = 1;
  channel.next_mark = 1;

  WindowInlets restored;
  restored.inlets.restore(inlets.take_barrier());
  CHECK(pop_all(restored.inlets) == Lines{"records 2 ^2 3", "signal"});
  CHECK(restored.rig.post.take(left_source) == Lines{});
}

TEST_CASE_FIXTURE(WindowInlets, "barriers in different orders, or a record after the end, fail the job") {
  inlets.receive(signal_on(0, barrier(1)));
  inlets.receive(signal_on(1, barrier(2)));
  CHECK_FAILS_WITH(inlets.take_barrier(), "barriers come in the same order on every channel");

  WindowInlets other;
  other.inlets.receive(signal_on(0, message::End{}));
  other.inlets.end(*other.inlets.next_ready());
  CHECK_FAILS_WITH(other.inlets.receive(records_on(0, "1")), "no record follows the end of its channel");
}

}  // namespace actor_rig
