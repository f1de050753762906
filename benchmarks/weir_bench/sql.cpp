#include <weir/query.hpp>

#include "workloads.hpp"

// The window workloads, with their events as a table.
namespace bench {

weir::Stream<SqlTotal> totals_in_sql(weir::Job& job, const weir::Stream<Event>& events, const std::string& windows) {
  weir::SqlSession sql{job};
  sql.add_table("events", events, {.time = "time"});
  return sql.select<SqlTotal>(
      "SELECT `key`, window_start, window_end, COUNT(*) AS `count`, CAST(SUM(`value`) AS BIGINT) AS `sum` FROM " +
      windows + " GROUP BY `key`, window_start, window_end");
}

namespace {

template <std::uint32_t Keys>
void count_and_sum(const Setup& setup, const std::string& windows) {
  add_up(totals_in_sql(setup.job, setup.job.read(events<Keys>(setup.events), event_time()), windows), setup.tally,
         sql_hash);
}

}  // namespace

void sql_tumbling(const Setup& setup) {
  count_and_sum<10'000>(setup, "TUMBLE(TABLE events, DESCRIPTOR(`time`), INTERVAL '5' SECOND)");
}
void sql_sliding(const Setup& setup) {
  count_and_sum<10'000>(setup, "HOP(TABLE events, DESCRIPTOR(`time`), INTERVAL '2' SECOND, INTERVAL '10' SECOND)");
}
void sql_session(const Setup& setup) {
  count_and_sum<100'000>(setup, "SESSION(TABLE events PARTITION BY `key`, DESCRIPTOR(`time`), INTERVAL '2' SECOND)");
}

}  // namespace bench
