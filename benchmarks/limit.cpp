// The "limit": one single-threaded, specialised loop per workload. See README.md.
//
// Each loop knows its workload's constants, but finds keys through a hash table that starts
// small, and releases results and state as the watermark advances.

#include <simdjson.h>
#include <sys/mman.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <charconv>
#include <chrono>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace {

using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i64 = std::int64_t;

constexpr u64 kGolden = 0x9E3779B97F4A7C15;
constexpr i64 kDisorder = 1000;
constexpr u64 kWatermarkEvery = 4096;  // events
constexpr i64 kEndOfTime = INT64_MAX;
constexpr i64 kOrdersEpoch = 1'700'000'000'000;

constexpr u64 splitmix64(u64 i) {
  u64 z = (i + 1) * kGolden;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
  return z ^ (z >> 31);
}

constexpr i64 watermark_after(i64 max_ts) { return max_ts - kDisorder - 1; }

struct Sink {
  u64 rows = 0;
  u64 checksum = 0;

  void row(auto... fields) {
    u64 h = 0;
    ((h = splitmix64(h ^ static_cast<u64>(fields))), ...);
    checksum += h;
    ++rows;
  }
};

// ---- Generator ---------------------------------------------------------------------------

struct Event {
  u32 key, value, side;
  i64 ts;
};

template <u32 Keys>
constexpr Event generate(u32 i) {
  const u64 r = splitmix64(i);
  return {static_cast<u32>(r) % Keys, static_cast<u32>(r >> 32) & 0x3ff, static_cast<u32>(r >> 42) & 1,
          1000 + i / 100 - static_cast<u32>(r >> 48) % 1000};
}

// Generates events a block at a time, so that the compiler can vectorise the generator.
// `ahead` is shown each event a little early, for prefetching.
template <u32 Keys>
void drive(u64 n, auto&& ahead, auto&& on_event, auto&& on_watermark) {
  constexpr u32 kBlock = 512, kAhead = 16;
  static_assert(kWatermarkEvery % kBlock == 0);
  alignas(64) u32 key[kBlock + kAhead], value[kBlock + kAhead], side[kBlock + kAhead];
  alignas(64) i64 ts[kBlock + kAhead];
  const auto event = [&](u64 j) { return Event{key[j], value[j], side[j], ts[j]}; };
  i64 max_ts = 0;
  for (u64 base = 0; base < n; base += kBlock) {
    for (u32 j = 0; j < kBlock + kAhead; ++j) {
      const Event e = generate<Keys>(static_cast<u32>(base) + j);
      key[j] = e.key, value[j] = e.value, side[j] = e.side, ts[j] = e.ts;
    }
    const u64 count = std::min<u64>(kBlock, n - base);
    for (u64 j = 0; j < count; ++j) max_ts = std::max(max_ts, ts[j]);
    for (u64 j = 0; j < count; ++j) {
      ahead(event(j + kAhead));
      on_event(event(j));
    }
    if ((base + count) % kWatermarkEvery == 0) on_watermark(watermark_after(max_ts));
  }
  on_watermark(kEndOfTime);
}

// ---- Hash table --------------------------------------------------------------------------

// Linear probing over any 32-bit keys. A Slot has a `key` and an `empty()` that is true when it
// is all zeroes; whoever gets a new slot from `at` makes it non-empty before the next call.
template <class Slot>
class Table {
public:
  Table() { allocate(); }
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  ~Table() { std::free(slots_); }

  void prefetch(u32 key) const { __builtin_prefetch(&slots_[home(key)]); }

  Slot& at(u32 key) {
    Slot* s = probe(key);
    if (s->empty()) [[unlikely]]
      s = insert(s, key);
    return *s;
  }

  void for_each(auto&& f) const {
    for (u32 i : used_) f(slots_[i]);
  }

  void clear() {
    for (u32 i : used_) slots_[i] = Slot{};
    used_.clear();
  }

  void swap(Table& other) {
    std::swap(slots_, other.slots_);
    std::swap(shift_, other.shift_);
    used_.swap(other.used_);
  }

private:
  u64 capacity() const { return u64{1} << (64 - shift_); }
  u64 home(u32 key) const { return (key * kGolden) >> shift_; }

  Slot* probe(u32 key) const {
    u64 i = home(key);
    while (slots_[i].key != key && !slots_[i].empty()) [[unlikely]]
      i = (i + 1) & (capacity() - 1);
    return &slots_[i];
  }

  [[gnu::noinline]] Slot* insert(Slot* s, u32 key) {
    if (used_.size() * 10 >= capacity() * 7) {
      grow();
      s = probe(key);
    }
    s->key = key;
    used_.push_back(static_cast<u32>(s - slots_));
    return s;
  }

  void grow() {
    const std::span<Slot> old(slots_, capacity());
    --shift_;
    allocate();
    used_.clear();
    for (const Slot& from : old) {
      if (from.empty()) continue;
      Slot* to = probe(from.key);
      *to = from;
      used_.push_back(static_cast<u32>(to - slots_));
    }
    std::free(old.data());
  }

  void allocate() {
    constexpr u64 kHugePage = 2 << 20;
    const u64 bytes = capacity() * sizeof(Slot);
    const u64 align = bytes >= kHugePage / 8 ? kHugePage : 64;
    const u64 rounded = (bytes + align - 1) / align * align;
    void* p = std::aligned_alloc(align, rounded);
    if (!p) throw std::bad_alloc();
    if (align == kHugePage) madvise(p, rounded, MADV_HUGEPAGE);
    slots_ = static_cast<Slot*>(std::memset(p, 0, bytes));
  }

  Slot* slots_ = nullptr;
  std::uint8_t shift_ = 64 - 8;
  std::vector<u32> used_;
};

struct CountSum {
  u32 key, count;
  u64 sum;
  bool empty() const { return count == 0; }
};

// ---- Workloads ---------------------------------------------------------------------------

// Tumbling (Size == Slide) and sliding windows. Events go into slide-long panes, of which at most
// two are open. A sliding window adds each pane as it closes and subtracts it as it expires.
template <i64 Size, i64 Slide>
void windows(u64 n, Sink& sink) {
  constexpr u64 kSpan = Size / Slide;
  static_assert(kDisorder + kWatermarkEvery / 100 + 2 < Slide);
  Table<CountSum> open[2];  // the panes before and after `end`
  Table<CountSum> window;   // counts are one too high, so that a key's slot never turns empty
  std::vector<CountSum> closed[kSpan];
  i64 end = Slide;  // of the next window to fire
  const auto fire = [&] {
    if constexpr (kSpan == 1) {
      open[0].for_each([&](const CountSum& s) { sink.row(s.key, end - Size, end, s.count, s.sum); });
    } else {
      auto& pane = closed[end / Slide % kSpan];
      for (const CountSum& s : pane) {
        CountSum& w = window.at(s.key);
        w.count -= s.count, w.sum -= s.sum;
      }
      pane.clear();
      open[0].for_each([&](const CountSum& s) {
        CountSum& w = window.at(s.key);
        w.count += s.count + w.empty(), w.sum += s.sum;
        pane.push_back(s);
      });
      window.for_each([&](const CountSum& w) {
        if (w.count > 1) sink.row(w.key, end - Size, end, w.count - 1, w.sum);
      });
    }
    open[0].clear();
    open[0].swap(open[1]);
    end += Slide;
  };
  drive<10'000>(
      n, [](Event) {},
      [&](Event e) {
        CountSum& s = open[e.ts >= end].at(e.key);
        ++s.count, s.sum += e.value;
      },
      [&](i64 watermark) {
        const i64 last = std::min<i64>(watermark, end + Size);
        while (end - 1 <= last) fire();
      });
}

// The disorder is below the gap, so a key has at most two open sessions, and an event can only
// start a newest one, extend the newest, or bridge the two. Each key with an open session has one
// timer, on a wheel of milliseconds, which is set again if its session has grown meanwhile.
void session(u64 n, Sink& sink) {
  constexpr i64 kGap = 2000;
  constexpr u64 kWheel = 4096;
  static_assert(kDisorder + kWatermarkEvery / 100 + 2 < kGap && 2 * kGap <= kWheel);
  struct alignas(64) Slot {
    u32 key, seen;
    i64 start[2], end[2];  // [0] is the newest session, [1] the one before
    u32 count[2];          // zero: not open
    u64 sum[2];
    bool empty() const { return !seen; }
  };
  static_assert(sizeof(Slot) == 64);
  Table<Slot> table;
  std::vector<std::vector<u32>> wheel(kWheel);
  i64 now = 0;  // timers before this have fired
  const auto timers = [&](i64 t) -> auto& { return wheel[static_cast<u64>(t) % kWheel]; };
  drive<100'000>(
      n, [&](Event e) { table.prefetch(e.key); },
      [&](Event e) {
        Slot& s = table.at(e.key);
        if (s.count[0] == 0 || e.ts > s.end[0]) {
          if (s.count[0] == 0) timers(e.ts + kGap - 1).push_back(e.key);
          s.seen = 1;
          s.start[1] = s.start[0], s.end[1] = s.end[0];
          s.count[1] = s.count[0], s.sum[1] = s.sum[0];
          s.start[0] = e.ts, s.end[0] = e.ts + kGap, s.count[0] = 1, s.sum[0] = e.value;
          return;
        }
        s.start[0] = std::min(s.start[0], e.ts), s.end[0] = std::max(s.end[0], e.ts + kGap);
        ++s.count[0], s.sum[0] += e.value;
        if ((s.count[1] != 0) & (e.ts <= s.end[1])) {
          s.start[0] = s.start[1], s.count[0] += s.count[1], s.sum[0] += s.sum[1];
          s.count[1] = 0;
        }
      },
      [&](i64 watermark) {
        for (const i64 last = std::min<i64>(watermark, now + kWheel); now <= last; ++now) {
          for (u32 key : timers(now + 1)) table.prefetch(key);
          for (u32 key : timers(now)) {
            Slot& s = table.at(key);
            int oldest = s.count[1] != 0;
            if (s.end[oldest] - 1 <= now) {
              sink.row(key, s.start[oldest], s.end[oldest], s.count[oldest], s.sum[oldest]);
              s.count[oldest] = 0;
              if (oldest-- == 0) continue;
            }
            timers(s.end[oldest] - 1).push_back(key);
          }
          timers(now).clear();
        }
      });
}

// Events go into one ring in arrival order, chained per key and side. The watermark advances the
// ring's tail, which cuts every chain at once.
void join(u64 n, Sink& sink) {
  constexpr i64 kBound = 500;
  constexpr u32 kRing = 1 << 18;
  static_assert((kDisorder + kBound + 2) * 100 + 3 * kWatermarkEvery < kRing);
  struct Entry {
    i64 ts;
    u32 value, previous;
  };
  struct alignas(16) Slot {
    u32 key, newest[2];
    bool empty() const { return (newest[0] | newest[1]) == 0; }
  };
  struct Mark {
    u32 head;
    i64 max_ts;  // of the entries before `head`
  };
  Table<Slot> table;
  std::vector<Entry> ring(kRing);
  std::deque<Mark> marks;
  u32 head = 1, tail = 1;
  drive<100'000>(
      n, [&](Event e) { table.prefetch(e.key); },
      [&](Event e) {
        Slot& s = table.at(e.key);
        for (u32 at = s.newest[e.side ^ 1]; at >= tail;) {
          const Entry& other = ring[at % kRing];
          if (std::abs(other.ts - e.ts) <= kBound) {
            const i64 ts[2] = {e.ts, other.ts};
            const u32 value[2] = {e.value, other.value};
            sink.row(e.key, ts[e.side], ts[e.side ^ 1], value[e.side], value[e.side ^ 1]);
          }
          at = other.previous;
        }
        ring[head % kRing] = {e.ts, e.value, s.newest[e.side]};
        s.newest[e.side] = head++;
      },
      [&](i64 watermark) {
        if (watermark == kEndOfTime) return;
        marks.push_back({head, watermark + kDisorder + 1});
        for (; marks.front().max_ts + kBound <= watermark; marks.pop_front()) {
          tail = marks.front().head;
        }
      });
}

void state(u64 n, Sink& sink) {
  Table<CountSum> table;
  drive<5'000'000>(
      n, [&](Event e) { table.prefetch(e.key); },
      [&](Event e) {
        CountSum& s = table.at(e.key);
        s.sum += e.value;
        if (++s.count % 4 == 0) sink.row(e.key, s.count);
      },
      [](i64) {});
}

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

File open_file(const std::string& path, const char* mode) {
  File file(std::fopen(path.c_str(), mode), std::fclose);
  if (!file) throw std::runtime_error(path + ": " + std::strerror(errno));
  return file;
}

u64 fnv1a(std::string_view s) {
  u64 h = 0xCBF29CE484222325;
  for (unsigned char c : s) h = (h ^ c) * 0x100000001B3;
  return h;
}

// Returns the number of lines read.
u64 orders(const std::string& path, Sink& sink) {
  constexpr i64 kSize = 5000;
  constexpr std::size_t kChunk = 64 << 10;
  struct Totals {
    u64 count = 0, sum = 0;
  };
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
    using is_avalanching = void;
  };
  boost::unordered_flat_map<std::string, Totals, Hash, std::equal_to<>> open[2];
  i64 next = 0, max_ts = 0;  // `next` is the oldest open window
  const auto fire = [&] {
    for (const auto& [user, t] : open[next & 1]) {
      sink.row(fnv1a(user), next * kSize, (next + 1) * kSize, t.count, t.sum);
    }
    open[next++ & 1].clear();
  };

  const File file = open_file(path, "rb");
  std::vector<char> buffer(kChunk + simdjson::SIMDJSON_PADDING);
  simdjson::ondemand::parser parser;
#ifdef SIMDJSON_THREADS_ENABLED
  parser.threaded = false;
#endif
  u64 events = 0;
  for (std::size_t held = 0;;) {
    held += std::fread(buffer.data() + held, 1, kChunk - held, file.get());
    if (std::ferror(file.get())) throw std::runtime_error(path + ": " + std::strerror(errno));
    if (held == 0) break;
    const std::size_t whole = std::string_view(buffer.data(), held).rfind('\n') + 1;
    if (whole == 0) throw std::runtime_error(path + ": unterminated or overlong line");
    simdjson::ondemand::document_stream lines = parser.iterate_many(buffer.data(), whole, kChunk);
    for (auto line : lines) {
      simdjson::ondemand::object order = line.get_object();
      const std::string_view user = order["userId"];
      const i64 amount = order["amount"];
      const i64 ts = order["eventTime"];
      if (events == 0) next = watermark_after(ts) / kSize;
      if (static_cast<u64>(ts / kSize - next) > 1) {
        throw std::runtime_error(path + ": eventTime does not follow the generator");
      }
      auto& window = open[ts / kSize & 1];
      auto it = window.find(user);
      if (it == window.end()) it = window.emplace(user, Totals{}).first;
      ++it->second.count, it->second.sum += amount;
      max_ts = std::max(max_ts, ts);
      if (++events % kWatermarkEvery == 0) {
        while ((next + 1) * kSize - 1 <= watermark_after(max_ts)) fire();
      }
    }
    held -= whole;
    std::memmove(buffer.data(), buffer.data() + whole, held);
  }
  fire();
  fire();
  return events;
}

void write_orders(const std::string& path, u64 n) {
  const File file = open_file(path, "wb");
  for (u32 i = 0; i < n; ++i) {
    const Event e = generate<10'000>(i);
    std::fprintf(file.get(), R"({"orderId":%u,"userId":"user-%u","amount":%u,"eventTime":%)" PRId64 "}\n", i, e.key,
                 e.value, kOrdersEpoch + e.ts);
  }
  if (std::fflush(file.get()) != 0 || std::ferror(file.get())) {
    throw std::runtime_error(path + ": " + std::strerror(errno));
  }
}

// ---- Command line ------------------------------------------------------------------------

struct Workload {
  std::string_view name;
  u64 default_events;
  void (*run)(u64, Sink&);
};

constexpr u64 kDefaultOrders = 20'000'000;
constexpr Workload kWorkloads[] = {
    {"tumbling", 100'000'000, windows<5000, 5000>},
    {"sliding", 80'000'000, windows<10'000, 2000>},
    {"session", 6'000'000, session},
    {"join", 6'000'000, join},
    {"state", 20'000'000, state},
};

constexpr const char* kUsage =
    "usage: limit --workload tumbling|sliding|session|join|state [--events N] [--parallelism P]\n"
    "       limit --workload orders --input FILE\n"
    "       limit --write-orders FILE [--events N]";

u64 number(std::string_view flag, std::string_view text) {
  u64 n = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), n);
  if (error != std::errc{} || end != text.end() || n < 1 || n > 4'000'000'000) {
    throw std::runtime_error(std::string(flag) + " takes a number from 1 to 4000000000");
  }
  return n;
}

void run(int argc, char** argv) {
  std::string workload, input, output;
  u64 events = 0;
  for (int i = 1; i < argc; i += 2) {
    if (i + 1 == argc) throw std::runtime_error(kUsage);
    const std::string_view flag = argv[i], value = argv[i + 1];
    if (flag == "--workload") workload = value;
    else if (flag == "--events") events = number(flag, value);
    else if (flag == "--parallelism") number(flag, value);  // always one thread
    else if (flag == "--input") input = value;
    else if (flag == "--write-orders") output = value;
    else throw std::runtime_error(kUsage);
  }
  if (!output.empty()) return write_orders(output, events ? events : kDefaultOrders);

  Sink sink;
  const auto start = std::chrono::steady_clock::now();
  if (const auto* w = std::ranges::find(kWorkloads, workload, &Workload::name); w != std::end(kWorkloads)) {
    if (events == 0) events = w->default_events;
    w->run(events, sink);
  } else if (workload == "orders" && !input.empty()) {
    events = orders(input, sink);
  } else {
    throw std::runtime_error(kUsage);
  }
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  std::printf(R"({"engine":"limit","workload":"%s","events":%)" PRIu64 R"(,"seconds":%.6f,"rows":%)" PRIu64
              R"(,"checksum":"%016)" PRIx64 "\"}\n",
              workload.c_str(), events, seconds.count(), sink.rows, sink.checksum);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    run(argc, argv);
  } catch (const std::exception& e) {
    std::fprintf(stderr, "%s\n", e.what());
    return 2;
  }
}
