#include <weir/weir.hpp>

int main(int argc, char** argv) {
  std::string mistake;
  const auto build = [&] {
    weir::Job job{"mistaken"};
    const auto numbers = weir::records<int>({1, 2, 3});
    const auto stream = mistake == "no-timestamps" ? job.read(numbers) : job.read(numbers, weir::ingestion_time());
    const auto totals = stream.window(weir::tumbling(weir::Duration{5})).aggregate(weir::sum()).name("totals");
    if (mistake != "never-written") totals.write(weir::print());
    return job;
  };
  return weir::CommandLine{"mistaken_job", "Composes a job that compiles, but must be refused."}
      .required("mistake", &mistake, "no-timestamps or never-written")
      .run(argc, argv, build);
}
