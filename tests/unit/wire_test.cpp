#include "weir/actors/wire.hpp"

#include "support.hpp"

namespace {

using namespace weir::detail;

constexpr std::size_t checksum_size = sizeof(std::uint64_t);

/// A keyed edge between two nodes, and a frame with three records and a watermark for its receiver.
template <class T>
class Crossing {
public:
  explicit Crossing(const std::vector<T>& records) {
    job_.read(weir::generate(1, [](std::uint64_t) { return T{}; }), weir::event_time([](const T&) { return Int{0}; }))
        .key_by([](const T& record) { return weir::to_json(record); })
        .window(weir::tumbling(1s))
        .aggregate(weir::count())
        .write(weir::print());
    plan_.emplace(*Access::graph(job_), resolve({.parallelism = 2}), start_, 2);
    auto batch = std::make_unique<BatchOf<T>>();
    for (const T& record : records) batch->push(record, 100 + static_cast<Int>(batch->size()));
    batch->mark(1, 99);
    frame = wire::seal(7, plan_->stages()[1].first + 1, message::OnChannel{1, true, message::Data{std::move(batch)}});
  }

  Message receive(std::string_view bytes) const {
    const auto unsealed = wire::unseal(bytes);
    const auto* routed = std::get_if<wire::Routed>(&unsealed);
    return routed != nullptr ? wire::read_message(*routed, *plan_) : Message{};
  }

  std::string frame;

private:
  weir::Job job_{"crossing"};
  Manifest start_;
  std::optional<Plan> plan_;
};

Batch* batch_in(Message& message) {
  auto* item = std::get_if<message::OnChannel>(&message);
  auto* data = item != nullptr ? std::get_if<message::Data>(&item->item) : nullptr;
  return data != nullptr ? data->batch.get() : nullptr;
}

std::string with_right_checksum(std::string body) {
  encode(body, hash_bytes(body));
  return body;
}

template <class T>
void check_damage(const std::vector<T>& records) {
  const Crossing<T> crossing{records};
  auto whole = crossing.receive(crossing.frame);
  Batch* arrived = batch_in(whole);
  REQUIRE(arrived != nullptr);
  CHECK(std::vector<T>(values_of<T>(*arrived), values_of<T>(*arrived) + arrived->size()) == records);
  CHECK(arrived->times()[2] == 102);
  CHECK(weir::to_json(arrived->marks()) == R"([{"position":1,"watermark":99}])");

  const auto body = crossing.frame.substr(0, crossing.frame.size() - checksum_size);
  for (std::size_t bit = 0; bit < 8 * crossing.frame.size(); ++bit) {
    auto flipped = crossing.frame;
    flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ 1 << bit % 8);
    REQUIRE_THROWS_AS(crossing.receive(flipped), weir::Error);
  }
  for (std::size_t size = 0; size < body.size(); ++size) {
    REQUIRE_THROWS_AS(crossing.receive(crossing.frame.substr(0, size)), weir::Error);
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
      if (const Batch* batch = batch_in(message)) {
        for (const Mark& mark : batch->marks()) REQUIRE(mark.position <= batch->size());
      }
    }
    CHECK(refused > 0);
  });
}

}  // namespace

TEST_CASE("a batch crosses to another node whole, and a damaged one is an error") {
  SUBCASE("records that are encoded field by field") {
    check_damage<Event>({{"a", 1, 2}, {"", -3, 4}, {std::string(40, 'k'), 5, 6}});
  }
  SUBCASE("records that are copied as they are") { check_damage<Int>({1, -2, 3}); }
}
