// One job in several versions, for the tests of what may change between a stop and a restore.
#include <weir/weir.hpp>

using namespace std::chrono_literals;

namespace upgraded {

/// A row with a value sets its key's state, and one without asks for it.
struct Row {
  weir::Timestamp t;
  std::string k;
  std::optional<std::int64_t> v;
  std::int64_t other = 0;
};
WEIR_RECORD(Row, t, k, v, other);

enum class Status : std::uint8_t { placed, paid, cancelled };
WEIR_ENUM(Status, placed, paid, cancelled);
enum class LongerStatus : std::uint8_t { placed, reserved, paid, cancelled };
WEIR_ENUM(LongerStatus, placed, reserved, paid, cancelled);
enum class RenamedStatus : std::uint8_t { placed, settled, cancelled };
WEIR_ENUM(RenamedStatus, placed, settled, cancelled);

template <class Enum>
struct Order {
  std::vector<Enum> history{Enum{1}};
  std::string note = "kept";
  WEIR_FIELDS(Order, history, note)
};

struct NarrowOrder {
  std::vector<Status> history;
};
WEIR_RECORD(NarrowOrder, history);

struct HalfDescribed {
  std::string note;
  std::optional<std::int64_t> forgotten;
};
WEIR_RECORD(HalfDescribed, note);

template <class Value>
struct Keeper {
  weir::ValueState<Value> state;

  void open(auto& setup) { state = setup.template value_state<Value>("order"); }
  void on_record(const Row& row, auto& context) const {
    if (row.v) state.edit(context);
    else context.emit(weir::Json{state.get(context) ? weir::to_json(*state.get(context)) : "null"});
  }
};

struct Expiring {
  std::optional<weir::Ttl> ttl;
  weir::ValueState<std::int64_t> last;
  weir::ListState<std::int64_t> all;

  void open(weir::KeyedSetup<std::string>& setup) {
    last = setup.value_state<std::int64_t>("last", ttl);
    all = setup.list_state<std::int64_t>("all", ttl);
  }
  void on_record(const Row& row, weir::KeyedContext<std::string, weir::Json>& context) const {
    if (!row.v) return context.emit({weir::to_json(std::pair{last.get(context) != nullptr, all.get(context)})});
    last.set(context, *row.v);
    all.add(context, *row.v);
  }
};

struct Watcher {
  static void on_record(const Row& /*row*/, weir::KeyedContext<std::string, weir::Json>& /*context*/) {}
  static void on_watermark(weir::KeyedContext<std::string, weir::Json>& /*context*/) {}
};

struct Flags {
  std::string version;
  std::vector<std::string> inputs, outputs;
  bool follow = false;
};

weir::Stream<weir::Json> compose(const weir::Stream<Row>& rows, const std::string& version) {
  using weir::Json;
  using Sum = weir::WindowResult<std::string, std::int64_t>;
  const auto keyed = rows.key_by(&Row::k);
  const auto as_json = [](const Sum& result) { return Json{weir::to_json(result.value)}; };
  const auto hourly = keyed.window(weir::tumbling(1h));
  if (version == "status") return keyed.process<Json>(Keeper<Order<Status>>{});
  if (version == "longer-status") return keyed.process<Json>(Keeper<Order<LongerStatus>>{});
  if (version == "renamed-status") return keyed.process<Json>(Keeper<Order<RenamedStatus>>{});
  if (version == "narrow") return keyed.process<Json>(Keeper<NarrowOrder>{});
  if (version == "half-described") return keyed.process<Json>(Keeper<HalfDescribed>{});
  if (version == "status-key") return rows.key_by([](const Row&) { return Status::paid; }).process<Json>(Keeper<int>{});
  if (version == "longer-status-key")
    return rows.key_by([](const Row&) { return LongerStatus::paid; }).process<Json>(Keeper<int>{});
  if (version == "no-ttl") return keyed.process<Json>(Expiring{});
  if (version == "event-ttl") return keyed.process<Json>(Expiring{weir::Ttl{10s, weir::TimeDomain::event}});
  if (version == "long-event-ttl") return keyed.process<Json>(Expiring{weir::Ttl{1h, weir::TimeDomain::event}});
  if (version == "clock-ttl") return keyed.process<Json>(Expiring{weir::Ttl{24h}});
  if (version == "keyed-watermark") return keyed.process<Json>(Watcher{});
  if (version == "count") return hourly.aggregate(weir::count()).map(as_json);
  if (version == "sum") return hourly.aggregate(weir::sum(&Row::other)).map(as_json);
  if (version == "copy") return rows.map([](const Row& row) { return Json{weir::to_json(row.k)}; });

  const auto minutes =
      keyed.window(weir::tumbling(1min)).allow_lateness(1h).changelog().aggregate(weir::sum(&Row::other));
  const auto undo = [](Sum sum) {
    if (sum.firing == weir::Firing::retraction) sum.value = -sum.value;
    return sum;
  };
  weir::Stream<Sum> parts = minutes;
  if (version == "changelog-by-hand") parts = minutes.map(undo);
  if (version == "changelog-filtered") parts = minutes.filter([](const Sum& sum) { return sum.value > 0; });
  return parts.key_by(&Sum::key).window(weir::tumbling(1h)).aggregate(weir::sum(&Sum::value)).map(as_json);
}

}  // namespace upgraded

int main(int argc, char** argv) {
  using namespace upgraded;
  Flags flags;
  const auto build = [&] {
    weir::Job job{"upgraded"};
    std::optional<weir::Stream<Row>> rows;
    for (const auto& input : flags.inputs) {
      const auto files = weir::files<Row>(input);
      const weir::Stream<Row> more = job.read(flags.follow ? files.follow(20ms) : files, weir::event_time(&Row::t));
      rows = rows ? rows->union_with(more) : more;
    }
    const auto results = compose(*rows, flags.version);
    for (const auto& output : flags.outputs) results.write(weir::directory(output));
    if (flags.outputs.empty()) results.write(weir::print());
    return job;
  };
  return weir::CommandLine{"upgraded_job", "Runs one of its versions."}
      .required("version", &flags.version, "Which")
      .required("--input", &flags.inputs, "A file, for an unnamed source of its own")
      .option("--output", &flags.outputs, "A folder, for an unnamed sink of its own")
      .option("--follow", &flags.follow, "Keep reading")
      .run(argc, argv, build);
}
