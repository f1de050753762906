#include "actors/src/source_groups.hpp"

#include "actor_rig.hpp"

namespace actor_rig {

TEST_CASE("a group hears of its slowest sources when they change, and leaves out those that are idle") {
  Rig rig;
  SourceGroups groups{rig.plan, rig.post};
  groups.on_progress(left_source, {.watermark = 50});
  CHECK(rig.post.take(left_source) == Lines{});

  groups.on_progress(right_source, {.watermark = 20});
  const Lines both{R"(slowest {"backlogged":20,"active":20,"front":""})"};
  CHECK(rig.post.take(left_source) == both);
  CHECK(rig.post.take(right_source) == both);

  groups.on_progress(right_source, {.watermark = 20, .backlogged = false});
  CHECK(rig.post.take(left_source) == Lines{R"(slowest {"backlogged":50,"active":20,"front":""})"});
  groups.on_progress(right_source, {.watermark = 20, .backlogged = false, .active = false});
  CHECK(rig.post.take(left_source) == Lines{R"(slowest {"backlogged":50,"active":50,"front":""})"});
}

}  // namespace actor_rig
