// Jobs whose state is as large as --keys makes it, for test_memory.py. Each key gets two records, far apart.
#include <weir/weir.hpp>
using namespace std::chrono_literals;

namespace {

using Row = std::pair<std::uint64_t, std::int64_t>;

/// A sum with a kilobyte of ballast, which makes state large without many records.
struct HeavySum {
  using Accumulator = std::pair<std::int64_t, std::string>;
  std::size_t ballast;

  void add(Accumulator& total, const Row& row) const { merge(total, {row.second, {}}); }
  void merge(Accumulator& total, const Accumulator& other) const {
    total.first += other.first;
    total.second.resize(ballast, 'x');
  }
  static std::int64_t result(const Accumulator& total) { return total.first; }
};

struct SumAtTimer {
  using Context = weir::KeyedContext<std::uint64_t, Row>;
  HeavySum sum;
  weir::ValueState<HeavySum::Accumulator> total{};

  void open(weir::KeyedSetup<std::uint64_t>& setup) { total = setup.value_state<HeavySum::Accumulator>("total"); }
  void on_record(const Row& row, Context& context) const {
    sum.add(total.edit(context), row);
    context.set_timer(weir::Timestamp{1h + weir::Duration{row.first}});
  }
  void on_timer(weir::Timer, Context& context) const {
    context.emit({context.key(), total.edit(context).first});
    total.clear(context);
  }
};

}  // namespace

int main(int argc, char** argv) {
  std::string kind;
  std::string output;
  std::uint64_t keys = 0;
  std::uint64_t ballast = 0;
  const auto build = [&] {
    weir::Job job{"large_state"};
    const auto rows = job.read(weir::generate(keys * 2,
                                              [keys](std::uint64_t i) {
                                                return Row{i % keys, i};
                                              }),
                               weir::event_time(&Row::second).disorder(24h));
    const auto keyed = rows.key_by(&Row::first);
    const auto sums = [&](auto window) {
      return keyed.window(window).aggregate(HeavySum{ballast}).map([](const auto& result) {
        return Row{result.key, result.value};
      });
    };
    const auto results = kind == "windows"    ? sums(weir::tumbling(24h))
                         : kind == "sessions" ? sums(weir::session(24h))
                         : kind == "timers"   ? keyed.process<Row>(SumAtTimer{{ballast}})
                                              : weir::Stream<Row>{rows};
    results.write(output.empty() ? weir::print() : weir::directory(output));
    return job;
  };
  return weir::CommandLine{"large_state", "Holds much state."}
      .required("--kind", &kind, "windows, sessions, timers or none")
      .required("--keys", &keys, "How many")
      .option("--ballast", &ballast, "Bytes per key")
      .option("--output", &output, "A folder")
      .run(argc, argv, build);
}
