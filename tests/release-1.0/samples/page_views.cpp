// Each page's views per minute, into Redis. `scripts/services start redis` starts the server that it expects.
#include <weir/redis.hpp>
#include <weir/weir.hpp>
using namespace std::chrono_literals;

struct View {
  std::string page;
  weir::Timestamp time;
};
WEIR_RECORD(View, page, time);

int main(int argc, char** argv) {
  std::string input, redis = "redis://weir:weir@127.0.0.1:6379";
  const auto build = [&] {
    weir::Job job{"page_views"};
    auto views = job.read(weir::files<View>(input), weir::event_time(&View::time).disorder(30s))
                     .key_by(&View::page)
                     .window(weir::tumbling(1min))
                     .aggregate(weir::count());
    views.write(weir::redis_sink(redis, "views"));
    views.late().write(weir::print());
    return job;
  };
  return weir::CommandLine{"page_views", "Counts each page's views per minute."}
      .required("--input", &input, "A file with the columns page and time, such as samples/data/clicks.csv")
      .option("--redis", &redis, "The server's address")
      .run(argc, argv, build);
}
