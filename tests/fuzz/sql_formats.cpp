#include "formats/src/decoder.hpp"
#include "query/src/formats/json_rows.hpp"
#include "target.hpp"

// Any message gives whole rows or a cause, in each of Flink's formats.
int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace weir::detail;
  std::string_view input = text_of(data, size);
  const unsigned choice = take_choice(input);
  const std::string name = std::array{"csv", "json", "debezium-json", "canal-json"}[choice % 4];
  std::vector<Field> fields{{"n", DataType::integer()},
                            {"s", DataType::string()},
                            {"m", DataType::decimal(6, 2)},
                            {"ts", DataType::timestamp(3)},
                            {"xs", DataType::array(DataType::float64())},
                            {"r", DataType::row({{"b", DataType::boolean()}, {"d", DataType::date()}})}};
  if (name != "csv") fields.push_back({"by", DataType::map(DataType::string(), DataType::array(fields.back().type))});
  query::FormatFields read;
  for (const Field& field : fields) read.push_back({field, read.size()});
  query::OptionReader options{
      {{"format", {name}}, {name + ".ignore-parse-errors", {choice / 4 % 2 == 0 ? "false" : "true"}}}, {}};
  const auto parser = query::format_named_by("format", options, read).make_parser(read, {});

  const std::string padded = std::string{input}.append(text_padding, '"');
  ColumnBatch rows{make_schema(fields)};
  for (int round = 0; round < 2; ++round) {
    const std::size_t before = rows.size();
    require(!parser->parse({padded.data(), input.size()}, rows) || rows.size() == before, "a bad message adds no row");
  }
  query::pad_columns(rows);
  for (const Column& column : rows.columns())
    require(column.size() == rows.size(), "each column has a value for each row");
  std::array<std::string, 2> written;
  for (std::size_t row = 0; row < rows.size(); ++row)
    query::changelog_writer (*rows.schema())(written[2 * row / rows.size()], rows, row);
  require(written[0] == written[1], "a message gives the same rows again");
  return 0;
}
