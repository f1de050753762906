#pragma once

#include <atomic>
#include <mutex>
#include <weir/weir.hpp>

// The workloads of benchmarks/README.md, written as a user would write them.
namespace bench {

using namespace std::chrono_literals;

constexpr std::uint64_t splitmix64(std::uint64_t i) {
  std::uint64_t z = (i + 1) * 0x9E3779B97F4A7C15;
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
  z = (z ^ z >> 27) * 0x94D049BB133111EB;
  return z ^ z >> 31;
}

struct Event {
  std::uint32_t key = 0;
  std::uint16_t value = 0;
  std::uint16_t side = 0;
  std::int64_t time = 0;
};
WEIR_RECORD(Event, key, value, side, time);

constexpr Event event(std::uint64_t i, std::uint32_t keys) {
  const std::uint64_t r = splitmix64(i);
  return {static_cast<std::uint32_t>(r) % keys, static_cast<std::uint16_t>(r >> 32 & 0x3ff),
          static_cast<std::uint16_t>(r >> 42 & 1),
          static_cast<std::int64_t>(1000 + i / 100 - static_cast<std::uint32_t>(r >> 48) % 1000)};
}

template <std::uint32_t Keys>
auto events(std::uint64_t count) {
  return weir::generate(count, [](std::uint64_t i) { return event(i, Keys); });
}

inline auto event_time() { return weir::event_time(&Event::time).disorder(1s); }

constexpr std::uint64_t row_hash(auto... fields) {
  std::uint64_t hash = 0;
  ((hash = splitmix64(hash ^ static_cast<std::uint64_t>(fields))), ...);
  return hash;
}

constexpr std::uint64_t fnv1a(std::string_view text) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001B3;
  return hash;
}

/// What the sinks of one run add up.
struct Tally {
  std::atomic<std::uint64_t> rows{0};
  std::atomic<std::uint64_t> checksum{0};
  std::atomic<std::chrono::steady_clock::time_point> last_row;

  /// For the latency workload: when the first event was due, and each row's delay in milliseconds.
  std::atomic<std::chrono::steady_clock::time_point> first_due;
  std::mutex delays_mutex;
  std::vector<double> delays;
};

template <class T, class Hash>
class ChecksumSink final : public weir::Sink<T> {
public:
  static constexpr bool blocking = false;

  ChecksumSink(Tally& tally, Hash hash) : tally_{tally}, hash_{hash} {}

  void write(std::span<const T> rows) override {
    std::uint64_t sum = 0;
    for (const T& row : rows) sum += hash_(row);
    tally_.checksum += sum;
    tally_.rows += rows.size();
    tally_.last_row = std::chrono::steady_clock::now();
  }

private:
  Tally& tally_;
  Hash hash_;
};

template <class T, class Hash>
void add_up(const weir::Stream<T>& rows, Tally& tally, Hash hash) {
  rows.write(ChecksumSink<T, Hash>{tally, hash});
}

/// For results whose value is a count and a sum.
inline constexpr auto window_hash = [](const auto& row) {
  const auto [count, sum] = row.value;
  const auto start = row.window.start.time_since_epoch().count();
  const auto end = row.window.end.time_since_epoch().count();
  if constexpr (std::integral<decltype(row.key)>) return row_hash(row.key, start, end, count, sum);
  else return row_hash(fnv1a(row.key), start, end, count, sum);
};

struct SqlTotal {
  std::int64_t key = 0;
  weir::Timestamp window_start;
  weir::Timestamp window_end;
  std::int64_t count = 0;
  std::int64_t sum = 0;
};
WEIR_RECORD(SqlTotal, key, window_start, window_end, count, sum);

inline constexpr auto sql_hash = [](const SqlTotal& row) {
  return row_hash(row.key, row.window_start.time_since_epoch().count(), row.window_end.time_since_epoch().count(),
                  row.count, row.sum);
};

/// `windows` is a call of a window function on the table `events`.
weir::Stream<SqlTotal> totals_in_sql(weir::Job& job, const weir::Stream<Event>& events, const std::string& windows);

/// What the growth workloads vary.
struct Shape {
  std::uint64_t keys = 10'000;
  /// So many of the keys get this share of the events.
  std::uint64_t hot_keys = 1;
  double hot_share = 0;
  weir::Duration size = 5s;
  weir::Duration slide = 5s;
};

struct Setup {
  weir::Job& job;
  Tally& tally;
  std::uint64_t events;
  std::string input;
  Shape shape;
};

/// The events of a growth workload.
inline auto shaped_events(const Setup& setup) {
  const Shape& shape = setup.shape;
  if (std::min(shape.keys, shape.hot_keys) == 0 || std::max(shape.keys, shape.hot_keys) > UINT32_MAX)
    throw weir::UsageError{"--keys and --hot-keys: give numbers from 1 to 2^32 - 1."};
  const auto keys = static_cast<std::uint32_t>(shape.keys);
  const auto hot_keys = static_cast<std::uint32_t>(shape.hot_keys);
  const auto hot_in_1024 = static_cast<std::uint64_t>(shape.hot_share * 1024);
  return weir::generate(setup.events, [=](std::uint64_t i) {
    const bool hot = hot_in_1024 > 0 && splitmix64(~i) % 1024 < hot_in_1024;
    return event(i, hot ? hot_keys : keys);
  });
}

void tumbling(const Setup& setup);
void sliding(const Setup& setup);
void session(const Setup& setup);
void join(const Setup& setup);
void state(const Setup& setup);
void orders(const Setup& setup);
void tumbling_strings(const Setup& setup);
void tumbling_own(const Setup& setup);
void growth(const Setup& setup);
void growth_session(const Setup& setup);
void growth_state(const Setup& setup);
void latency(const Setup& setup);
void tumbling_doubles(const Setup& setup);
void tumbling_steps(const Setup& setup);
void sql_tumbling(const Setup& setup);
void sql_sliding(const Setup& setup);
void sql_session(const Setup& setup);
void sql_latency(const Setup& setup);

}  // namespace bench
