#include "formats/src/format.hpp"
#include "random_columns.hpp"

using namespace weir::detail;

namespace {

std::string encoded_rows(Format format, ColumnBatch& batch) {
  const auto encoder = make_encoder(format, record_type(batch.schema()));
  std::string text = encoder->header();
  const std::size_t encoded = encoder->encode_chunk(batch, 0, batch.size(), text, SIZE_MAX);
  REQUIRE(encoded == batch.size());
  return text;
}

struct DecodedRows {
  Lines rows;
  Lines causes;
};

/// CSV has a header.
DecodedRows decoded_rows(Format format, const SchemaPtr& schema, std::string text,
                         const weir::TextFormat& spelling = {}) {
  const RecordType type = record_type(schema);
  check_format(spelling, type);
  auto decoder = make_decoder(Format::json, type, spelling);
  if (format == Format::csv) {
    const auto wanted = wanted_columns(type, spelling);
    const auto header = find_csv_header(text, {.wanted = wanted, .complete = true}).value();
    decoder = make_csv_decoder(header, type, spelling);
    text.erase(0, header.length);
  }
  const std::size_t size = text.size();
  text.append(text_padding, '7');
  ColumnBatch batch{schema};
  ChunkIndex index;
  decoder->decode_chunk({text.data(), size}, batch, index);
  for (const Column& column : batch.columns()) REQUIRE(column.size() == batch.size());
  DecodedRows result{json_of(batch)};
  for (const auto& bad : index.bad) result.causes.push_back(bad.cause);
  return result;
}

/// One JSON value as it is written again, or the cause of its refusal. It is read often enough for the decoder to learn
/// its layout, which must change nothing.
std::string reread(const DataType& type, const std::string& json, const weir::TextFormat& spelling = {}) {
  constexpr std::size_t times = 20;
  std::string text;
  for (std::size_t i = 0; i < times; ++i) text += "{\"v\":" + json + "}\n";
  const auto [rows, causes] = decoded_rows(Format::json, make_schema({{"v", type}}), text, spelling);
  const Lines& all = rows.empty() ? causes : rows;
  REQUIRE(all == Lines(times, all.at(0)));
  const std::string lead = rows.empty() ? "the record has a field \"v\" that " : "{\"v\":";
  REQUIRE(all[0].starts_with(lead));
  return all[0].substr(lead.size(), all[0].size() - lead.size() - (rows.empty() ? 0 : 1));
}

}  // namespace

TEST_CASE("any rows come back from CSV and JSON as they went") {
  for_each_seed(200, [](Random& random) {
    const auto schema = random_schema(random);
    INFO(schema->text());
    const auto batch = random_rows(random, schema, 40);
    for (const Format format : {Format::json, Format::csv}) {
      const auto [rows, causes] = decoded_rows(format, schema, encoded_rows(format, *batch));
      REQUIRE(causes == Lines{});
      REQUIRE(rows == json_of(*batch));
    }
  });
}

TEST_CASE("columns are written as Flink spells them") {
  ColumnBatch batch{make_schema({{"d", DataType::decimal(6, 3)},
                                 {"f", DataType::float64()},
                                 {"day", DataType::date()},
                                 {"t", DataType::time(0)},
                                 {"ts", DataType::timestamp(5)},
                                 {"z", DataType::timestamp_ltz(3)},
                                 {"b", DataType::bytes()},
                                 {"s,", DataType::string()},
                                 {"m", DataType::multiset(DataType::integer())}})};
  batch.column(0).append(Int128{-50});
  batch.column(1).append(100.0);
  batch.column(2).append_integer(19'723);
  batch.column(3).append_integer(5000);
  batch.column(4).append_integer(-10);
  batch.column(5).append_integer(1'704'067'205'123);
  batch.column(6).append_text("\xfb\xff");
  batch.column(7).append_text("");
  batch.column(8).child(0).append_integer(7);
  batch.column(8).child(1).append_integer(2);
  batch.column(8).finish_list();
  batch.finish_row();
  CHECK(encoded_rows(Format::json, batch) ==
        R"({"d":-0.050,"f":100.0,"day":"2024-01-01","t":"00:00:05","ts":"1969-12-31 23:59:59.99999",)"
        R"("z":"2024-01-01 00:00:05.123Z","b":"+/8=","s,":"","m":{"7":2}})"
        "\n");
  CHECK(encoded_rows(Format::csv, batch) ==
        "d,f,day,t,ts,z,b,\"s,\",m\n"
        R"(-0.050,100.0,2024-01-01,00:00:05,1969-12-31 23:59:59.99999,2024-01-01 00:00:05.123Z,+/8=,"","{""7"":2}")"
        "\n");

  batch.kinds()[0] = RowKind::update_before;
  CHECK_FAILS_WITH(encoded_rows(Format::json, batch), "of the kind -U, and this output can only add rows");
}

TEST_CASE("one column can be a message of its own") {
  const auto schema = make_schema({{"id", DataType::bigint()}, {"name", DataType::string()}});
  const auto batch = rows_from_json(schema, {R"({"id":1,"name":"ada"})", R"({"id":2})"});
  CHECK(field_names(record_type(schema)) == Lines{"id", "name"});
  std::string text;
  CHECK(make_encoder(Format::json, record_type(schema), 1)->encode_message(*batch, 0, text));
  const auto plain = make_encoder(Format::plain, record_type(schema), 1);
  CHECK(plain->encode_message(*batch, 0, text));
  CHECK(!plain->encode_message(*batch, 1, text));
  CHECK(text == "\"ada\"ada");
}

TEST_CASE("a decimal keeps every digit, or is refused") {
  const auto wide = DataType::decimal(38, 19);
  const auto money = DataType::decimal(5, 2);
  const std::string digits = "1234567890123456789.0123456789012345678";
  CHECK(reread(wide, digits) == digits);
  CHECK(reread(wide, "0.1000000000000000001") == "0.1000000000000000001");
  CHECK(reread(DataType::array(DataType::row({{"d", wide}, {"s", DataType::string()}})),
               R"([{"s":{"x":1.5},"d":)" + digits + "}]") == R"([{"d":)" + digits + R"(,"s":"{\"x\":1.5}"}])");
  CHECK(reread(DataType::decimal(38, 0), std::string(38, '9')) == std::string(38, '9'));
  CHECK(reread(money, "12") == "12.00");
  CHECK(reread(money, "-1.2500e1") == "-12.50");
  CHECK(reread(money, "\"+.5\"") == "0.50");
  CHECK(reread(money, "\"0e999999999999999999999\"") == "0.00");
  CHECK(reread(wide, "\"1.234.567,10000000000000001\"", {.decimal_mark = weir::DecimalMark::comma}) ==
        "1234567.1000000000000000100");
  CHECK(reread(money, "1.5", {.decimal_mark = weir::DecimalMark::comma}) == "1.50");
  CHECK(reread(money, "1000") == R"(is out of range for DECIMAL(5, 2): "1000")");
  CHECK(reread(money, "1e300") == R"(is out of range for DECIMAL(5, 2): "1e300")");
  CHECK(reread(money, "1.005") == R"(has more decimal places than DECIMAL(5, 2) holds: "1.005")");
  CHECK(reread(money, "\"1.2.x\"") == R"(is not a number: "1.2.x")");
}

TEST_CASE("times are read in the spellings that structs' are, to their type's precision") {
  const auto micros = DataType::timestamp(6);
  const auto nanos = DataType::timestamp_ltz(9);
  CHECK(reread(nanos, "\"2024-01-01T01:00:00.1234567899+01:00\"") == "\"2024-01-01 00:00:00.123456789Z\"");
  CHECK(reread(DataType::timestamp(1), "\"1969-12-31 23:59:59.99\"") == "\"1969-12-31 23:59:59.9\"");
  CHECK(reread(DataType::timestamp(3), "1500") == "\"1970-01-01 00:00:01.500\"");
  CHECK(reread(nanos, "1704067200.123456789", {.time_unit = weir::TimeUnit::seconds}) ==
        "\"2024-01-01 00:00:00.123456789Z\"");
  CHECK(reread(micros, "\"-1\"", {.time_unit = weir::TimeUnit::nanoseconds}) == "\"1969-12-31 23:59:59.999999\"");
  const weir::TextFormat berlin{.time_zone = "Europe/Berlin", .time_format = "%d/%m/%Y %H:%M:%S"};
  CHECK(reread(micros, "\"02/01/2024 01:00:00.000007\"", berlin) == "\"2024-01-02 00:00:00.000007\"");
  CHECK(reread(DataType::date(), "\"2024-01-02\"", berlin) == "\"2024-01-02\"");
  CHECK(reread(DataType::time(3), "\"1:05 pm\"", berlin) == "\"13:05:00.000\"");
  CHECK(reread(nanos, "\"2300-01-01\"") == R"(is out of range for TIMESTAMP_LTZ(9): "2300-01-01")");
  CHECK(reread(DataType::date(), "\"2024-01-02 10:00\"") == R"(is not a date, such as 2024-01-31: "2024-01-02 10:00")");
  CHECK(reread(DataType::time(0), "\"24:00\"") == R"(is not a time of day, such as 13:45:00: "24:00")");
}

TEST_CASE("a value that does not fit its column is refused with its place") {
  const auto map = DataType::map(DataType::integer(), DataType::boolean());
  CHECK(reread(DataType::tinyint(), "128") == "is out of range: 128");
  CHECK(reread(DataType::integer(), "1.5") == "is not a whole number in range: 1.5");
  CHECK(reread(DataType::float32(), "1e39") == R"(is out of range for FLOAT: "1e+39")");
  CHECK(reread(DataType::string().not_null(), "null") == "is null, but its type is STRING NOT NULL");
  CHECK(reread(DataType::null(), "1") == R"(is not of the type NULL: "1")");
  CHECK(reread(DataType::bytes(), "\"a b=\"") == R"(is not Base64: "a b=")");
  CHECK(reread(DataType::bigint(), "[1]") == R"(is not a single value: "[1]")");
  CHECK(reread(DataType::array(map), "3") == R"(is not a list: "3")");
  CHECK(reread(DataType::array(map), R"([{"x":true}])") == R"(has an item that has a key that is not a number: "x")");
  CHECK(reread(map, R"({"1":true,"2":true,"01":false})") == R"(has the key "1" more than once)");
  CHECK(reread(map, "[[1]]") == R"(is not a list of pairs: "[[1]]")");
  CHECK(reread(DataType::multiset(DataType::string()), R"({"a":0})") == "has a count that is less than 1");
  CHECK(reread(DataType::row({{"x", DataType::integer().not_null()}}), R"({"y":1})") ==
        R"(has no field "x"; it has "y")");
}

TEST_CASE("a bad row leaves nothing behind in the batch") {
  const auto schema = make_schema({{"name", DataType::string()},
                                   {"items", DataType::array(DataType::row({{"n", DataType::integer()}}))},
                                   {"id", DataType::bigint().not_null()}});
  const Lines good{R"({"name":"first","items":[{"n":1}],"id":1})", R"({"name":null,"items":[{"n":4}],"id":4})"};

  const auto json = decoded_rows(Format::json, schema,
                                 good[0] +
                                     "\n"
                                     R"({"name":"a name that is long","items":[{"n":2},{"n":"x"}],"id":2})"
                                     "\n"
                                     R"({"name":null,"items":[{"n":3}]})"
                                     "\n[1]\n" +
                                     good[1]);
  CHECK(json.rows == good);
  CHECK(json.causes ==
        Lines{R"(the record has a field "items" that has an item that has a field "n" that is not a number: "x")",
              R"(the record has no field "id"; it has "name", "items")", R"(the record is not a JSON object: "[1]")"});

  const auto csv =
      decoded_rows(Format::csv, schema,
                   "name,items,id\nfirst,[{\"n\":1}],1\nb,[{,2\nc,[{\"n\":3}],x\n\xff,[],3\nd\n,[{\"n\":4}],4\n");
  CHECK(csv.rows == good);
  CHECK(csv.causes == Lines{R"("items" is not JSON, as a nested value must be: "[{")", R"("id" is not a number: "x")",
                            R"("name" is not valid UTF-8. Save the file as UTF-8, or name its encoding with )"
                            "--encoding, such as windows-1252 or GBK",
                            "the row has 1 cell, and the header 3"});
}

TEST_CASE("a row that fails on the decoder's quick path leaves nothing behind either") {
  std::string text;
  for (int i = 0; i < 20; ++i) text += "{\"a\":1,\"b\":2}\n";
  const auto [rows, causes] =
      decoded_rows(Format::json, make_schema({{"a", DataType::bigint()}, {"b", DataType::tinyint()}}),
                   text + "{\"a\":3,\"b\":999}\n{\"a\":5,\"b\":6}\n");
  CHECK(rows.size() == 21);
  CHECK(rows.back() == R"({"a":5,"b":6})");
  CHECK(causes == Lines{R"(the record has a field "b" that is out of range: 999)"});
}

TEST_CASE("only the schema's fields are read, under the names that the format gives") {
  const auto schema = make_schema({{"id", DataType::bigint()},
                                   {"city", DataType::string()},
                                   {"absent", DataType::date()},
                                   {"skipped", DataType::integer()}});
  const weir::TextFormat spelling{.columns = {{"city", "address.city"}, {"skipped", ""}}};
  const Lines expected{R"({"id":1,"city":"Oslo","absent":null,"skipped":null})"};
  CHECK(
      decoded_rows(Format::json, schema, R"({"other":[1.5],"skipped":"x","address":{"city":"Oslo"},"ID":1})", spelling)
          .rows == expected);
  CHECK(decoded_rows(Format::csv, schema, "other;skipped;address.city;ID\n\xff;x;Oslo;1\n", spelling).rows == expected);

  const auto decoder = make_decoder(Format::json, record_type(schema), spelling);
  ColumnBatch batch{schema};
  CHECK(!decoder->decode_message(R"({"town":"Oslo"})", batch));
  CHECK(decoder->never_seen() == Lines{"address.city"});
  CHECK(decoder->last_names() == Lines{"town"});
  CHECK_FAILS_WITH(check_format({.columns = {{"town", "x"}}}, record_type(schema)), "names the field \"town\"");
}

TEST_CASE("in CSV, an empty cell is NULL and one in quotes is the empty string") {
  const auto schema = make_schema({{"s", DataType::string()}, {"n", DataType::integer()}});
  CHECK(decoded_rows(Format::csv, schema, "s,n\n,\n\n\"\",NA\nNA,\"\"\n").rows ==
        Lines{R"({"s":null,"n":null})", R"({"s":"","n":null})", R"({"s":"NA","n":null})"});
}
