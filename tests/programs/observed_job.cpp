// A job to look at: numbers -> before -> NAME -> after. The operator in the middle has any name, and can be held up.
#include <filesystem>
#include <iostream>
#include <limits>
#include <thread>
#include <weir/weir.hpp>
using namespace std::chrono_literals;

namespace {

struct Measured {
  std::string name;
  std::string hold_file;
  std::string fault_file;
  std::uint64_t* seen = nullptr;
  weir::Histogram* digits = nullptr;

  void open(weir::Setup& setup) {
    seen = &setup.counter("seen");
    digits = &setup.histogram("last digit");
    setup.gauge("threshold") = 0.5;
    setup.counter(name) = 7;
    setup.gauge("undefined") = -std::numeric_limits<double>::quiet_NaN();
  }

  void on_record(std::int64_t number, weir::Context<std::int64_t>& context) const {
    while (!hold_file.empty() && std::filesystem::exists(hold_file)) std::this_thread::sleep_for(5ms);
    if (!fault_file.empty() && std::filesystem::exists(fault_file)) throw weir::TransientError{"the fault file exists"};
    ++*seen;
    digits->observe(number % 10);
    context.emit(number);
  }
};

}  // namespace

int main(int argc, char** argv) {
  Measured measured{"middle"};
  std::uint64_t count = std::uint64_t{1} << 40;
  // Spare threads, as the one that is held up does nothing else.
  weir::Options options{.parallelism = 1, .threads = 4, .batch_size = 64};
  options.lag_limit = 5min;
  options.on_lag = [](const std::string& name, weir::Duration lag) {
    std::cout << name << " lags by " << lag.count() << " ms" << std::endl;
  };
  const auto build = [&] {
    weir::Job job{measured.name + " job"};
    const auto time_of = [](std::int64_t number) {
      return weir::Timestamp{weir::Duration{1'700'000'000'000 + number}};
    };
    job.read(weir::generate(count, [](std::uint64_t i) { return static_cast<std::int64_t>(i); }),
             weir::event_time(time_of))
        .name("numbers")
        .filter([](std::int64_t number) { return number % 4 != 0; })
        .name("before")
        .process<std::int64_t>(measured)
        .name(measured.name)
        .for_each([](std::int64_t) {})
        .name("after");
    return job;
  };
  return weir::CommandLine{"observed_job", "A job for the tests of metrics and findings."}
      .option("--name", &measured.name, "Of the operator in the middle")
      .option("--hold", &measured.hold_file, "It blocks while this file exists")
      .option("--fail", &measured.fault_file, "It fails while this file exists")
      .option("--count", &count, "How many numbers to read")
      .run(argc, argv, build, options);
}
