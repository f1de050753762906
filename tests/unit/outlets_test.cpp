#include "actors/src/outlets.hpp"

#include "actor_rig.hpp"

namespace actor_rig {
namespace {

struct LeftOutlets {
  explicit LeftOutlets(weir::Options options = {}) : rig{{.options = std::move(options)}} {}

  /// Each key is the first window's.
  void emit(const std::string& times) {
    ports[0].batch = events_at(times, rig.key_for(first_window));
    outlets.take_all(ports);
  }

  Rig rig;
  Outlets outlets{rig.plan, rig.options, left_source, rig.post, rig.metrics};
  std::vector<Port> ports = outlets.make_ports();
};

}  // namespace

TEST_CASE_FIXTURE(LeftOutlets, "records go to their key's instance, and watermarks to every instance") {
  emit("1 2 ^1 3 ^2");
  CHECK(rig.post.take(first_window) == Lines{});
  outlets.flush();
  CHECK(rig.post.take(first_window) == Lines{"records 1 2 ^1 3 ^2"});
  CHECK(rig.post.take(second_window) == Lines{"watermark 2"});
  CHECK(rig.metrics.records.out == 3);
}

TEST_CASE_FIXTURE(LeftOutlets, "a barrier follows all earlier output on every channel") {
  emit("1 ^1");
  outlets.broadcast(barrier(1));
  CHECK(rig.post.take(first_window) == Lines{"records 1 ^1", "barrier 1"});
  CHECK(rig.post.take(second_window) == Lines{"watermark 1", "barrier 1"});
}

TEST_CASE_FIXTURE(LeftOutlets, "large records travel in small batches, and so block the task sooner") {
  for (int i = 0; i < 30 && !outlets.blocked(); ++i) {
    ports[0].batch = events_at("1", std::string(1 << 20, 'k'));
    outlets.take_full(ports);
  }
  CHECK(outlets.blocked());
  CHECK(rig.metrics.records.out <= 2 * (rig.options.credits + 1));
  emit("2");
  CHECK(ports[0].room == rig.options.batch_size);
}

TEST_CASE_FIXTURE(LeftOutlets, "the size that is expected of records counts until they show their own") {
  const std::size_t usual = ports[0].room;
  outlets.expect_records_of(100, ports);
  CHECK(ports[0].room == usual);
  outlets.expect_records_of(4 << 20, ports);
  CHECK(ports[0].room == 1);
  emit("1");
  outlets.expect_records_of(4 << 20, ports);
  CHECK(ports[0].room == rig.options.batch_size);
}

TEST_CASE("a batch without a credit blocks the task, and a watermark without one does not") {
  LeftOutlets left{{.credits = 1}};
  for (const auto* times : {"1 ^1", "^2", "^3"}) {
    left.emit(times);
    left.outlets.flush();
  }
  CHECK_FALSE(left.outlets.blocked());
  CHECK(left.rig.post.take(second_window) == Lines{"watermark 1"});
  left.outlets.on_credit({.channel = 1});
  CHECK(left.rig.post.take(second_window) == Lines{"watermark 3"});

  left.emit("4");
  left.outlets.flush();
  CHECK(left.outlets.blocked());
  left.outlets.on_credit({.channel = 0});
  CHECK_FALSE(left.outlets.blocked());
  CHECK(left.rig.post.take(first_window) == Lines{"records 1 ^1", "records ^3 4"});
}

}  // namespace actor_rig
