// Jobs whose state is as large as --keys makes it, for test_memory.py and benchmarks/large-state.
#include <random>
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

/// A bijection on 64 bits that scatters neighbours.
constexpr std::uint64_t scattered(std::uint64_t number) { return number * 0x9E3779B97F4A7C15; }

/// Keeps all rows in one key's map, and at the end emits their number and sum.
struct OneMap {
  using Context = weir::KeyedContext<int, Row>;
  weir::MapState<std::uint64_t, std::int64_t> rows{};

  void open(weir::KeyedSetup<int>& setup) { rows = setup.map_state<std::uint64_t, std::int64_t>("rows"); }
  void on_record(const Row& row, Context& context) const {
    rows.set(context, scattered(row.first), row.second);
    context.set_timer(weir::Timestamp{24h});
  }
  void on_timer(weir::Timer, Context& context) const {
    Row total;
    rows.for_each(context, [&](std::uint64_t, std::int64_t value) { total = {total.first + 1, total.second + value}; });
    context.emit(total);
    rows.clear(context);
  }
};

/// Gives a key a new value that does not compress.
struct Overwrite {
  std::size_t ballast;
  weir::ValueState<std::string> value{};

  void open(weir::KeyedSetup<std::uint64_t>& setup) { value = setup.value_state<std::string>("value"); }
  void on_record(const Row& row, weir::KeyedContext<std::uint64_t, Row>& context) const {
    std::minstd_rand bits{static_cast<std::uint32_t>(row.second)};
    std::string& text = value.edit(context);
    text.resize(ballast);
    std::ranges::generate(text, [&] { return static_cast<char>(bits() >> 8); });
  }
};

weir::Stream<Row> totals(const weir::Stream<Row>& rows, auto window, auto aggregate) {
  return rows.key_by(&Row::first).window(window).aggregate(aggregate).map([](const auto& result) {
    return Row{result.key, result.value};
  });
}

/// Pairs each row with two that come last, all under one key, and adds the pairs up.
weir::Stream<Row> hot_join(const weir::Stream<Row>& rows, std::uint64_t keys) {
  const auto one_key = [](const Row&) { return 0; };
  const auto last = rows.filter([keys](const Row& row) { return row.first + 2 >= keys; });
  const auto pairs = rows.key_by(one_key).interval_join(last.key_by(one_key), weir::between(-24h, 24h),
                                                        [](const Row& left, const Row&) {
                                                          return Row{0, left.second};
                                                        });
  return totals(pairs, weir::tumbling(24h), weir::sum(&Row::second));
}

weir::Stream<Row> compose(weir::Job& job, const std::string& kind, std::uint64_t keys, std::size_t ballast) {
  // Each key comes twice, far apart, but for the kinds with one key. Updates go on until the job is stopped.
  const std::uint64_t count = kind == "updates" ? keys * 1000 : kind == "map" || kind == "join" ? keys : keys * 2;
  const auto row_at = [keys](std::uint64_t i) { return Row{i % keys, i}; };
  auto rows = job.read(weir::generate(count, row_at), weir::event_time(&Row::second).disorder(24h));
  if (kind == "windows") return totals(rows, weir::tumbling(24h), HeavySum{ballast});
  if (kind == "sessions") return totals(rows, weir::session(24h), HeavySum{ballast});
  if (kind == "window-sums") return totals(rows, weir::tumbling(24h), weir::sum(&Row::second));
  if (kind == "session-sums") return totals(rows, weir::session(24h), weir::sum(&Row::second));
  if (kind == "timers") return rows.key_by(&Row::first).process<Row>(SumAtTimer{{ballast}});
  if (kind == "updates") return rows.key_by(&Row::first).process<Row>(Overwrite{ballast});
  if (kind == "map") return rows.key_by([](const Row&) { return 0; }).process<Row>(OneMap{});
  if (kind == "join") return hot_join(rows, keys);
  return rows;
}

}  // namespace

int main(int argc, char** argv) {
  std::string kind;
  std::string output;
  std::uint64_t keys = 0;
  std::uint64_t ballast = 0;
  const auto build = [&] {
    weir::Job job{"large_state"};
    compose(job, kind, keys, ballast).write(output.empty() ? weir::print() : weir::directory(output));
    return job;
  };
  return weir::CommandLine{"large_state", "Holds much state."}
      .required("--kind", &kind, "windows, sessions, window-sums, session-sums, timers, updates, map, join or none")
      .required("--keys", &keys, "How many")
      .option("--ballast", &ballast, "Bytes per key")
      .option("--output", &output, "A folder")
      .run(argc, argv, build);
}
