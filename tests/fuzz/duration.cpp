#include "target.hpp"
#include "weir/error.hpp"
#include "weir/time.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  weir::Duration duration{};
  try {
    duration = weir::parse_duration(text_of(data, size));
  } catch (const weir::UsageError&) {
    return 0;
  }
  require(duration.count() >= 0, "no duration is negative");
  require(weir::parse_duration(weir::format_duration(duration)) == duration, "a duration reads back as written");
  return 0;
}
