#include <fmt/format.h>

#include "workloads.hpp"

namespace {

struct Workload {
  std::string_view name;
  std::uint64_t events;
  void (*compose)(const bench::Setup&);
};

constexpr std::array workloads{
    Workload{"tumbling", 100'000'000, bench::tumbling}, Workload{"sliding", 80'000'000, bench::sliding},
    Workload{"session", 6'000'000, bench::session},     Workload{"join", 6'000'000, bench::join},
    Workload{"state", 20'000'000, bench::state},        Workload{"orders", 0, bench::orders},
};

}  // namespace

int main(int argc, char** argv) {
  std::string name;
  std::string input;
  std::uint64_t events = 0;
  bench::Tally tally;
  std::chrono::steady_clock::time_point started;

  const auto build = [&] {
    const auto* workload = std::ranges::find(workloads, name, &Workload::name);
    if (workload == workloads.end())
      throw weir::UsageError{"--workload: there is none named " + weir::printable(name) +
                             ". See benchmarks/README.md."};
    weir::Job job{name};
    workload->compose({job, tally, events > 0 ? events : workload->events, input});
    tally.last_row = started = std::chrono::steady_clock::now();
    return job;
  };
  const auto report = [&](const weir::JobMetrics& metrics) {
    const std::chrono::duration<double> seconds =
        tally.rows > 0 ? tally.last_row.load() - started : std::chrono::steady_clock::now() - started;
    fmt::print(R"({{"engine":"weir","workload":"{}","events":{},"seconds":{:.6f},"rows":{},"checksum":"{:016x}"}})"
               "\n",
               name, metrics.records().in, seconds.count(), tally.rows.load(), tally.checksum.load());
  };
  return weir::CommandLine{"weir_bench", "Runs one benchmark workload, and prints its time and checksum."}
      .required("--workload", &name, "tumbling, sliding, session, join, state or orders")
      .option("--events", &events, "How many events (default: the workload's own number)")
      .option("--input", &input, "The orders file")
      .run(argc, argv, build, {}, report);
}
