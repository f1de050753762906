#include "cluster/src/wire.hpp"

#include "operators/src/combiner.hpp"
#include "support.hpp"

namespace {

using namespace weir::detail;

constexpr std::size_t checksum_size = sizeof(std::uint64_t);

/// A keyed edge between two nodes, into a window that counts equal records.
template <class T>
class Crossing {
public:
  Crossing() {
    job_.read(weir::generate(1, [](std::uint64_t) { return T{}; }), weir::event_time([](const T&) { return Int{0}; }))
        .key_by([](const T& record) { return weir::to_json(record); })
        .window(weir::tumbling(1s))
        .aggregate(weir::count())
        .write(weir::print());
    plan_.emplace(*Access::graph(job_), resolve({.parallelism = 2}), start_, 2);
  }

  const Combining& combining() const { return *plan_->graph().vertices[1].combining; }

  /// The frame for the second instance of a stage: 1 is the window, and 2 the sink.
  std::string send(message::Data data, std::size_t stage = 1) const {
    return wire::seal(7, plan_->stages()[stage].first + 1, message::OnChannel{0, true, std::move(data)});
  }

  Message receive(std::string_view bytes) const {
    const auto unsealed = wire::unseal(bytes);
    const auto* routed = std::get_if<wire::Routed>(&unsealed);
    return routed != nullptr ? wire::read_message(*routed, *plan_) : Message{};
  }

private:
  weir::Job job_{"crossing"};
  Manifest start_;
  std::optional<Plan> plan_;
};

template <class T>
BatchPtr batch_of(const std::vector<T>& records) {
  auto batch = std::make_unique<BatchOf<T>>();
  for (const T& record : records) batch->push(record, 100 + static_cast<Int>(batch->size()));
  return batch;
}

BatchPtr partials_of(const Combining& combining, Batch& records) {
  const auto combiner = combining.make();
  REQUIRE(combiner->admit(records.times()[0], min_time));
  REQUIRE(combiner->take(records, 0, records.size()) == records.size());
  BatchPtr partials;
  PartialBatches batches{std::vector<BatchPtr>(1), records.size(),
                         [&](std::size_t, BatchPtr sent) { partials = std::move(sent); }};
  combiner->release(max_time, batches);
  batches.send_the_rest();
  return partials;
}

message::Data* data_in(Message& message) {
  auto* item = std::get_if<message::OnChannel>(&message);
  return item != nullptr ? std::get_if<message::Data>(&item->item) : nullptr;
}

std::string with_right_checksum(std::string body) {
  encode(body, hash_bytes(body));
  return body;
}

template <class T>
void check_damage(const Crossing<T>& crossing, const std::string& frame) {
  const auto body = frame.substr(0, frame.size() - checksum_size);
  for (std::size_t bit = 0; bit < 8 * frame.size(); ++bit) {
    auto flipped = frame;
    flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ 1 << bit % 8);
    REQUIRE_THROWS_AS(crossing.receive(flipped), weir::Error);
  }
  for (std::size_t size = 0; size < body.size(); ++size) {
    REQUIRE_THROWS_AS(crossing.receive(frame.substr(0, size)), weir::Error);
    REQUIRE_THROWS_AS(crossing.receive(with_right_checksum(body.substr(0, size))), weir::Error);
  }

  // Damage from before the checksum was made: what is not refused must be safe to walk.
  for_each_seed(20, [&](Random& random) {
    int refused = 0;
    for (int round = 0; round < 200; ++round) {
      auto damaged = body;
      for (auto left = random.up_to(3); left > 0; --left)
        damaged[random.up_to(std::ssize(body)) - 1] = static_cast<char>(random.between(0, 255));
      Message message;
      try {
        message = crossing.receive(with_right_checksum(damaged));
      } catch (const weir::Error&) {
        ++refused;
      }
      if (const auto* data = data_in(message)) {
        for (const Mark& mark : data->batch->marks()) REQUIRE(mark.position <= data->batch->size());
      }
    }
    CHECK(refused > 0);
  });
}

template <class T>
void check_records(const std::vector<T>& records) {
  const Crossing<T> crossing;
  auto batch = batch_of(records);
  batch->mark(1, 99);
  const auto frame = crossing.send({std::move(batch)});

  auto whole = crossing.receive(frame);
  REQUIRE(data_in(whole) != nullptr);
  Batch& arrived = *data_in(whole)->batch;
  CHECK(std::vector<T>(values_of<T>(arrived), values_of<T>(arrived) + arrived.size()) == records);
  CHECK(arrived.times()[2] == 102);
  CHECK(weir::to_json(arrived.marks()) == R"([{"position":1,"watermark":99}])");
  check_damage(crossing, frame);
}

}  // namespace

TEST_CASE("a batch crosses to another node whole, and a damaged one is an error") {
  SUBCASE("records that are encoded field by field") {
    check_records<Event>({{"a", 1, 2}, {"", -3, 4}, {std::string(40, 'k'), 5, 6}});
  }
  SUBCASE("records that are copied as they are") { check_records<Int>({1, -2, 3}); }
}

TEST_CASE("partial aggregates cross to another node whole, and damaged ones are an error") {
  const Crossing<Int> crossing;
  const Combining& combining = crossing.combining();
  const auto records = batch_of<Int>({5, 8, 5, 5});
  const auto sent = partials_of(combining, *records);
  const auto frame = crossing.send({partials_of(combining, *records), true});

  auto whole = crossing.receive(frame);
  REQUIRE(data_in(whole) != nullptr);
  REQUIRE(data_in(whole)->combined);
  Batch& arrived = *data_in(whole)->batch;
  REQUIRE(arrived.size() == 2);
  CHECK(combining.records_in(arrived, 0, 1) == 3);
  CHECK(combining.records_in(arrived, 1, 2) == 1);
  CHECK(std::equal(arrived.tags(), arrived.tags() + 2, sent->tags()));
  check_damage(crossing, frame);

  // The sink takes no partials.
  CHECK_THROWS_AS(crossing.receive(crossing.send({partials_of(combining, *records), true}, 2)), weir::Error);
}
