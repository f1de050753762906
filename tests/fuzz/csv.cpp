#include "connectors/files/src/chunk.hpp"
#include "target.hpp"
#include "weir/detail/json.hpp"

namespace {

struct Row {
  std::string key;
  std::optional<weir::Timestamp> time;
  std::optional<weir::Number> value;
  std::optional<std::int8_t> small;
  weir::Json whole;
};
WEIR_RECORD(Row, key, time, value, small, whole);

}  // namespace

using namespace weir::detail;

/// An input is a byte that picks the decimal mark and the line break, and then a file.
int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  auto text = text_of(data, size);
  const auto choice = take_choice(text);
  const char newline = choice % 4 == 3 ? '\r' : '\n';
  const weir::TextFormat format{.decimal_mark = static_cast<weir::DecimalMark>(choice % 3), .whole_row = "whole"};
  const auto maker = RecordMaker::of<Row>();
  Chunk chunk;
  std::size_t header = 0;
  try {
    chunk.csv = CsvDecoder::from_header(text, true, newline, *maker.type.info, format, header);
  } catch (const ValueError&) {
    return 0;
  }
  require(chunk.csv && header <= text.size(), "a complete text has a header, or is refused");
  chunk.text.assign(text.begin() + header, text.end());
  chunk.length = chunk.text.size();
  chunk.text.resize(chunk.length + text_padding);
  chunk.records = maker.type.make_batch();
  chunk.parse(maker, newline);

  require(chunk.end.bytes == chunk.length, "every byte is in a row");
  require(chunk.records->size() == chunk.rows.size(), "each good row is one record");
  for (const Row& row : std::span{values_of<Row>(*chunk.records), chunk.rows.size()}) {
    require(weir::from_json<std::string>(weir::to_json(row.key)) == row.key, "a key reads back from JSON");
    weir::from_json<weir::Json>(row.whole.text);  // It throws unless the whole row is valid JSON.
  }
  return 0;
}
