#include <fmt/format.h>

#include "workloads.hpp"

namespace {

struct Workload {
  std::string_view name;
  std::uint64_t events;
  void (*compose)(const bench::Setup&);
};

constexpr std::array workloads{
    Workload{"tumbling", 100'000'000, bench::tumbling},
    Workload{"sliding", 80'000'000, bench::sliding},
    Workload{"session", 6'000'000, bench::session},
    Workload{"join", 6'000'000, bench::join},
    Workload{"state", 20'000'000, bench::state},
    Workload{"orders", 0, bench::orders},
    Workload{"tumbling-strings", 100'000'000, bench::tumbling_strings},
    Workload{"tumbling-own", 100'000'000, bench::tumbling_own},
    Workload{"tumbling-doubles", 100'000'000, bench::tumbling_doubles},
    Workload{"tumbling-steps", 100'000'000, bench::tumbling_steps},
    Workload{"sql-tumbling", 100'000'000, bench::sql_tumbling},
    Workload{"sql-sliding", 80'000'000, bench::sql_sliding},
    Workload{"sql-session", 6'000'000, bench::sql_session},
    Workload{"sql-latency", 1'000'000, bench::sql_latency},
    Workload{"growth", 50'000'000, bench::growth},
    Workload{"growth-session", 50'000'000, bench::growth_session},
    Workload{"growth-state", 50'000'000, bench::growth_state},
    Workload{"latency", 1'000'000, bench::latency},
};

}  // namespace

int main(int argc, char** argv) {
  std::string name;
  std::string input;
  std::uint64_t events = 0;
  bench::Shape shape;
  bench::Tally tally;
  std::chrono::steady_clock::time_point started;

  const auto build = [&] {
    const auto* workload = std::ranges::find(workloads, name, &Workload::name);
    if (workload == workloads.end())
      throw weir::UsageError{"--workload: there is none named " + weir::printable(name) +
                             ". See benchmarks/README.md."};
    weir::Job job{name};
    workload->compose({job, tally, events > 0 ? events : workload->events, input, shape});
    tally.last_row = started = std::chrono::steady_clock::now();
    return job;
  };
  const auto report = [&](const weir::JobMetrics& metrics) {
    const std::chrono::duration<double> seconds =
        tally.rows > 0 ? tally.last_row.load() - started : std::chrono::steady_clock::now() - started;
    fmt::print(R"({{"engine":"weir","workload":"{}","events":{},"seconds":{:.6f},"rows":{},"checksum":"{:016x}")", name,
               metrics.records().in, seconds.count(), tally.rows.load(), tally.checksum.load());
    if (auto& delays = tally.delays; !delays.empty()) {
      std::ranges::sort(delays);
      fmt::print(R"(,"p50_ms":{:.3f},"p99_ms":{:.3f})", delays[delays.size() / 2], delays[delays.size() * 99 / 100]);
    }
    fmt::print("}}\n");
  };
  return weir::CommandLine{"weir_bench", "Runs one benchmark workload, and prints its time and checksum."}
      .required("--workload", &name, "One of those in benchmarks/README.md, such as tumbling")
      .option("--events", &events, "How many events (default: the workload's own number)")
      .option("--input", &input, "The orders file")
      .option("--keys", &shape.keys, "For growth: how many keys (10000)")
      .option("--hot-keys", &shape.hot_keys, "For growth: how many of them are hot (1)")
      .option("--hot-share", &shape.hot_share, "For growth: the share of the events that those get (0)")
      .option("--size", &shape.size, "For growth: the windows' length, or the sessions' gap (5s)")
      .option("--slide", &shape.slide, "For growth: how often a window starts (5s)")
      .run(argc, argv, build, {}, report);
}
