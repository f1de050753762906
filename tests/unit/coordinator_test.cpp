#include "actors/src/coordinator.hpp"

#include "actor_rig.hpp"

namespace actor_rig {
namespace {

struct Coordinated {
  explicit Coordinated(weir::Options options = {.checkpoint_dir = "/checkpoints"})
      : rig{{.options = std::move(options)}} {
    rig.board.lay_out(rig.plan);
    for (ActorId task = 1; task <= last_task; ++task) tell(message::Started{});
  }

  void tell(Message message) {
    coordinator.receive(std::move(message));
    coordinator.turn();
  }
  void wait(weir::Duration span) {
    rig.clock.advance_to(rig.clock.steady() + nanos(span));
    coordinator.turn();
  }
  void save(std::uint64_t number, ActorId up_to = last_task) {
    for (ActorId task = 1; task <= up_to; ++task) tell(message::Saved{.task = task, .checkpoint = number});
  }
  void publish() {
    rig.post.do_offloaded_work();
    for (auto& message : rig.post.take_messages(coordinator_id)) tell(std::move(message));
  }
  void complete(std::uint64_t number) {
    save(number);
    publish();
    for (ActorId task = 1; task <= last_task; ++task) tell(message::Committed{number});
  }
  /// A pause is repeated in each turn.
  Lines to_source() {
    Lines lines = rig.post.take(left_source);
    std::erase(lines, "pause");
    return lines;
  }
  std::uint64_t newest_checkpoint() const { return read_checkpoint(rig.disk, "/checkpoints").manifest.id.number; }

  Rig rig;
  Coordinator coordinator{*rig.services};
};

}  // namespace

TEST_CASE_FIXTURE(Coordinated, "whatever is thrown in the coordinator or its background work fails the job") {
  rig.disk->before_write = [] { throw std::length_error{"not one of Weir's"}; };
  SUBCASE("in the background") {
    wait(5s);
    save(1);
    publish();
  }
  SUBCASE("on a message") { tell(message::Committed{7}); }
  REQUIRE(coordinator.outcome());
  CHECK(coordinator.outcome()->kind == Outcome::Kind::failed);
}

TEST_CASE_FIXTURE(Coordinated, "output is committed only after every task has saved and the manifest is written") {
  wait(5s);
  CHECK(to_source() == Lines{"barrier 1"});
  save(1, last_task - 1);
  publish();
  CHECK(newest_checkpoint() == 0);
  tell(message::Saved{.task = last_task, .checkpoint = 1});
  CHECK(rig.post.take(first_sink) == Lines{});
  publish();
  CHECK(newest_checkpoint() == 1);
  CHECK(rig.post.take(first_sink) == Lines{"commit 1"});
}

TEST_CASE("a slow round is hurried, then abandoned, and its late answers count for nothing") {
  Coordinated job{{.checkpoint_dir = "/checkpoints", .checkpoint_timeout = 7s}};
  job.wait(5s);
  job.wait(1s);
  CHECK(job.rig.post.take(first_sink) == Lines{"hurry 1"});
  job.wait(6s);
  CHECK(job.to_source() == Lines{"barrier 1", "hurry 1", "barrier 2"});
  CHECK(job.rig.board.metrics().checkpoints_failed == 1);
  job.save(1);
  job.publish();
  CHECK(job.rig.post.take(first_sink) == Lines{});
  job.complete(2);
  CHECK(job.newest_checkpoint() == 2);
}

TEST_CASE_FIXTURE(Coordinated, "a stop pauses the sources, and its last round starts when the others are done") {
  wait(5s);
  rig.board.request_stop(JobBoard::Stop::keep_windows);
  wait(0s);
  CHECK(rig.post.take(left_source) == Lines{"barrier 1", "pause"});
  complete(1);
  CHECK(to_source() == Lines{"commit 1", "last barrier 2"});
  CHECK_FALSE(coordinator.outcome().has_value());
  complete(2);
  CHECK(coordinator.outcome().value().kind == Outcome::Kind::stopped);
}

TEST_CASE_FIXTURE(Coordinated, "a drain ends the sources, and the job finishes when every task has") {
  rig.board.request_stop(JobBoard::Stop::drain);
  wait(0s);
  CHECK(to_source() == Lines{"drain"});
  for (ActorId task = 1; task <= last_task; ++task) tell(message::Finished{});
  CHECK(to_source() == Lines{"last barrier 1"});
  complete(1);
  CHECK(coordinator.outcome().value().kind == Outcome::Kind::finished);
  CHECK(read_checkpoint(rig.disk, "/checkpoints").manifest.finished);
}

TEST_CASE_FIXTURE(Coordinated, "a job that was to stop at a savepoint goes on if that fails") {
  std::string error;
  rig.board.request_savepoint({"/saved", true, [&](const std::string&, const std::string& why) { error = why; }});
  wait(0s);
  tell(message::Saved{.task = 1, .checkpoint = 1, .error = "no space"});
  CHECK(error == "no space");
  CHECK(rig.post.take(left_source) == Lines{"pause", "last barrier 1", "resume"});
  CHECK_FALSE(coordinator.outcome().has_value());
}

TEST_CASE_FIXTURE(Coordinated, "tasks that left their work to a last checkpoint are told if it fails") {
  rig.board.request_stop(JobBoard::Stop::keep_windows);
  wait(0s);
  wait(2s);
  tell(message::Saved{.task = 1, .checkpoint = 1, .error = "no space"});
  CHECK(rig.post.take(last_task) == Lines{"hurry 1", "go on after 1"});
}

TEST_CASE_FIXTURE(Coordinated, "a task that answers twice fails the job, and publishes nothing") {
  wait(5s);
  save(1, 1);
  save(1, 1);
  CHECK(coordinator.outcome().value().failure.error.find("one snapshot for each checkpoint") != std::string::npos);
  CHECK(newest_checkpoint() == 0);
}

}  // namespace actor_rig
