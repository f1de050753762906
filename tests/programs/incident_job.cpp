// Counts records by key and minute, behind a function that is slow and throws on a key called "poison".
#include <thread>
#include <weir/weir.hpp>
using namespace std::chrono_literals;

namespace incident {

struct Event {
  weir::Timestamp t;
  std::string k;
};
WEIR_RECORD(Event, t, k);

}  // namespace incident

int main(int argc, char** argv) {
  using incident::Event;
  bool with_filter = false;
  const auto build = [&] {
    weir::Job job{"incident"};
    weir::Stream<Event> events = job.read(weir::files<Event>("in.jsonl"), weir::event_time(&Event::t)).name("input");
    if (with_filter) events = events.filter([](const Event& event) { return event.k != "poison"; }).name("filter");
    events
        .map([](const Event& event) {
          std::this_thread::sleep_for(1ms);
          if (event.k == "poison") throw std::invalid_argument{"this key is poison"};
          return event;
        })
        .name("check")
        .key_by(&Event::k)
        .window(weir::tumbling(1min))
        .aggregate(weir::count())
        .name("counts")
        .write(weir::directory("out"));
    return job;
  };
  return weir::CommandLine{"incident_job", "A job for the tests of the ways out."}
      .option("--filter", &with_filter, "Leave the poison out")
      .run(argc, argv, build);
}
