#include "formats/src/format.hpp"
#include "support.hpp"
#include "weir/detail/text_words.hpp"

namespace {

struct Mixed {
  std::string name;
  std::optional<double> amount;
  std::optional<std::string> note;
  std::int16_t count = 0;
  weir::Timestamp time;
};
WEIR_RECORD(Mixed, name, amount, note, count, time);

std::string decode(weir::detail::Decoder& decoder, std::string line) {
  const auto length = line.size();
  line.append(weir::detail::text_padding, '7');
  weir::detail::BatchOf<Mixed> batch;
  if (const auto error = decoder.decode_line({line.data(), length}, batch)) return error->cause;
  return weir::to_json(batch.values()[0]);
}

}  // namespace

TEST_CASE("a decoder that has learnt a layout reads every line as a fresh one does") {
  const std::string usual =
      R"({"id":10,"name":"ann lee","amount":-12.5, "note":null,"count":300,"ok":true,"time":1700000000000})";
  const auto type = weir::detail::record_type<Mixed>();
  const auto taught = make_decoder(weir::detail::Format::json, type, {});
  for_each_seed(3000, [&](Random& random) {
    for (int i = 0; i < 16; ++i) decode(*taught, usual);
    auto line = usual;
    for (auto edits = random.up_to(2); edits > 0; --edits) {
      const Lines pieces{"",  "0", "9", "-", ".",    "e",  "E5",   "\"",    "\\",  "\\n",
                         " ", ",", "}", "é", "\xff", "\t", "null", "\"7\"", "[1]", "99999999999999999999"};
      line.replace(random.up_to(std::ssize(line)) - 1, random.up_to(5) - 1,
                   pieces[random.up_to(std::ssize(pieces)) - 1]);
    }
    const auto fresh = make_decoder(weir::detail::Format::json, type, {});
    // One line shows which names occur exactly, and is too few to learn a layout from.
    decode(*fresh, usual);
    CAPTURE(line);
    REQUIRE(decode(*taught, line) == decode(*fresh, line));
  });
}

TEST_CASE("one description writes and reads nested records, containers and enums") {
  using Value = std::tuple<std::map<std::string, std::vector<Event>>, std::optional<Int>, weir::Firing,
                           std::map<Int, bool>, std::uint64_t>;
  const Value value{{{"a\"\n", {{"手机", 1, 2}}}}, {}, weir::Firing::update, {{3, true}}, UINT64_MAX};
  const std::string json =
      R"([{"a\"\n":[{"key":"手机","value":1,"time":2}]},null,"update",[[3,true]],18446744073709551615])";
  CHECK(weir::to_json(value) == json);
  CHECK((weir::from_json<Value>(json) == value));
  CHECK((weir::detail::from_bytes<Value>(weir::detail::to_bytes(value)) == value));
}

TEST_CASE("durations are read with their units") {
  CHECK(weir::parse_duration("1h30m") == 90min);
  CHECK(weir::parse_duration("1.5s") == 1500ms);
  CHECK(weir::format_duration(90min) == "90m");
  CHECK_FAILS_WITH(weir::parse_duration("30"), "has no unit");
  CHECK_FAILS_WITH(weir::parse_duration("-1s"), "is negative");
  CHECK(weir::format_time(at(-1ms)) == "1969-12-31T23:59:59.999Z");
}

TEST_CASE("digits read a word at a time give what the standard library gives") {
  for_each_seed(3000, [](Random& random) {
    std::string text;
    for (auto left = random.up_to(16); left > 0; --left)
      text += random.one_in(20) ? "/:. \xb0\xff"[random.up_to(6) - 1] : static_cast<char>('0' + random.between(0, 9));
    CAPTURE(text);
    const bool digits = text.find_first_not_of("0123456789") == std::string::npos;
    REQUIRE(weir::detail::only_digits(text).value_or(-1) == (digits ? std::stoll(text) : -1));
  });
}
