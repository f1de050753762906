#include "actors/src/pre_aggregation.hpp"

#include "actor_rig.hpp"

namespace actor_rig {
namespace {

/// One lane, into windows of 10 ms.
struct CombiningEdge : PreAggregation::Sender {
  void send_record(Batch& batch, std::size_t index, Millis) override {
    sent.push_back("record " + std::to_string(batch.times()[index]));
  }
  void send_partials(std::size_t, BatchPtr partials) override {
    sent.push_back("partials of " + std::to_string(combining.records_in(*partials, 0, partials->size())));
  }

  bool offer(const std::string& times, Millis watermark = min_time) { return edge.offer(*events_at(times), watermark); }
  Lines take() { return std::exchange(sent, {}); }

  Rig rig{{.two_stages = true}};
  const Combining& combining = *rig.plan.graph().vertices[rig.plan.stage_of(first_window)].combining;
  PreAggregation edge{combining, *this, {.lanes = 1, .batch_size = 100, .partials_per_batch = 100}};
  Lines sent;
};

}  // namespace

TEST_CASE_FIXTURE(CombiningEdge, "nothing is pre-aggregated until the receiver has given a floor") {
  CHECK_FALSE(offer("1 2"));
  edge.on_credit(0, std::nullopt);
  CHECK_FALSE(offer("1 2"));
  edge.on_credit(0, min_time);
  CHECK(offer("1 2"));
  CHECK(take() == Lines{});
  edge.release_all();
  CHECK(take() == Lines{"partials of 2"});
}

TEST_CASE_FIXTURE(CombiningEdge, "a record whose window is closed, here or at the receiver, travels as it is") {
  edge.on_credit(0, min_time);
  CHECK(offer("5 15", /*watermark=*/9));
  CHECK(take() == Lines{"record 5"});
  edge.release_all();
  take();

  edge.on_credit(0, 29);
  CHECK(offer("25 35", /*watermark=*/9));
  CHECK(take() == Lines{"record 25"});
}

TEST_CASE_FIXTURE(CombiningEdge, "partials go ahead of the first watermark that closes their window") {
  edge.on_credit(0, min_time);
  CHECK(offer("1 2 11 ^8 3"));
  CHECK(take() == Lines{});
  CHECK(offer("4 ^9 5 12", /*watermark=*/8));
  CHECK(take() == Lines{"partials of 4", "record 5"});
  edge.release_all();
  CHECK(take() == Lines{"partials of 2"});
}

TEST_CASE_FIXTURE(CombiningEdge, "a change of status voids the floor, and those of credits on their way") {
  edge.on_credit(0, min_time);
  edge.void_floor(0, /*credits_to_come=*/1);
  CHECK_FALSE(offer("1"));
  edge.on_credit(0, min_time);
  CHECK_FALSE(offer("1"));
  edge.on_credit(0, min_time);
  CHECK(offer("1"));
}

TEST_CASE("pre-aggregation stops where it costs more than it saves, and tries again later") {
  CombiningGain gain;
  CHECK(gain.pays(1000));
  gain.on_single_items(10'000);
  CHECK_FALSE(gain.pays(1000));
  CHECK_FALSE(gain.pays(1'000'000));
  CHECK(gain.pays(100'000'000));
}

}  // namespace actor_rig
