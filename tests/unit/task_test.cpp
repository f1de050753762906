#include "actors/src/task.hpp"

#include "actor_rig.hpp"

namespace actor_rig {
namespace {

struct HostedTask {
  HostedTask(ActorId id, Setup setup) : rig{std::move(setup)}, self{id} { run(); }

  /// Until it waits, with its background work done.
  void run() {
    for (bool more = true; more;) {
      more = task.turn().again;
      rig.post.do_offloaded_work();
      for (auto& message : rig.post.take_messages(self)) {
        task.receive(std::move(message));
        more = true;
      }
    }
  }
  void tell(Message message) {
    task.receive(std::move(message));
    run();
  }
  Lines to_coordinator() {
    Lines lines = rig.post.take(coordinator_id);
    std::erase(lines, "progress");
    return lines;
  }

  Rig rig;
  ActorId self;
  Task task{*rig.services, self, std::make_shared<MetricsCell>()};
};

struct WindowTask : HostedTask {
  explicit WindowTask(weir::Options options = {}) : HostedTask{first_window, {.options = std::move(options)}} {}

  void on_both(const auto& item) {
    for (const std::uint32_t channel : {0, 1}) tell(signal_on(channel, item));
  }
  void push(const std::string& times) { tell(records_on(0, times, rig.key_for(first_window))); }
  Lines output() { return rig.post.take(first_sink); }
};

}  // namespace

TEST_CASE_FIXTURE(WindowTask, "a task's output so far goes ahead of the barrier, and none that follows") {
  task.receive(records_on(0, "1 11 ^9", rig.key_for(first_window)));
  task.receive(signal_on(0, barrier(1)));
  task.receive(signal_on(0, message::Watermark{19}));
  task.receive(signal_on(1, message::Watermark{19}));
  tell(signal_on(1, barrier(1)));
  CHECK(output() == Lines{"records 9 ^9", "barrier 1", "records 19 ^19"});
  CHECK(to_coordinator() == Lines{"started", "saved 1"});
}

TEST_CASE("a task that is backpressured takes no input, but does take a snapshot in a hurry") {
  WindowTask window{{.credits = 1}};
  window.tell(signal_on(1, message::Watermark{100}));
  for (const auto* times : {"1 ^9", "11 ^19", "21 ^29"}) window.push(times);
  CHECK(window.output() == Lines{"records 9 ^9"});
  CHECK(window.rig.post.take(left_source).size() == 2);

  window.on_both(barrier(1));
  CHECK(window.to_coordinator() == Lines{"started"});
  window.tell(message::Hurry{1});
  CHECK(window.output() == Lines{"records 19 ^19", "barrier 1"});
  const auto answers = window.rig.post.take_messages(coordinator_id);
  CHECK(std::get<message::Saved>(answers.at(0)).snapshot.in_flight.size() == 1);
}

TEST_CASE_FIXTURE(WindowTask, "a task says that it is idle behind its output, and active ahead of it") {
  push("1 ^9");
  on_both(message::Status{.idle = true});
  CHECK(output() == Lines{"records 9 ^9", "idle"});
  task.receive(signal_on(0, message::Status{.idle = false}));
  push("11 ^19");
  CHECK(output() == Lines{"active", "records 19 ^19"});
}

TEST_CASE("a finished task still passes barriers on, and commits") {
  HostedTask source{left_source, {.events = {{"a", 1, 5}}}};
  CHECK(source.to_coordinator() == Lines{"started", "finished"});
  CHECK(source.rig.post.take(first_window).back() == "end");
  source.tell(barrier(1));
  source.tell(message::Commit{{1, 1}});
  CHECK(source.rig.post.take(first_window) == Lines{"barrier 1"});
  CHECK(source.to_coordinator() == Lines{"saved 1", "committed 1"});
}

TEST_CASE_FIXTURE(WindowTask, "a task that has failed says where, and takes no more snapshots") {
  to_coordinator();
  tell(message::Commit{{1, 1}});
  const Lines told = to_coordinator();
  REQUIRE(told.size() == 1);
  CHECK(told[0].starts_with(R"(failed: in "window": )"));
  CHECK(told[0].find("a task commits only what it has taken a snapshot for") != std::string::npos);
  on_both(barrier(1));
  CHECK(to_coordinator() == Lines{});
  CHECK(output() == Lines{});
}

}  // namespace actor_rig
