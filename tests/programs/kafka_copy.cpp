// Copies a topic's messages, with their keys, headers and tombstones, to another topic or to standard output.
#include <weir/kafka.hpp>
#include <weir/weir.hpp>
using namespace std::chrono_literals;

int main(int argc, char** argv) {
  std::string from, to;
  weir::KafkaSourceOptions reading{.discovery = 200ms};
  weir::KafkaSinkOptions writing{.key = "key", .value = "value", .headers = "headers"};
  std::uint64_t pending = writing.max_pending_bytes;
  bool latest = false, count = false;
  const auto build = [&] {
    if (latest) reading.start = weir::KafkaStart::latest;
    writing.max_pending_bytes = pending;
    weir::Job job{"copy"};
    const auto messages =
        job.read(weir::kafka_source<weir::KafkaMessage<std::string>>(from, reading), weir::event_time());
    if (count) messages.window(weir::tumbling(10s)).aggregate(weir::count()).write(weir::print());
    else if (to.empty()) messages.write(weir::print());
    else messages.write(weir::kafka_sink(to, writing));
    return job;
  };
  return weir::CommandLine{"kafka_copy", "Copies a topic."}
      .required("--from", &from, "A topic")
      .option("--to", &to, "A topic")
      .option("--until-end", &reading.until_end, "Stop at the present end")
      .option("--latest", &latest, "Start at the present end")
      .option("--count", &count, "Print counts per 10 s of Kafka's timestamps instead")
      .option("--max-pending", &pending, "Bytes")
      .run(argc, argv, build);
}
