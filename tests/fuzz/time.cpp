#include <array>

#include "formats/src/value_parser.hpp"
#include "target.hpp"

using namespace weir::detail;

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::array parsers{
      ValueParser{{}},
      ValueParser{{.time_unit = weir::TimeUnit::seconds, .time_zone = "America/New_York"}},
      ValueParser{{.time_unit = weir::TimeUnit::nanoseconds, .decimal_mark = weir::DecimalMark::comma}},
      ValueParser{{.time_zone = "Australia/Lord_Howe", .time_format = "%d/%m/%Y %H:%M:%S"}},
  };
  auto text = text_of(data, size);
  const auto& parser = parsers[take_choice(text) % parsers.size()];
  Millis time = 0;
  try {
    time = parser.parse_time(text);
  } catch (const ValueError&) {
    return 0;
  }
  constexpr Millis year_10000 = 253'402'300'800'000;
  if (const auto written = weir::format_time(timestamp(time)); time >= 0 && time < year_10000)
    require(parsers[0].parse_time(written) == time, "a time reads back as written");
  return 0;
}
