// C++ records in Parquet and Avro files, and the sinks that see event time.

#include <doctest/doctest.h>

#include <weir/weir.hpp>

#include "temporary_folder.hpp"

namespace lake_test {

using namespace std::chrono_literals;

enum class Channel : std::uint8_t { web, shop };
WEIR_ENUM(Channel, web, shop);

struct Line {
  std::string product;
  std::optional<std::uint16_t> count;
  bool operator==(const Line&) const = default;
};
WEIR_RECORD(Line, product, count);

struct Sale {
  std::uint64_t id = 0;
  std::string category;
  weir::Timestamp time;
  weir::Decimal price;
  Channel channel = Channel::web;
  std::optional<float> weight;
  weir::Duration took{0};
  std::vector<Line> lines;
  std::map<std::string, bool> flags;
  bool operator==(const Sale&) const = default;
};
WEIR_RECORD(Sale, id, category, time, price, channel, weight, took, lines, flags);

std::vector<Sale> some_sales() {
  const weir::Timestamp nine = std::chrono::sys_days{std::chrono::March / 2 / 2026} + 9h;
  return {{1, "books", nine, weir::Decimal{"19.90"}, Channel::shop, 0.5F, 3s, {{"a", 2}, {"b", {}}}, {{"gift", true}}},
          {UINT64_MAX, "a/b", nine + 1h, weir::Decimal{"-0.000000000000000001"}}};
}

template <class T>
std::vector<T> read_back(const std::string& folder) {
  std::vector<T> read;
  weir::Job job{"read"};
  job.read(weir::files<T>(folder)).for_each([&](const T& record) { read.push_back(record); });
  weir::start(job, {.parallelism = 1}).wait();
  std::ranges::sort(read, {}, &T::id);
  return read;
}

TEST_CASE("records come back whole from Parquet and from Avro") {
  for (const auto format : {weir::FileFormat::parquet, weir::FileFormat::avro}) {
    const TemporaryFolder folder;
    weir::Job job{"write"};
    job.read(weir::records(some_sales())).write(weir::directory(folder.path, format));
    weir::start(job).wait();
    CHECK(read_back<Sale>(folder.path) == some_sales());
  }
}

TEST_CASE("a lake's partitions hold their fields in their names, and are marked") {
  const TemporaryFolder temporary;
  const std::string& folder = temporary.path;
  weir::Job job{"write"};
  const auto sales = job.read(weir::records(some_sales()), weir::event_time(&Sale::time));
  sales.write(weir::lake(folder, {.partition_by = {"category"},
                                  .partition_by_time = weir::TimePartition::hour,
                                  .mark_success = true,
                                  .compact = true}));
  weir::start(job).wait();
  CHECK(std::filesystem::exists(folder + "/dt=2026-03-02/hour=09/category=books/_SUCCESS"));
  CHECK(std::filesystem::exists(folder + "/dt=2026-03-02/hour=10/category=a%2Fb/_SUCCESS"));
  CHECK(read_back<Sale>(folder) == some_sales());
  CHECK_THROWS_AS(sales.write(weir::lake(folder, {.partition_by = {"shop"}})), weir::UsageError);
}

TEST_CASE("a string that is not UTF-8 is rejected, and the file stays readable") {
  const TemporaryFolder folder;
  std::vector<Sale> sales = some_sales();
  sales[0].lines[0].product = "\xe5\x9b";
  std::vector<std::string> causes;
  weir::Job job{"write"};
  job.read(weir::records(sales)).write(weir::lake(folder.path)).rejected().for_each([&](const weir::BadRecord& bad) {
    causes.push_back(bad.cause);
  });
  weir::start(job, {.parallelism = 1}).wait();
  CHECK(causes.size() == 1);
  CHECK(read_back<Sale>(folder.path) == std::vector{sales[1]});
}

struct Recorder : weir::TimedSink<Sale> {
  std::vector<weir::Timestamp>* times = nullptr;
  std::vector<weir::Timestamp>* watermarks = nullptr;

  void write_with_times(std::span<const Sale> /*sales*/, std::span<const weir::Timestamp> given) override {
    times->insert(times->end(), given.begin(), given.end());
  }
  void on_watermark(weir::Timestamp watermark) override { watermarks->push_back(watermark); }
};

TEST_CASE("a timed sink sees each record's time, and the watermark up to the end") {
  std::vector<weir::Timestamp> times;
  std::vector<weir::Timestamp> watermarks;
  Recorder sink;
  sink.times = &times;
  sink.watermarks = &watermarks;
  weir::Job job{"timed"};
  job.read(weir::records(some_sales()), weir::event_time(&Sale::time)).write(sink);
  weir::start(job).wait();
  CHECK(times == std::vector{some_sales()[0].time, some_sales()[1].time});
  REQUIRE(watermarks.size() > 1);
  CHECK(watermarks.front() < times.back());
  CHECK(watermarks.back() == weir::Timestamp::max());
}

}  // namespace lake_test
