#include "formats/src/format.hpp"
#include "support.hpp"

namespace decoder_test {

using weir::detail::BatchOf;
using weir::detail::ChunkIndex;
using weir::detail::Format;
using weir::detail::record_type;

/// Its padding is digits, which would change a number if a decoder took them for text.
struct Padded {
  explicit Padded(const std::string& text) : bytes{text + std::string(weir::detail::text_padding, '7')} {}
  std::string_view text() const { return {bytes.data(), bytes.size() - weir::detail::text_padding}; }

  std::string bytes;
};

template <class T>
std::vector<T> records_in(const BatchOf<T>& batch) {
  return {batch.values(), batch.values() + batch.size()};
}

TEST_CASE("a chunk's index places its good and bad records, and blank lines are neither") {
  const std::string first = R"({"key":"a","value":1,"time":2})";
  const std::string bad = R"({"key":"b","value":"x","time":2})";
  const std::string text = first + "\n\n " + bad + "\r\n" + R"({"key":"c","value":3,"time":4})";
  const auto decoder = make_decoder(Format::json, record_type<Event>(), {});
  BatchOf<Event> batch;
  ChunkIndex index;
  // The second round shows that a chunk replaces the one before.
  for (int round = 0; round < 2; ++round) {
    decoder->decode_chunk(Padded{text}.text(), batch, index);
    CHECK((records_in(batch) == std::vector<Event>{{"a", 1, 2}, {"c", 3, 4}}));
    REQUIRE(index.good.size() == 2);
    CHECK(index.good[0].end.bytes == first.size() + 1);
    CHECK(index.good[1].first_line == 3);
    REQUIRE(index.bad.size() == 1);
    CHECK(index.bad[0].after == 1);
    CHECK(index.bad[0].entry.first_line == 2);
    CHECK(index.bad[0].text == bad);
    CHECK(index.bad[0].cause == R"(the record has a field "value" that is not a number: "x")");
    CHECK(index.end.bytes == text.size());
  }
}

TEST_CASE("a CSV row may span lines, and a chunk never ends within one") {
  const auto decoder = make_decoder(Format::csv, record_type<Event>(), {});
  const std::string whole = "\"two\nlines\",1,2\nb,3,4\n";
  CHECK(decoder->chunk_length(whole + "\"open\nstill") == whole.size());
  BatchOf<Event> batch;
  ChunkIndex index;
  decoder->decode_chunk(Padded{whole}.text(), batch, index);
  CHECK((records_in(batch) == std::vector<Event>{{"two\nlines", 1, 2}, {"b", 3, 4}}));
  CHECK(index.good.at(1).first_line == 2);
}

TEST_CASE("a blank line is passed over, but a blank or bad message is refused and leaves the batch as it was") {
  for (const auto& [format, good, bad] :
       {std::tuple{Format::json, R"({"key":"a","value":1,"time":2})", R"({"key":"b"})"},
        std::tuple{Format::csv, "a,1,2", "b,x,2"}}) {
    const auto decoder = make_decoder(format, record_type<Event>(), {});
    BatchOf<Event> batch;
    CHECK_FALSE(decoder->decode_message(good, batch));
    CHECK(decoder->decode_message(bad, batch));
    CHECK(decoder->decode_message(" ", batch));
    CHECK_FALSE(decoder->decode_line(Padded{" "}.text(), batch));
    CHECK(decoder->decode_line(Padded{bad}.text(), batch));
    CHECK_FALSE(decoder->decode_line(Padded{good}.text(), batch));
    CHECK((records_in(batch) == std::vector<Event>{{"a", 1, 2}, {"a", 1, 2}}));
  }
}

TEST_CASE("the plain format takes a string's bytes as they are") {
  const auto decoder = make_decoder(Format::plain, record_type<std::string>(), {});
  BatchOf<std::string> batch;
  ChunkIndex index;
  decoder->decode_chunk(Padded{" \"a\" \r\n\nb"}.text(), batch, index);
  CHECK_FALSE(decoder->decode_message("\xff\n", batch));
  CHECK(records_in(batch) == Lines{" \"a\" ", "", "b", "\xff\n"});
}

struct Sparse {
  std::optional<Int> amount;
  weir::Json whole;
  WEIR_FIELDS(Sparse, amount, whole)
};

TEST_CASE("a JSON decoder tells which named fields have not turned up, and keeps a message on one line") {
  const auto decoder =
      make_decoder(Format::json, record_type<Sparse>(), {.columns = {{"amount", "price"}}, .whole_row = "whole"});
  BatchOf<Sparse> batch;
  REQUIRE_FALSE(decoder->decode_message("{\"cost\":\n1}", batch));
  CHECK(batch.values()[0].whole.text == "{\"cost\": 1}");
  CHECK(decoder->never_seen() == Lines{"price"});
  CHECK(decoder->last_names() == Lines{"cost"});
  REQUIRE_FALSE(decoder->decode_message(R"({"price":2})", batch));
  CHECK(decoder->never_seen().empty());
}

TEST_CASE("every format reads back what it wrote, wherever the bytes are cut") {
  for_each_seed(100, [](Random& random) {
    const Lines keys{"plain", "a,b", "say \"hi\"", "two\nlines", " padded ", "手机", ""};
    BatchOf<Event> written;
    for (auto event : random_events(random, 20, 5)) {
      event.key = keys[random.up_to(std::ssize(keys)) - 1];
      written.push(event, 0);
    }
    for (const auto format : {Format::json, Format::csv, Format::plain}) {
      std::string bytes;
      make_encoder(format, record_type<Event>())->encode_chunk(written, 0, written.size(), bytes, SIZE_MAX);
      const auto decoder = make_decoder(format, record_type<Event>(), {});
      const auto cut = decoder->chunk_length(bytes.substr(0, random.up_to(std::ssize(bytes))));
      std::vector<Event> read;
      for (const auto& chunk : {bytes.substr(0, cut), bytes.substr(cut)}) {
        BatchOf<Event> batch;
        ChunkIndex index;
        decoder->decode_chunk(Padded{chunk}.text(), batch, index);
        std::ranges::copy(records_in(batch), std::back_inserter(read));
      }
      REQUIRE((read == records_in(written)));
    }
  });
}

}  // namespace decoder_test
