#include "workloads.hpp"

namespace bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto spacing = 10us;
constexpr std::uint64_t events_per_milli = 1ms / spacing;

/// Event `i` is due `i` spacings after the first read, whether or not the job keeps up.
class PacedEvents final : public weir::Source<Event> {
public:
  PacedEvents(std::uint64_t count, Tally& tally) : count_{count}, tally_{tally} {}

  Traits traits() const override { return {.blocking = false, .replayable = false}; }
  std::vector<std::string> splits(const weir::SplitRequest&) override { return {"paced"}; }
  std::unique_ptr<weir::SplitReader<Event>> open(const std::string&, const std::string&) override {
    return std::make_unique<Reader>(count_, tally_.first_due = Clock::now());
  }

private:
  class Reader final : public weir::SplitReader<Event> {
  public:
    Reader(std::uint64_t count, Clock::time_point first_due) : count_{count}, first_due_{first_due} {}

    weir::ReadStatus read(weir::SourceOutput<Event>& out) override {
      const auto elapsed = Clock::now() - first_due_;
      const std::uint64_t due = std::min(count_, static_cast<std::uint64_t>(elapsed / spacing) + 1);
      for (const std::uint64_t end = std::min(due, next_ + out.limit()); next_ < end; ++next_) {
        Event made = event(next_, 1000);
        made.time = static_cast<std::int64_t>(next_ / events_per_milli);
        out.emit(made);
      }
      if (next_ == count_) return weir::ReadStatus::end;
      if (next_ < due) return weir::ReadStatus::more;
      out.retry_after(spacing - elapsed % spacing);
      return weir::ReadStatus::caught_up;
    }

    std::string position() const override { return {}; }

  private:
    std::uint64_t count_;
    Clock::time_point first_due_;
    std::uint64_t next_ = 0;
  };

  std::uint64_t count_;
  Tally& tally_;
};

weir::Stream<Event> paced_events(const Setup& setup) {
  return setup.job.read(PacedEvents{setup.events, setup.tally}, weir::event_time(&Event::time)).parallelism(1);
}

/// The first event with a window's end as its time closes it. The end of the input closes the last.
void note_delay(Tally& tally, std::uint64_t events, weir::Timestamp window_end) {
  const auto end = window_end.time_since_epoch();
  if (static_cast<std::uint64_t>(end.count()) * events_per_milli >= events) return;
  const std::chrono::duration<double, std::milli> delay = Clock::now() - tally.first_due.load() - end;
  const std::lock_guard lock{tally.delays_mutex};
  tally.delays.push_back(delay.count());
}

}  // namespace

void latency(const Setup& setup) {
  const auto totals = paced_events(setup)
                          .key_by(&Event::key)
                          .window(weir::tumbling(100ms))
                          .aggregate(weir::all_of(weir::count(), weir::sum(&Event::value)));
  add_up(totals, setup.tally, [&tally = setup.tally, events = setup.events](const auto& row) {
    note_delay(tally, events, row.window.end);
    return window_hash(row);
  });
}

void sql_latency(const Setup& setup) {
  const auto totals =
      totals_in_sql(setup.job, paced_events(setup), "TUMBLE(TABLE events, DESCRIPTOR(`time`), INTERVAL '0.1' SECOND)");
  add_up(totals, setup.tally, [&tally = setup.tally, events = setup.events](const SqlTotal& row) {
    note_delay(tally, events, row.window_end);
    return sql_hash(row);
  });
}

}  // namespace bench
