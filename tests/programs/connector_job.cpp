// Moves events between files, databases, Redis and sockets, for the tests of those connectors.
#include <weir/clickhouse.hpp>
#include <weir/doris.hpp>
#include <weir/kafka.hpp>
#include <weir/redis.hpp>
#include <weir/sql.hpp>
#include <weir/tcp.hpp>
#include <weir/weir.hpp>
using namespace std::chrono_literals;

struct Event {
  std::int64_t id;
  std::string name;
  weir::Timestamp time;
  std::optional<double> amount;
  std::optional<bool> flag;
};
WEIR_RECORD(Event, id, name, time, amount, flag);

/// Numbers that a database may round.
struct Exact {
  std::uint64_t id;
  double ratio;
  weir::Decimal price;
};
WEIR_RECORD(Exact, id, ratio, price);

namespace {

struct Flags {
  std::string from, to, table = "results", order_by, name_column, bad, refused, schema_registry;
  std::vector<std::string> key;
  bool exact = false, sessions = false, plain = false, create = false, follow = false;
  std::optional<weir::Duration> expiry;

  std::map<std::string, std::string> columns() const {
    if (name_column.empty()) return {};
    return {{"name", name_column}};
  }
};

bool is_sql(const std::string& address) { return address.find("sql") < address.find(':') && address[0] != '/'; }

weir::SourceStream<Event> read(weir::Job& job, const Flags& flags) {
  const auto time = weir::event_time(&Event::time).disorder(5s);
  if (flags.from.starts_with("tcp:"))
    return job.read(weir::tcp_source<Event>(flags.from, {.follow = flags.follow}), time);
  if (!is_sql(flags.from)) return job.read(weir::files<Event>(flags.from), time);
  const auto follow = flags.follow ? std::optional{20ms} : std::nullopt;
  return job.read(weir::sql_source<Event>(flags.from, flags.table, {flags.order_by, flags.columns(), follow}), time);
}

auto sink_of(const Flags& flags) {
  if (flags.to.empty()) return weir::print();
  if (flags.to.starts_with("tcp:")) return weir::tcp_sink(flags.to);
  if (flags.to.starts_with("redis:")) return weir::redis_sink(flags.to, flags.table, {flags.key, flags.expiry});
  if (flags.to.starts_with("kafka:")) return weir::kafka_sink(flags.to, {.schema_registry = flags.schema_registry});
  if (flags.to.starts_with("clickhouse:"))
    return weir::clickhouse_sink(flags.to, flags.table, {flags.key, flags.columns(), flags.create});
  if (flags.to.starts_with("doris:"))
    return weir::doris_sink(flags.to, flags.table, {.key = flags.key, .batch_age = 100ms});
  if (is_sql(flags.to)) return weir::sql_sink(flags.to, flags.table, {flags.key, flags.columns(), flags.create});
  return weir::directory(flags.to);
}

template <class T>
void write(const weir::Stream<T>& stream, const Flags& flags) {
  const auto written = stream.write(sink_of(flags));
  if (!flags.refused.empty()) written.rejected().write(weir::directory(flags.refused));
}

weir::Job build(const Flags& flags) {
  weir::Job job{"connector_job"};
  if (flags.plain) {
    job.read(weir::tcp_source<std::string>(flags.from)).write(weir::print());
    return job;
  }
  if (flags.exact) {
    if (is_sql(flags.from)) write(job.read(weir::sql_source<Exact>(flags.from, flags.table)), flags);
    else write(job.read(weir::files<Exact>(flags.from)), flags);
    return job;
  }
  const auto events = read(job, flags);
  if (!flags.bad.empty()) events.rejected().write(weir::directory(flags.bad));
  if (flags.sessions)
    write(
        events.key_by(&Event::name).window(weir::session(10s)).allow_lateness(1h).changelog().aggregate(weir::count()),
        flags);
  else write(events, flags);
  return job;
}

}  // namespace

int main(int argc, char** argv) {
  Flags flags;
  return weir::CommandLine{"connector_job", "Moves events."}
      .required("--from", &flags.from, "A file or an address")
      .option("--to", &flags.to, "A folder or an address")
      .option("--table", &flags.table, "The table, or the prefix in Redis")
      .option("--key", &flags.key, "A column of the sink's key")
      .option("--order-by", &flags.order_by, "The column to read in order of")
      .option("--name-column", &flags.name_column, "The column of an event's name")
      .option("--bad", &flags.bad, "A folder for rejected records")
      .option("--refused", &flags.refused, "A folder for records that the sink rejects")
      .option("--schema-registry", &flags.schema_registry, "Write a topic as Avro")
      .option("--exact", &flags.exact, "Move numbers that may be rounded, in place of events")
      .option("--expiry", &flags.expiry, "Of hashes")
      .option("--sessions", &flags.sessions, "Write a changelog of each name's sessions")
      .option("--plain", &flags.plain, "Print a socket's lines as strings")
      .option("--create", &flags.create, "Create the table")
      .option("--follow", &flags.follow, "Never end")
      .run(argc, argv, [&] { return build(flags); });
}
