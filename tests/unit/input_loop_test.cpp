#include "actors/src/input_loop.hpp"

#include "operator_rig.hpp"

namespace actor_rig {
namespace {

/// Notes each call. A watermark takes two steps to fire, and so does the record at time 13.
class CallLog final : public Operator {
public:
  using Operator::Operator, Operator::awaiting_, Operator::saturated_;

  std::size_t process(std::size_t, Batch& batch, std::size_t from, std::size_t) override {
    calls.push_back("record " + std::to_string(batch.times()[from]));
    unfinished_ = batch.times()[from] == 13;
    return from + 1;
  }
  void resume(std::size_t) override {
    calls.emplace_back("resume");
    unfinished_ = false;
  }
  bool fire(std::size_t) override {
    calls.push_back(context_.ending ? "fire all" : "fire " + std::to_string(context_.watermark));
    half_fired_ = !half_fired_;
    return !half_fired_;
  }
  void tick(std::size_t) override { calls.emplace_back("tick"); }
  bool finish(std::size_t) override {
    calls.emplace_back("finish");
    return true;
  }

  Lines calls;

private:
  bool half_fired_ = false;
};

struct FedOperator : OperatorRig {
  FedOperator() { context.ports.push_back({.batch = events_at(""), .room = 100}); }

  Lines run() {
    while (loop.step(op, 100).result == StepResult::worked) {
    }
    return std::exchange(op.calls, {});
  }

  Inlets inlets{rig.plan, rig.options.credits, first_window, rig.post, rig.metrics};
  InputLoop loop{inlets, context};
  CallLog op{context};
};

}  // namespace

TEST_CASE_FIXTURE(FedOperator, "a record and a firing are each completed before the next record") {
  inlets.receive(signal_on(1, message::Watermark{50}));
  CHECK(run() == Lines{});
  inlets.receive(records_on(0, "13 2 ^9 3"));
  CHECK(run() == Lines{"record 13", "resume", "record 2", "fire 9", "fire 9", "record 3"});
  CHECK(rig.metrics.records.in == 3);
}

TEST_CASE_FIXTURE(FedOperator, "a watermark is passed on only when all that it makes due has fired") {
  for (const std::uint32_t channel : {0, 1}) inlets.receive(signal_on(channel, message::Watermark{9}));
  while (!loop.firing()) loop.step(op, 100);
  CHECK(context.ports[0].batch->marks().empty());
  loop.step(op, 100);
  CHECK(weir::to_json(context.ports[0].batch->marks()) == R"([{"position":0,"watermark":9}])");
}

TEST_CASE_FIXTURE(FedOperator, "a saturated operator gets ticks and no records") {
  op.saturated_ = true;
  inlets.receive(records_on(0, "1"));
  loop.wake();
  CHECK(run() == Lines{"tick"});
  op.saturated_ = false;
  CHECK(run() == Lines{"record 1"});
}

TEST_CASE_FIXTURE(FedOperator, "an operator finishes when every channel has ended and every reply has come") {
  op.awaiting_ = true;
  inlets.receive(signal_on(0, message::End{}));
  CHECK(run() == Lines{});
  inlets.receive(signal_on(1, message::End{}));
  CHECK(run() == Lines{"fire all", "fire all"});
  op.awaiting_ = false;
  CHECK(run() == Lines{"finish"});
}

TEST_CASE_FIXTURE(FedOperator, "after a rescale, keys meet no lower watermark than they had") {
  std::vector<InstanceSnapshot> formers{{.watermark = 5}, {.watermark = 9}};
  loop.restore_rearranged(formers);
  CHECK(context.watermark == 5);
  CHECK_FALSE(loop.firing());

  formers[0].tables = formers[1].tables = {{"sums"}};
  loop.restore_rearranged(formers);
  CHECK(context.watermark == 9);
  CHECK(loop.firing());
}

}  // namespace actor_rig
