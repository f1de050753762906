#include <doctest/doctest.h>

#include "support.hpp"

namespace decimal_test {

using weir::Decimal;

struct Payment {
  Decimal price;
  std::optional<Decimal> tip;
  std::string note;
};
WEIR_RECORD(Payment, price, tip, note);

const std::string nines(38, '9');

TEST_CASE("a decimal is its value, however it was spelled") {
  for (const auto* spelling : {"19.90", "19.9", "1.99e1", "1990E-2", "0019.900000000000000000000000000000000000000000"})
    CHECK(Decimal{spelling}.to_string() == "19.9");
  CHECK(Decimal{"-0.00"} == 0);
  CHECK(Decimal{"1e3"} == 1000);
  CHECK(Decimal{nines}.to_string() == nines);
  CHECK(Decimal{"0." + nines}.to_string() == "0." + nines);
  CHECK(Decimal{UINT64_MAX}.to_string() == "18446744073709551615");
  CHECK(Decimal{"19.9"}.to_string(2) == "19.90");
  CHECK(Decimal{7}.to_string(2) == "7.00");
  for (const std::string& text :
       {std::string{}, std::string{"1,5"}, std::string{"NaN"}, nines + "9", "0.0" + nines, std::string{"1e38"}})
    CHECK_FALSE(Decimal::parse(text));
}

TEST_CASE("decimal arithmetic is exact, or fails") {
  CHECK(Decimal{"0.1"} + Decimal{"0.2"} == Decimal{"0.3"});
  CHECK(Decimal{"12345678901234567890.01"} - Decimal{"0.02"} == Decimal{"12345678901234567889.99"});
  CHECK(Decimal{"19.99"} * Decimal{"-1.5"} == Decimal{"-29.985"});
  CHECK(Decimal{"-29.985"}.round(2) == Decimal{"-29.99"});
  CHECK(Decimal{2}.divide(3, 4) == Decimal{"0.6667"});
  CHECK(Decimal{"0." + nines} < 1);
  CHECK(-Decimal{nines} < Decimal{"-0.5"});
  CHECK_FAILS_WITH(Decimal{nines} + 1, "more than 38 digits");
  CHECK_FAILS_WITH(Decimal{nines} + Decimal{"0.1"}, "more than 38 digits");
  CHECK_FAILS_WITH(Decimal{1}.divide(0, 2), "divided by zero");
}

TEST_CASE("decimal sums and orders agree with whole cents") {
  for_each_seed(200, [](Random& random) {
    const auto of_cents = [](Int cents) { return Decimal{std::to_string(cents) + "e-2"}; };
    const Int a = random.between(-100'000, 100'000);
    const Int b = random.between(-1000, 1000) * 10;
    CHECK(of_cents(a) + of_cents(b) == of_cents(a + b));
    CHECK(of_cents(a) * of_cents(b) * 100 == of_cents(a * b));
    CHECK((of_cents(a) < of_cents(b)) == (a < b));
  });
}

TEST_CASE("JSON's digits reach decimals, strings and Json as they were written") {
  const auto payment = weir::from_json<Payment>(R"({"price": 12345678901234567.89, "tip": "0.10", "note": 19.90})");
  CHECK(weir::to_json(payment) == R"({"price":12345678901234567.89,"tip":0.1,"note":"19.90"})");
  CHECK(weir::from_json<weir::Json>("[19.90, 123456789012345678901234567890]").text ==
        "[19.90,123456789012345678901234567890]");
  CHECK_FAILS_WITH(weir::from_json<Payment>(R"({"price": 1e99, "note": ""})"), "up to 38 digits");
  CHECK_FAILS_WITH(weir::from_json<Payment>(R"({"price": 1, "note": null})"), R"("note" that is null)");
}

TEST_CASE("decimals are keys, and are summed, compared and averaged in state") {
  for_each_mode([](weir::Harness& harness) {
    const auto payments = harness.input<Payment>();
    const auto all = weir::all_of(weir::sum(&Payment::tip), weir::max(&Payment::tip), weir::mean(&Payment::tip));
    const auto results = harness.output(payments.key_by(&Payment::price).window(weir::tumbling(1s)).aggregate(all));
    payments.push({Decimal{"1.10"}, Decimal{"0.1"}});
    payments.push({Decimal{"1.1"}, Decimal{"0.2"}});
    harness.finish();
    const auto result = results.take();
    REQUIRE(result.size() == 1);
    CHECK(weir::to_json(std::pair{result[0].key, result[0].value}) == "[1.1,[0.3,0.2,0.15]]");
  });
}

TEST_CASE("doctest shows a record as JSON") {
  CHECK(doctest::toString(Event{"a", 1, 2}) == R"({"key":"a","value":1,"time":2})");
}

}  // namespace decimal_test
