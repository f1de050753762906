#include "formats/src/file_head.hpp"

#include "support.hpp"

namespace file_head_test {

/// The records of a whole file as JSON, or why it is refused.
std::string outcome_of(std::string_view path, std::string bytes) {
  const auto length = bytes.size();
  bytes.append(weir::detail::text_padding, '7');
  const std::string_view file{bytes.data(), length};
  try {
    const auto head =
        read_file_head({.path = path, .bytes = file, .ended = true}, weir::detail::record_type<Event>(), {});
    weir::detail::BatchOf<Event> batch;
    weir::detail::ChunkIndex index;
    head.value().make_decoder()->decode_chunk(file.substr(head->bytes), batch, index);
    if (!index.bad.empty()) return index.bad[0].cause;
    return weir::to_json(std::vector(batch.values(), batch.values() + batch.size()));
  } catch (const weir::detail::ValueError& error) {
    return error.cause;
  }
}

TEST_CASE("a file's format is told by its name and its first bytes") {
  const std::string json = R"({"key":"a","value":1,"time":2})";
  const std::string one_record = '[' + json + ']';
  CHECK(outcome_of("-", json) == one_record);
  CHECK(outcome_of("in.csv", json) == one_record);
  CHECK(outcome_of("-", "\xef\xbb\xbftime\tkey\tvalue\r2\ta\t1\r") == one_record);
  CHECK(outcome_of("in.CSV.gz", "{id},key,value,time\n0,a,1,2\n") == one_record);
  CHECK(outcome_of("in.jsonl", "key,value,time\n").starts_with("the record cannot be read"));
  CHECK(outcome_of("in.csv", " \n\n") == "[]");
}

TEST_CASE("files that Weir cannot read are refused with a remedy") {
  CHECK(outcome_of("-", "PAR1\x15").starts_with("this is Parquet, which Weir reads from a plain file only"));
  CHECK(outcome_of("-", "BZh91AY").starts_with("this looks like xz or bzip2"));
  CHECK(outcome_of("-", "\xff\xfek").starts_with("this is not UTF-8 text"));
  CHECK(outcome_of("-", "[\n{}]").starts_with("this is one JSON array"));
  CHECK(outcome_of("-", "{\n\"key\":1}").starts_with("this JSON is spread over several lines"));
}

TEST_CASE("the head is not known before its last line break has come") {
  const std::string head = "Title\r\nkey,value,time\r\n";
  const auto type = weir::detail::record_type<Event>();
  for (std::size_t length = 0; length < head.size(); ++length)
    CHECK_FALSE(read_file_head({.bytes = std::string_view{head}.substr(0, length)}, type, {}));
  const auto found = read_file_head({.bytes = head}, type, {}).value();
  CHECK(found.bytes == head.size());
  CHECK(found.lines == 2);
}

}  // namespace file_head_test
