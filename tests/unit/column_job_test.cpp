// Whole jobs over column batches. No typed Stream can hold those, so the graphs are put together with Cursor.
#include <filesystem>
#include <fstream>

#include "cluster/src/wire.hpp"
#include "connectors/files/src/file_source.hpp"
#include "core/src/column_hash.hpp"
#include "operators/src/column_partitioner.hpp"
#include "random_columns.hpp"
#include "simulation.hpp"
#include "temporary_folder.hpp"

using namespace weir::detail;

namespace {

using SharedRows = std::shared_ptr<ColumnBatch>;

/// Each batch is a split.
class RowSource final : public AnySource {
public:
  explicit RowSource(std::vector<SharedRows> splits) : splits_{std::move(splits)} {}

  Traits traits() const override { return {.blocking = false, .timestamps = true}; }

  Lines splits(const weir::SplitRequest&) override {
    Lines names;
    while (names.size() < splits_.size()) names.push_back(std::to_string(names.size()));
    return names;
  }

  std::unique_ptr<AnyReader> open_reader(const std::string& split, const std::string& position) override {
    return std::make_unique<Reader>(splits_[std::stoul(split)], position.empty() ? 0 : std::stoul(position));
  }

private:
  class Reader final : public AnyReader {
  public:
    Reader(SharedRows rows, std::size_t next) : rows_{std::move(rows)}, next_{next} {}

    std::string position() const override { return std::to_string(next_); }

    weir::ReadStatus read_records(ReadCall& call) override {
      const std::size_t end = std::min(next_ + call.limit, rows_->size());
      call.batch.copy_from(*rows_, next_, end);
      next_ = end;
      return end == rows_->size() ? weir::ReadStatus::end : weir::ReadStatus::more;
    }

  private:
    SharedRows rows_;
    std::size_t next_;
  };

  std::vector<SharedRows> splits_;
};

/// Passes rows on a few at a time, so that batches queue up ahead of it. It checks that none is late, and on a keyed
/// edge that each has its key's tag and has reached the instance that owns it.
class CheckedRelay final : public Operator {
public:
  CheckedRelay(OperatorContext& context, std::vector<std::size_t> key) : Operator{context}, key_{std::move(key)} {}

  std::size_t process(std::size_t, Batch& batch, std::size_t from, std::size_t) override {
    REQUIRE(batch.times()[from] >= context_.watermark);
    if (!key_.empty()) {
      std::uint64_t hash = 0;
      hash_keys(as_columns(batch).columns(), key_, from, {&hash, 1});
      REQUIRE(batch.tags()[from] == tag_of(hash));
      REQUIRE(KeyRange::of(context_.instance, context_.parallelism).contains(key_group_of(hash)));
    }
    context_.ports[0].batch->move_from(batch, from, from + 1);
    return from + 1;
  }

private:
  std::vector<std::size_t> key_;
};

/// Turns each row into a string with its kind and time, which a folder can hold.
class ChangePrinter final : public Operator {
public:
  using Operator::Operator;

  std::size_t process(std::size_t, Batch& batch, std::size_t from, std::size_t to) override {
    ColumnBatch run{as_columns(batch).schema()};
    run.copy_from(batch, from, to);
    for (auto& line : changes_of(run)) Output<std::string>{context_.ports[0]}.push(std::move(line), min_time);
    return to;
  }
};

Cursor read_rows(const weir::Job& job, const std::vector<SharedRows>& splits, TimeRules time = {}) {
  time.origin = TimeRules::Origin::source;
  return add_source(Access::graph(job), record_type(splits[0]->schema()), time,
                    [splits] { return std::make_unique<RowSource>(splits); });
}

/// The edge is keyed unless `key` is empty.
Cursor relay_rows(const Cursor& rows, const SchemaPtr& schema, const std::vector<std::size_t>& key = {}) {
  Vertex vertex{.kind = "relay", .signature = "relay", .uses_watermarks = true};
  vertex.ports.push_back({"results", record_type(schema)});
  vertex.make = [key](OperatorContext& context) { return std::make_unique<CheckedRelay>(context, key); };
  if (key.empty()) return rows.then(std::move(vertex));
  return rows.then(std::move(vertex), std::make_shared<Partitioner>(partition_by_columns(*schema, key)));
}

void write_to(const Cursor& records, const RecordType& type, const std::string& folder,
              weir::FileFormat format = weir::FileFormat::json_lines) {
  add_sink(records, /*blocking=*/true, weir::directory(folder, format).for_type(type));
}

void write_changes(const Cursor& rows, const std::string& folder) {
  const RecordType text = record_type<std::string>();
  write_to(add_transformation(rows, "print", text, factory<Operator, ChangePrinter>()), text, folder);
}

/// Random rows that go along an edge of each kind, into a folder for each.
class RoutedRows {
public:
  explicit RoutedRows(Random& random) {
    const auto schema = random_schema(random);
    std::vector<SharedRows> splits(random.up_to(3));
    for (auto& split : splits) {
      split = random_rows(random, schema, random.between(1, 60));
      randomize_kinds(random, *split);
      for (const auto& line : changes_of(*split)) expected_.push_back(weir::to_json(line));
    }
    std::vector<std::size_t> key(random.up_to(2));
    for (auto& index : key) index = random.up_to(std::ssize(schema->fields())) - 1;

    const Cursor rows = read_rows(job, splits);
    write_changes(relay_rows(rows, schema), "/direct");
    write_changes(relay_rows(rows.routed(Route::rebalance), schema), "/rebalance");
    write_changes(relay_rows(rows, schema, key), "/keyed");
    const Cursor copies = relay_rows(rows.routed(Route::broadcast), schema);
    copies.set_parallelism(2);
    write_changes(copies, "/broadcast");
  }

  void check(const Simulation& simulation) const {
    for (const auto* folder : {"/direct", "/rebalance", "/keyed"})
      REQUIRE(simulation.committed(folder) == sorted(expected_));
    Lines twice = expected_;
    twice.insert(twice.end(), expected_.begin(), expected_.end());
    REQUIRE(simulation.committed("/broadcast") == sorted(twice));
  }

  weir::Job job{"rows"};

private:
  Lines expected_;
};

/// Lanes whose batches hold a hundred rows, and are kept when they are full.
struct KeptLanes final : Lanes {
  KeptLanes(RecordType of, std::size_t count) : type{std::move(of)}, full(count) {
    while (lanes.size() < count) lanes.push_back({type.make_batch()});
  }

  void make_room(std::size_t lane) override {
    full[lane].push_back(std::exchange(lanes[lane].batch, type.make_batch()));
    lanes[lane].room = 100;
    lanes[lane].batch->reserve(100);
  }

  /// The times, tags and marks in each batch of each lane.
  Lines contents() {
    Lines lines;
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
      make_room(lane);
      for (const auto& batch : full[lane]) {
        lines.push_back(
            weir::to_json(std::tuple{lane, std::vector(batch->times(), batch->times() + batch->size()),
                                     std::vector(batch->tags(), batch->tags() + batch->size()), batch->marks()}));
      }
    }
    return lines;
  }

  RecordType type;
  std::vector<std::vector<BatchPtr>> full;
};

Lines committed_lines(const std::string& folder) {
  Lines lines;
  for (const auto& entry : std::filesystem::directory_iterator{folder}) {
    std::ifstream file{entry.path()};
    if (!entry.path().filename().string().starts_with("part-")) continue;
    for (std::string line; std::getline(file, line);) lines.push_back(line);
  }
  return sorted(lines);
}

}  // namespace

TEST_CASE("rows are dealt out just as the like C++ records are") {
  const auto schema = make_schema({{"value", DataType::bigint().not_null()}, {"key", DataType::string().not_null()}});
  ColumnBatch rows{schema};
  BatchOf<Event> events;
  for (Int i = 0; i < 3000; ++i) {
    const Event event{"k" + std::to_string(i % 97), i % 5, i};
    rows.column(0).append(event.value);
    rows.column(1).append_text(event.key);
    rows.finish_row(i);
    events.push(event, i);
  }
  const auto dealt = [](const Partitioner& partitioner, const RecordType& type, Batch& batch, std::size_t count) {
    KeptLanes lanes{type, count};
    partitioner.scatter(batch, 0, 1, min_time, lanes, /*move=*/false);
    partitioner.scatter(batch, 1, 2500, 0, lanes, /*move=*/false);
    partitioner.scatter(batch, 2500, 3000, 2499, lanes, /*move=*/false);
    return lanes.contents();
  };
  const auto by_columns = partition_by_columns(*schema, {1, 0});
  const auto by_fields = partition_by<Event>([](const Event& event) { return std::pair{event.key, event.value}; });
  for (const std::size_t count : {1, 3, 64})
    CHECK(dealt(by_columns, record_type(schema), rows, count) == dealt(by_fields, record_type<Event>(), events, count));

  by_columns.tag(rows);
  by_fields.tag(events);
  CHECK(std::equal(rows.tags(), rows.tags() + rows.size(), events.tags()));
  CHECK(by_columns.key_text(rows, 8) == by_fields.key_text(events, 8));
  CHECK(partition_by_columns(*schema, {1}).key_text(rows, 8) == "k8");
  CHECK_FAILS_WITH(partition_by_columns(*schema, {2}), "the key names column 2");
}

TEST_CASE("simulation: rows of any schema arrive along every kind of edge") {
  for_each_seed(15, [](Random& random) {
    const RoutedRows routed{random};
    Simulation simulation{random};
    simulation.run(routed.job);
    routed.check(simulation);
  });
}

TEST_CASE("simulation: rows arrive exactly once through crashes, also from unaligned checkpoints") {
  int seeds = 0;
  int unaligned_restores = 0;
  for_each_seed(30, [&](Random& random) {
    ++seeds;
    const RoutedRows routed{random};
    Simulation simulation{random};
    simulation.run_through_faults(routed.job, [] {});
    if (simulation.tally().contains("restore from an unaligned checkpoint")) ++unaligned_restores;
    routed.check(simulation);
  });
  // A few seeds need not meet one.
  if (seeds >= 30) CHECK(unaligned_restores > 0);
}

TEST_CASE("rows cross to another node with their kinds, times and marks, and get their tags there") {
  for_each_seed(20, [](Random& random) {
    const auto schema = random_schema(random);
    auto rows = random_rows(random, schema, 25);
    randomize_kinds(random, *rows);
    rows->mark(3, 2);
    const Lines sent = changes_of(*rows);
    std::vector<std::uint64_t> hashes(rows->size());
    hash_keys(rows->columns(), std::vector<std::size_t>{0}, 0, hashes);

    const weir::Job job{"crossing"};
    write_changes(relay_rows(read_rows(job, {std::make_shared<ColumnBatch>(schema)}), schema, {0}), "/out");
    const Manifest start;
    const Plan plan{*Access::graph(job), resolve({.parallelism = 2}), start, 2};
    const auto frame =
        wire::seal(7, plan.stages()[1].first + 1, message::OnChannel{0, true, message::Data{std::move(rows)}});

    const auto unsealed = wire::unseal(frame);
    auto routed = std::get<wire::Routed>(unsealed);
    const Message received = wire::read_message(routed, plan);
    ColumnBatch& arrived = as_columns(*std::get<message::Data>(std::get<message::OnChannel>(received).item).batch);
    CHECK(changes_of(arrived) == sent);
    CHECK(weir::to_json(arrived.marks()) == R"([{"position":3,"watermark":2}])");
    CHECK(std::ranges::equal(std::span{arrived.tags(), arrived.size()}, hashes, {}, {}, tag_of));
    routed.body = routed.body.substr(0, routed.body.size() / 2);
    CHECK_THROWS_AS(wire::read_message(routed, plan), weir::Error);
  });
}

TEST_CASE("a row from the future is rejected with its text") {
  const SharedRows rows = rows_from_json(make_schema({{"id", DataType::bigint()}}), {R"({"id":1})", R"({"id":2})"});
  rows->times()[0] = max_time / 2;
  rows->times()[1] = 0;
  const weir::Job job{"future"};
  const Cursor source = read_rows(job, {rows}, {.max_future = 1h});
  write_to(source, record_type(rows->schema()), "/good");
  write_to(source.port(1), record_type<weir::BadRecord>(), "/bad");
  Random random{1};
  Simulation simulation{random};
  simulation.run(job);
  CHECK(simulation.committed("/good") == Lines{R"({"id":2})"});
  CHECK(weir::from_json<weir::BadRecord>(simulation.committed("/bad").at(0)).text == R"({"id":1})");
}

TEST_CASE("a job reads CSV and JSON files into columns, shuffles them by key, and writes both formats") {
  const auto schema = make_schema({{"buyer", DataType::string().not_null()},
                                   {"amount", DataType::decimal(30, 2)},
                                   {"tags", DataType::array(DataType::integer())}});
  const TemporaryFolder scratch;
  Lines expected_json;
  Lines expected_csv;
  {
    std::ofstream csv{scratch.path + "/in.csv"};
    std::ofstream json{scratch.path + "/in.jsonl"};
    csv << "tags,unused,buyer,amount\n,x,nobody,much\n";
    for (int i = 0; i < 6000; ++i) {
      const auto buyer = "the buyer with the number " + std::to_string(i % 41);
      const auto amount = "1234567890123456789" + std::to_string(i) + ".5";
      const auto tags = '[' + std::to_string(i) + ",null]";
      const auto object = [&](const std::string& number) {
        return std::string{R"({"buyer":")"}
            .append(buyer + R"(","amount":)")
            .append(number)
            .append(R"(,"tags":)" + tags + '}');
      };
      if (i % 2 == 0) csv << '"' << tags << "\",x," << buyer << ',' << amount << '\n';
      else json << object(amount) << '\n';
      expected_json.push_back(object(amount + '0'));
      expected_csv.push_back(std::string{buyer + ','}.append(amount + "0,\"").append(tags + '"'));
    }
  }

  for (const std::uint32_t parallelism : {1, 3}) {
    const auto out = "/out-" + std::to_string(parallelism);
    const RecordType type = record_type(schema);
    const weir::Job job{"files"};
    const Cursor source = add_source(Access::graph(job), type, {}, [&] {
      return std::make_unique<PathSource>(
          local_file_system(), Lines{scratch.path + "/in.csv", scratch.path + "/in.jsonl"}, weir::TextFormat{}, type);
    });
    const Cursor shuffled = relay_rows(source, schema, {0});
    write_to(shuffled, type, scratch.path + out + "/json");
    write_to(shuffled, type, scratch.path + out + "/csv", weir::FileFormat::csv);
    write_to(source.port(1), record_type<weir::BadRecord>(), scratch.path + out + "/bad");
    weir::start(job, {.parallelism = parallelism, .threads = 2}).wait();

    CHECK(committed_lines(scratch.path + out + "/json") == sorted(expected_json));
    Lines csv = committed_lines(scratch.path + out + "/csv");
    CHECK(std::erase(csv, "buyer,amount,tags") >= parallelism);
    CHECK(csv == sorted(expected_csv));
    const Lines bad = committed_lines(scratch.path + out + "/bad");
    REQUIRE(bad.size() == 1);
    CHECK(weir::from_json<weir::BadRecord>(bad[0]).where == scratch.path + "/in.csv:2");
    CHECK(weir::from_json<weir::BadRecord>(bad[0]).cause == R"("amount" is not a number: "much")");
  }
}
