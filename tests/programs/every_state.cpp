// A job with every kind of operator and state. Release 1.0 ran it to make tests/fixtures/release-1.0, so it uses only
// that release's API, and its operators and types must stay as they are.
#include <thread>
#include <weir/weir.hpp>

using namespace std::chrono_literals;

namespace every_state {

enum class Status : std::uint8_t { placed, paid, cancelled };
WEIR_ENUM(Status, placed, paid, cancelled);

struct Order {
  weir::Timestamp t;
  std::string k;
  std::int64_t v = 0;
  Status status = Status::placed;
};
WEIR_RECORD(Order, t, k, v, status);

using Lines = weir::Stream<std::string>;
using Keyed = weir::KeyedContext<std::string, std::string>;

/// Uses each kind of keyed state, with and without a TTL, and timers.
struct Ledger {
  weir::ValueState<Status> status;
  weir::ValueState<std::int64_t> recent;
  weir::ListState<std::int64_t> values;
  weir::MapState<Status, std::int64_t> last_by_status;
  weir::AggregatingState<std::int64_t, std::int64_t> total;

  void open(weir::KeyedSetup<std::string>& setup) {
    status = setup.value_state<Status>("status");
    recent = setup.value_state<std::int64_t>("recent", weir::Ttl{4s, weir::TimeDomain::event});
    values = setup.list_state<std::int64_t>("values", weir::Ttl{20s, weir::TimeDomain::event});
    last_by_status = setup.map_state<Status, std::int64_t>("last by status");
    total = setup.aggregating_state<std::int64_t>("total", weir::sum());
  }

  void on_record(const Order& order, Keyed& context) const {
    status.set(context, order.status);
    ++recent.edit(context);
    values.add(context, order.v);
    last_by_status.set(context, order.status, order.v);
    total.add(context, order.v);
    if (order.v % 5 == 0) context.set_timer(order.t + 15s);
  }

  void on_timer(weir::Timer timer, Keyed& context) const {
    std::map<Status, std::int64_t> last;
    last_by_status.for_each(context, [&](Status name, std::int64_t value) { last[name] = value; });
    const std::int64_t* count = recent.get(context);
    context.emit(weir::to_json(std::tuple{context.key(), timer.time, *status.get(context), count ? *count : 0,
                                          values.get(context), last, total.get(context)}));
  }
};

/// Numbers the records in operator state, and sums them in broadcast state.
struct Numbering {
  std::vector<std::int64_t>* counts = nullptr;
  std::int64_t* sum = nullptr;

  void open(weir::Setup& setup) {
    counts = &setup.operator_state<std::int64_t>("counts");
    counts->resize(1);
    sum = &setup.broadcast_state<std::int64_t>("sum");
  }

  void on_record(const Order& order, weir::Context<std::string>& context) const {
    *sum += order.v;
    if (++counts->front() % 10 == 0) context.emit(weir::to_json(std::pair{counts->front(), *sum}));
  }
};

std::vector<Lines> branches(const weir::Stream<Order>& orders) {
  std::vector<Lines> all;
  const auto add = [&](const std::string& name, const auto& stream) {
    const auto line = [name](const auto& result) { return name + ' ' + weir::to_json(result); };
    all.push_back(stream.name(name).map(line).name(name + " lines"));
  };
  const auto keyed = orders.key_by(&Order::k);
  const auto sum = weir::sum(&Order::v);
  add("tumbling", keyed.window(weir::tumbling(30s)).allow_lateness(5s).aggregate(weir::count()));
  add("sliding", keyed.window(weir::sliding(60s, 20s)).aggregate(weir::all_of(sum, weir::max(&Order::v))));
  add("session", keyed.window(weir::session(6s)).allow_lateness(5s).aggregate(sum));
  add("changelog", keyed.window(weir::session(6s)).allow_lateness(5s).changelog().aggregate(sum));
  add("calendar", keyed.window(weir::calendar_days(1, "Europe/Berlin")).aggregate(weir::mean(&Order::v)));
  add("counted", keyed.window(weir::count_window(7, 5)).aggregate(sum));
  add("deduplicated", keyed.deduplicate(30s));
  add("running", orders.filter([](const Order& order) { return order.v > 80; }).key_by(&Order::k).aggregate(sum));
  add("joined", keyed.interval_join(keyed, weir::between(1s, 3s),
                                    [](const Order& left, const Order& right) { return left.v * 100 + right.v; }));
  add("ledger", keyed.process<std::string>(Ledger{}));
  add("numbered", orders.process<std::string>(Numbering{}).parallelism(1));
  add("expanded", orders.flat_map([](const Order& order) { return std::vector<std::int64_t>(order.v / 45, order.v); }));
  add("answered", orders.async_map<std::int64_t>(
                      [](const Order& order, const weir::Reply<std::int64_t>& reply) { reply.succeed(order.v); }));
  return all;
}

}  // namespace every_state

int main(int argc, char** argv) {
  using namespace every_state;
  std::string input;
  std::string output;
  bool follow = false;
  bool slow = false;
  const auto build = [&] {
    weir::Job job{"every_state"};
    const auto files = weir::files<Order>(input);
    const auto all = branches(job.read(follow ? files.follow() : files, weir::event_time(&Order::t).disorder(2s)));
    Lines lines = all.front();
    for (const Lines& branch : std::span{all}.subspan(1)) lines = lines.union_with(branch);
    const auto pass = [slow](const std::string& line) {
      if (slow) std::this_thread::sleep_for(10ms);
      return line;
    };
    lines.map(pass).name("slow").parallelism(1).write(output.empty() ? weir::print() : weir::directory(output));
    return job;
  };
  return weir::CommandLine{"every_state", "Runs every kind of operator, with every kind of state."}
      .required("--input", &input, "CSV with t, k, v and status")
      .option("--output", &output, "A folder (default: standard output)")
      .option("--follow", &follow, "Keep reading the input")
      .option("--slow", &slow, "Cause backpressure")
      .run(argc, argv, build);
}
