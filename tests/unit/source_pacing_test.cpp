#include "operators/src/source_pacing.hpp"

#include "support.hpp"

using weir::detail::SourcePacing;

namespace {

/// Reads a record a millisecond until it must pause, or is at ten million. Returns how far it came.
Int read_until_paused(SourcePacing& pacing, Int from = 0) {
  Int watermark = from;
  while (watermark < 10'000'000 && !pacing.must_pause(watermark)) {
    watermark += 1024;
    pacing.on_read(1024, watermark, /*caught_up=*/false);
  }
  return watermark;
}

}  // namespace

TEST_CASE("a source pauses about 200,000 records ahead of one with a backlog, and goes on when that does") {
  SourcePacing pacing{std::nullopt};
  pacing.set_group({.backlogged = 0, .active = 0});
  const Int paused_at = read_until_paused(pacing);
  CHECK(paused_at == 13 * 16'384);
  CHECK(pacing.take_progress(paused_at, /*active=*/true).value().watermark == paused_at);
  CHECK_FALSE(pacing.take_progress(paused_at, /*active=*/true).has_value());

  pacing.set_group({.backlogged = paused_at, .active = paused_at});
  CHECK(read_until_paused(pacing, paused_at) == 2 * paused_at);
}

TEST_CASE("a source does not wait for one that is caught up, unless it has a bound on its drift") {
  const weir::detail::GroupProgress caught_up{.backlogged = weir::detail::max_time, .active = 0};
  SourcePacing free{std::nullopt};
  free.set_group(caught_up);
  CHECK(read_until_paused(free) >= 10'000'000);

  SourcePacing bounded{5s};
  bounded.set_group(caught_up);
  CHECK_FALSE(bounded.must_pause(5000));
  CHECK(bounded.must_pause(5001));
}

TEST_CASE("a source in no group neither pauses nor reports") {
  SourcePacing alone{1ms};
  CHECK(read_until_paused(alone) >= 10'000'000);
  CHECK_FALSE(alone.take_progress(5, /*active=*/false).has_value());
}
