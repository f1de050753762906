#include "actors/src/source_loop.hpp"

#include "operator_rig.hpp"

namespace actor_rig {
namespace {

class CountingSource final : public Producer {
public:
  using Producer::Producer;

  StepResult produce(std::size_t) override {
    ++reads;
    return StepResult::worked;
  }
  Nanos next_tick() override { return 77; }
  bool wait() override { return true; }
  std::optional<SourceProgress> take_progress() override { return SourceProgress{.watermark = reads}; }
  void set_group(const GroupProgress& news) override { group = news; }

  Int reads = 0;
  std::optional<GroupProgress> group;
};

struct DrivenSource : OperatorRig {
  SourceLoop loop(SourceLoop::Start start) {
    return {start, [this](SourceProgress progress) { told.push_back(progress.watermark); }};
  }

  CountingSource source{context};
  std::vector<Millis> told;
};

}  // namespace

TEST_CASE_FIXTURE(DrivenSource, "a paused source reads nothing until the pause is lifted") {
  auto paused = loop({.paused = true});
  CHECK(paused.step(source, 1).result == StepResult::nothing);
  CHECK(paused.wait(source).wake_at == never);
  CHECK(source.reads == 0);
  paused.set_paused(false);
  CHECK(paused.step(source, 1).result == StepResult::worked);
  CHECK(source.reads == 1);
}

TEST_CASE_FIXTURE(DrivenSource, "a drain ends a source where it stands, even a paused one") {
  auto paused = loop({.paused = true});
  paused.drain();
  CHECK(paused.step(source, 1).result == StepResult::ended);
  CHECK(source.reads == 0);
}

TEST_CASE_FIXTURE(DrivenSource, "only a source with a thread of its own waits on its reader") {
  CHECK(loop({.may_block = true}).wait(source).again);
  CHECK_FALSE(loop({}).wait(source).again);
  CHECK(loop({}).wait(source).wake_at == 77);
}

TEST_CASE_FIXTURE(DrivenSource, "a source in a group starts as if the others had read nothing, and reports") {
  loop({}).step(source, 1);
  CHECK_FALSE(source.group.has_value());

  auto grouped = loop({.in_group = true});
  grouped.step(source, 1);
  CHECK((source.group == GroupProgress{}));
  grouped.on_group_progress({.backlogged = 5, .active = 4});
  grouped.step(source, 1);
  CHECK((source.group == GroupProgress{.backlogged = 5, .active = 4}));
  CHECK(told.back() == 3);
}

}  // namespace actor_rig
