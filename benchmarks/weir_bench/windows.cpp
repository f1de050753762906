#include "workloads.hpp"

namespace bench {
namespace {

template <std::uint32_t Keys>
void count_and_sum(const Setup& setup, auto window) {
  const auto totals = setup.job.read(events<Keys>(setup.events), event_time())
                          .key_by(&Event::key)
                          .window(window)
                          .aggregate(weir::all_of(weir::count(), weir::sum(&Event::value)));
  add_up(totals, setup.tally, window_hash);
}

}  // namespace

void tumbling(const Setup& setup) { count_and_sum<10'000>(setup, weir::tumbling(5s)); }
void sliding(const Setup& setup) { count_and_sum<10'000>(setup, weir::sliding(10s, 2s)); }
void session(const Setup& setup) { count_and_sum<100'000>(setup, weir::session(2s)); }

}  // namespace bench
