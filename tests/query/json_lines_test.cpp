#include "formats/src/json_stops.hpp"
#include "query/src/formats/json_rows.hpp"
#include "tests/unit/support.hpp"

namespace json_lines_test {

using namespace weir::detail;

const std::vector<Field>& all_fields() {
  static const std::vector<Field> fields{
      {"n", DataType::integer()},
      {"id", DataType::bigint()},
      {"s", DataType::string()},
      {"x", DataType::float64()},
      {"ts", DataType::timestamp(3)},
      {"m", DataType::decimal(6, 2)},
      {"xs", DataType::array(DataType::integer())},
      {"r", DataType::row({{"b", DataType::boolean()}, {"s", DataType::string()}, {"id", DataType::bigint()}})}};
  return fields;
}

std::string one_of(Random& random, const Lines& choices) { return choices[random.index(choices.size())]; }

std::string usual_value(Random& random, const std::string& name) {
  std::string digits = std::to_string(random.between(-(Int{1} << 61), Int{1} << 61) >> random.index(62));
  if (name == "id") return digits;
  if (name == "s")
    return '"' + std::string(random.index(200), 'a') + one_of(random, {"", "", R"(\u00e9)", R"(\n)", R"(\")"}) + '"';
  if (name == "x" || name == "m") return digits.substr(0, 3) + one_of(random, {"", ".25", "e1"});
  if (name == "xs") return one_of(random, {"[]", "[1,null]"});
  if (name == "b") return one_of(random, {"true", "false"});
  if (name != "ts") return digits.substr(0, 9);
  return "\"2026-01-01 00:0" + one_of(random, {"0:59.999", "0:07.000", "1:00.125", "1:02", "1:02.5"}) + '"';
}

std::string random_object(Random& random, const Lines& names) {
  const Lines odd{"null",    "01", "-", "1.",  "2147483648", "9223372036854775808",         R"("7")",
                  R"("\x")", "{}", "[", "nul", " 5",         R"("2026-01-01 00:00:60.000")"};
  std::string object;
  for (const std::string& usual_name : names) {
    if (random.one_in(30)) continue;
    const std::string name = random.one_in(100) ? one_of(random, names) : usual_name;
    object += (object.empty() ? "\"" : ",\"") + name + "\":";
    if (random.one_in(60)) object += one_of(random, odd);
    else if (name == "r" || name == "unread") object += random_object(random, {"b", "s", "other", "id"});
    else object += usual_value(random, name);
  }
  return '{' + object + '}';
}

std::string random_line(Random& random) {
  std::string line = random_object(random, {"n", "id", "unread", "s", "x", "ts", "m", "xs", "r"});
  if (random.one_in(10)) line[random.index(line.size())] = one_of(random, {"\"", "\\", ",", "}", " ", "0", "\t"})[0];
  if (random.one_in(50)) line.resize(random.index(line.size()));
  return line;
}

struct Reading {
  std::string rows;
  std::size_t bad_lines = 0;
  std::size_t quick_lines = 0;
};

Reading read(std::string_view text, const query::FormatFields& fields, bool lenient, bool quickly) {
  query::OptionReader options{{{"format", {"json"}}, {"json.ignore-parse-errors", {lenient ? "true" : "false"}}}, {}};
  const auto parser = query::format_named_by("format", options, fields).make_parser(fields, {});
  std::vector<Field> columns;
  for (const auto& [field, column, declared] : fields) {
    if (column) columns.push_back(field);
  }
  ColumnBatch rows{make_schema(columns)};
  Reading reading;
  std::vector<ChunkIndex::Entry> entries;
  parser->start_chunk(text);
  for (ChunkIndex::Place place; place.bytes < text.size();) {
    if (quickly) parser->parse_usual_lines(place, rows, entries);
    if (place.bytes == text.size()) break;
    const std::string_view line = text.substr(place.bytes, text.find('\n', place.bytes) - place.bytes);
    if (parser->parse(line, rows)) ++reading.bad_lines;
    place.bytes += line.size() + 1;
  }
  query::pad_columns(rows);
  const auto write = query::changelog_writer(*rows.schema());
  for (std::size_t row = 0; row < rows.size(); ++row) write(reading.rows, rows, row);
  reading.rows += weir::to_json(parser->nulled);
  reading.quick_lines = entries.size();
  return reading;
}

TEST_CASE("JSON lines that are read by their shape give what the general reader gives") {
  for_each_seed(40, [](Random& random) {
    std::string padded;
    for (int line = 0; line < 300; ++line) padded += random_line(random) + '\n';
    padded.append(text_padding, '"');
    const std::string_view text{padded.data(), padded.size() - text_padding};
    query::FormatFields fields;
    std::size_t columns = 0;
    for (const Field& field : all_fields())
      fields.push_back({field, columns > 0 && random.one_in(3) ? std::nullopt : std::optional{columns++}});
    const bool lenient = random.one_in(2);
    const Reading quick = read(text, fields, lenient, /*quickly=*/true);
    const Reading general = read(text, fields, lenient, /*quickly=*/false);
    CHECK(quick.rows == general.rows);
    CHECK(quick.bad_lines == general.bad_lines);
    CHECK(quick.quick_lines > 30);
  });
}

TEST_CASE("the end of a JSON string is found with and without vector instructions") {
  for_each_seed(20, [](Random& random) {
    std::string text;
    for (int part = 0; part < 20; ++part)
      text += std::string(random.index(300), static_cast<char>(random.between(93, 255))) + "\"\\\n"[random.index(3)];
    const std::string padded = text + std::string(text_padding, '"');
    for (const auto vectors : {JsonStops::Vectors::none, JsonStops::best_vectors()}) {
      JsonStops stops;
      stops.scan({padded.data(), text.size()}, vectors);
      std::size_t from = 0;
      while (from < text.size() && stops.next(from) == text.find_first_of("\"\\\n", from)) ++from;
      CHECK(from == text.size());
    }
  });
}

}  // namespace json_lines_test
