// Tests an operator on one thread, with no sleeps. Any test framework will do.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include "overheating.hpp"

#include <doctest/doctest.h>

#include <weir/harness.hpp>
using namespace std::chrono_literals;

TEST_CASE("only a sensor that stays hot is named") {
  for (const auto mode : weir::HarnessMode::all()) {
    weir::Harness harness{mode};
    auto readings = harness.input<Reading>();
    auto alerts = harness.output(readings.key_by(&Reading::sensor).process<std::string>(Overheating{90, 1min}));

    readings.push({"boiler", 95}, 0s);
    readings.push({"pump", 99}, 5s);
    readings.push({"pump", 70}, 20s);
    readings.watermark(59s);
    CHECK(alerts.take().empty());

    readings.watermark(2min);
    CHECK(alerts.take() == std::vector<std::string>{"boiler"});
  }
}
