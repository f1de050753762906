#include "formats/src/format.hpp"
#include "target.hpp"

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
  const auto type = record_type<Row>();
  const auto wanted = wanted_columns(type, format);
  std::optional<CsvHeader> header;
  try {
    header =
        find_csv_header(text, {.wanted = wanted, .dialect = {.delimiter = 0, .newline = newline}, .complete = true});
  } catch (const ValueError&) {
    return 0;
  }
  require(header && header->length <= text.size(), "a complete text has a header, or is refused");
  std::vector<char> chunk{text.begin() + header->length, text.end()};
  const std::size_t length = chunk.size();
  chunk.resize(length + text_padding);
  const auto records = type.make_batch();
  ChunkIndex index;
  make_csv_decoder(*header, type, format)->decode_chunk({chunk.data(), length}, *records, index);

  require(index.end.bytes == length, "every byte is in a row");
  require(records->size() == index.good.size(), "each good row is one record");
  for (const Row& row : std::span{values_of<Row>(*records), records->size()}) {
    require(weir::from_json<std::string>(weir::to_json(row.key)) == row.key, "a key reads back from JSON");
    weir::from_json<weir::Json>(row.whole.text);  // It throws unless the whole row is valid JSON.
  }
  return 0;
}
