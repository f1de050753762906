#include <weir/weir.hpp>
using namespace std::chrono_literals;

struct Reading {
  weir::Timestamp time;
  std::string sensor;
  double celsius;
};
WEIR_RECORD(Reading, time, sensor, celsius);

int main(int argc, char** argv) {
  std::string input = "readings.csv";
  std::string output;
  const auto build = [&] {
    weir::Job job{"hottest"};
    job.read(weir::files<Reading>(input), weir::event_time(&Reading::time).disorder(30s))
        .filter([](const Reading& reading) { return reading.celsius > -273.15; })
        .key_by(&Reading::sensor)
        .window(weir::tumbling(1min))
        .aggregate(weir::max(&Reading::celsius))
        .name("hottest")
        .write(output.empty() ? weir::print() : weir::directory(output));
    return job;
  };
  return weir::CommandLine{"hottest", "Each sensor's highest temperature in each minute."}
      .option("--input", &input, "A file or folder of readings (readings.csv)")
      .option("--output", &output, "A folder for the results (default: standard output)")
      .run(argc, argv, build);
}
