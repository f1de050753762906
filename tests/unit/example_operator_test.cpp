// The worked example of docs/architecture.md.
#include "support.hpp"

namespace weir::detail {
namespace {

/// Passes on the first `most` records of its instance, and counts the rest as filtered.
template <class T>
class LimitOperator final : public Operator {
public:
  LimitOperator(OperatorContext& context, std::uint64_t most)
      : Operator{context}, most_{most}, saved_{context.state.list<std::uint64_t>("passed", Redistribution::split)} {}

  /// A list, because a rescale deals its items out: an instance may get none, or several.
  void start() override {
    for (const std::uint64_t passed : saved_) passed_ += passed;
  }

  /// Returns the first record that it has not taken.
  std::size_t process(std::size_t /*input*/, Batch& batch, std::size_t from, std::size_t to) override {
    const std::size_t taken = std::min<std::uint64_t>(to - from, most_ - std::min(most_, passed_));
    out_.batch().move_from(batch, from, from + taken);
    passed_ += taken;
    context_.metrics.records.filtered += to - from - taken;
    return to;
  }

  void before_snapshot(CheckpointId /*id*/) override { saved_ = {passed_}; }

private:
  std::uint64_t most_;
  std::uint64_t passed_ = 0;
  std::vector<std::uint64_t>& saved_;
  /// Port 0 is for results.
  Output<T> out_{context_.ports[0]};
};

template <class T>
Stream<T> limit(const Stream<T>& input, std::uint64_t most) {
  auto make = factory<Operator, LimitOperator<T>>(most);
  return Stream<T>{add_transformation(Access::cursor(input), "limit", record_type<T>(), make)}.parallelism(1);
}

TEST_CASE("limit passes the first records on, also across restores") {
  for (const HarnessMode mode : HarnessMode::all()) {
    Harness harness{mode};
    const auto input = harness.input<int>();
    const auto output = harness.output(limit<int>(input, 2));
    for (const int number : {7, 8, 9}) input.push(number);
    CHECK(output.take() == std::vector{7, 8});
  }
}

}  // namespace
}  // namespace weir::detail
