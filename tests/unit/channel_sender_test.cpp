#include "actors/src/channel_sender.hpp"

#include "actor_rig.hpp"

namespace actor_rig {
namespace {

struct TwoCredits {
  void send(const std::string& times) { sender.send_for_credit(message::Data{events_at(times)}); }
  Lines arrived() { return post.take(first_window); }

  Post post;
  std::size_t blocked = 0;
  ChannelSender sender{post, left_source, {.receiver = first_window}, 2, blocked};
};

}  // namespace

TEST_CASE_FIXTURE(TwoCredits, "a channel sends as many batches as it has credits, and keeps its order") {
  for (const auto* times : {"1", "2", "3"}) send(times);
  sender.send_for_free(barrier(1));
  CHECK(arrived() == Lines{"records 1", "records 2"});
  CHECK(blocked == 1);
  CHECK(sender.credits_to_come() == 3);

  sender.on_credit();
  CHECK(arrived() == Lines{"records 3", "barrier 1"});
  CHECK(blocked == 0);
}

TEST_CASE_FIXTURE(TwoCredits, "a hurried channel sends up to the barrier, and is blocked until it has repaid that") {
  for (const auto* times : {"1", "2", "3"}) send(times);
  sender.send_for_free(barrier(1));
  send("4");
  sender.send_for_free(barrier(2));
  sender.hurry(1);
  CHECK(arrived() == Lines{"records 1", "records 2", "records 3", "barrier 1"});

  sender.on_credit();
  CHECK(arrived() == Lines{});
  CHECK(blocked == 1);
  sender.on_credit();
  CHECK(arrived() == Lines{"records 4", "barrier 2"});
  CHECK(blocked == 0);
}

TEST_CASE_FIXTURE(TwoCredits, "a credit that was never spent fails the job, with the place") {
  CHECK_FAILS_WITH(sender.on_credit(), "a credit comes back only after it was spent");
  CHECK_FAILS_WITH(sender.on_credit(), "channel_sender.cpp:");
}

}  // namespace actor_rig
