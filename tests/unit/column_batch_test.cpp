#include "core/src/column_hash.hpp"
#include "random_columns.hpp"

using namespace weir::detail;

namespace {

std::size_t index_up_to(Random& random, std::size_t most) { return random.up_to(static_cast<Int>(most) + 1) - 1; }

std::vector<std::uint64_t> hashes_of(const ColumnBatch& batch, const std::vector<std::size_t>& key) {
  std::vector<std::uint64_t> hashes(batch.size());
  hash_keys(batch.columns(), key, 0, hashes);
  return hashes;
}

/// Checks a one-column key, given in JSON, against the C++ key.
template <class K>
void check_hash(const DataType& type, const std::string& json, const K& key) {
  INFO(type.text(), " ", json);
  CHECK(hashes_of(*rows_from_json(make_schema({{"k", type}}), {"{\"k\":" + json + '}'}), {0})[0] == hash_key(key));
}

}  // namespace

TEST_CASE("a column batch does what a list of rows does") {
  for_each_seed(150, [](Random& random) {
    const auto schema = random_schema(random);
    INFO(schema->text());
    ColumnBatch batch{schema};
    Lines model;
    std::vector<std::pair<std::unique_ptr<ColumnBatch>, Lines>> shared;
    for (int step = 0; step < 12; ++step) {
      // It is gone before the batch is read, so the batch must keep its strings alive.
      auto source = random_rows(random, schema, random.between(1, 20));
      randomize_kinds(random, *source);
      const Lines rows = changes_of(*source);
      const auto action = random.between(1, 8);
      if (action <= 2) {
        const std::size_t to = index_up_to(random, rows.size());
        const std::size_t from = index_up_to(random, to);
        batch.copy_from(*source, from, to);
        for (std::size_t row = from; row < to; ++row) model.push_back(rows[row]);
      } else if (action <= 4) {
        std::vector<std::uint32_t> chosen(random.up_to(12) - 1);
        for (auto& row : chosen) row = random.up_to(std::ssize(rows)) - 1;
        batch.append_rows(*source, chosen);
        for (const auto row : chosen) model.push_back(rows[row]);
      } else if (action == 5) {
        model.resize(random.one_in(3) ? 0 : index_up_to(random, model.size()));
        batch.truncate(model.size());
      } else if (action == 6) {
        batch.swap_records(*source);
        CHECK(changes_of(*source) == model);
        model = rows;
      } else if (action == 7) {
        batch.column(0).append_range(source->column(0), 0, 1);
        batch.discard_unfinished();
      } else {
        auto copy = std::make_unique<ColumnBatch>(schema);
        for (std::size_t i = 0; i < batch.columns().size(); ++i) copy->column(i) = batch.column(i).share();
        copy->finish_rows(batch.size());
        shared.emplace_back(std::move(copy), json_of(batch));
      }
      source.reset();
      REQUIRE(changes_of(batch) == model);
    }
    for (const auto& [copy, rows] : shared) CHECK(json_of(*copy) == rows);
  });
}

TEST_CASE("a string can stay in the input, of which a column keeps only a few pieces alive") {
  Column column{DataType::string()};
  std::vector<std::weak_ptr<const std::string>> inputs;
  for (int i = 0; i < 100; ++i) {
    const auto input = std::make_shared<const std::string>("id,a string that is long " + std::to_string(i));
    inputs.push_back(input);
    column.append_text(std::string_view{*input}.substr(3), {input, *input});
  }
  const auto alive = [&] { return std::ranges::count_if(inputs, [](const auto& input) { return !input.expired(); }); };
  CHECK(alive() == 16);
  CHECK(column.text(0).data() == inputs[0].lock()->data() + 3);
  for (std::size_t i = 0; i < 100; ++i) CHECK(column.text(i) == "a string that is long " + std::to_string(i));
  column.truncate(0);
  CHECK(alive() == 0);
}

TEST_CASE("a batch whose columns differ in length is a broken invariant") {
  ColumnBatch batch{make_schema({{"a", DataType::bigint()}, {"b", DataType::bigint()}})};
  batch.column(0).append(Int{1});
  CHECK_FAILS_WITH(batch.finish_rows(1), "each column has a value for each row");
}

TEST_CASE("a column batch is encoded from any row on, and damaged bytes are an error") {
  int refused = 0;
  for_each_seed(60, [&](Random& random) {
    const auto schema = random_schema(random);
    INFO(schema->text());
    const auto batch = random_rows(random, schema, random.between(0, 20));
    randomize_kinds(random, *batch);
    const std::size_t first = index_up_to(random, batch->size());
    for (std::size_t row = 0; row < batch->size(); ++row) batch->tags()[row] = static_cast<Tag>(row * 16);
    batch->mark(batch->size(), 77);
    std::string bytes;
    batch->encode(bytes, Tags::keep, first);

    ColumnBatch decoded{schema};
    decoded.decode(bytes);
    const Lines rows = changes_of(*batch);
    REQUIRE(changes_of(decoded) == Lines(rows.begin() + static_cast<Int>(first), rows.end()));
    CHECK(std::equal(decoded.tags(), decoded.tags() + decoded.size(), batch->tags() + first));
    CHECK(decoded.marks().at(0).position == decoded.size());

    for (std::size_t size = 0; size < bytes.size(); size += random.up_to(20))
      REQUIRE_THROWS_AS(ColumnBatch{schema}.decode(std::string_view{bytes}.substr(0, size)), weir::Error);
    for (int round = 0; round < 60; ++round) {
      auto damaged = bytes;
      damaged[index_up_to(random, bytes.size() - 1)] = static_cast<char>(random.between(0, 255));
      ColumnBatch read{schema};
      try {
        read.decode(damaged);
      } catch (const weir::Error&) {
        ++refused;
        continue;
      }
      // What is not refused must be safe to walk.
      REQUIRE(changes_of(read).size() == hashes_of(read, {0}).size());
    }
  });
  CHECK(refused > 0);
}

TEST_CASE("a few damaged bytes cannot ask for billions of items") {
  for (const DataType& item : {DataType::null(), DataType::row({}).not_null(), DataType::string(), DataType::boolean(),
                               DataType::decimal(9, 0), DataType::array(DataType::integer())}) {
    for (const char has_validity : {'\0', '\1'}) {
      std::string bytes{"\1\0\0", 3};  // One row, an insert, which is not NULL.
      put_length(bytes, 2'000'000'000);
      bytes += has_validity;
      bytes.append(8 + 1 + 1, '\0');  // Its time, no tags and no marks.
      CHECK_FAILS_WITH(ColumnBatch{make_schema({{"a", DataType::array(item)}})}.decode(bytes), "damaged");
    }
  }
}

TEST_CASE("a column batch has the bytes that the checkpoint format describes") {
  const auto batch = rows_from_json(make_schema({{"n", DataType::smallint()},
                                                 {"a", DataType::array(DataType::string().not_null())},
                                                 {"b", DataType::boolean()}}),
                                    {R"({"n":258,"a":["x","yz"],"b":false})", R"({"n":null,"a":[],"b":true})"});
  batch->kinds()[1] = RowKind::remove;
  batch->times()[0] = 5;
  batch->times()[1] = 6;
  std::string bytes;
  batch->encode(bytes, Tags::omit);
  using Bytes = std::vector<int>;
  Bytes expected;
  for (const Bytes& part : {Bytes{2, 0, 3}, Bytes{1, 0b01, 2, 1, 0, 0}, Bytes{0, 2, 0}, Bytes{0, 1, 'x', 2, 'y', 'z'},
                            Bytes{0, 0b10}, Bytes{5, 0, 0, 0, 0, 0, 0, 0, 6, 0, 0, 0, 0, 0, 0, 0}, Bytes{0, 0}})
    expected.insert(expected.end(), part.begin(), part.end());
  CHECK(Bytes(bytes.begin(), bytes.end()) == expected);
}

TEST_CASE("a key of columns hashes as the like C++ key does") {
  const std::string long_text = "a key that is longer than a view";
  check_hash(DataType::boolean().not_null(), "true", true);
  check_hash(DataType::tinyint().not_null(), "-3", std::int8_t{-3});
  check_hash(DataType::smallint().not_null(), "-300", std::int16_t{-300});
  check_hash(DataType::integer().not_null(), "-70000", -70'000);
  check_hash(DataType::bigint().not_null(), "5000000000", Int{5'000'000'000});
  check_hash(DataType::string().not_null(), "\"short\"", std::string{"short"});
  check_hash(DataType::string().not_null(), weir::to_json(long_text), long_text);
  check_hash(DataType::bytes().not_null(), "\"YWI=\"", std::string{"ab"});
  check_hash(DataType::timestamp(3).not_null(), "\"1970-01-01 00:00:01.5\"", at(1500ms));
  check_hash(DataType::timestamp_ltz(0).not_null(), "-2000", at(-2s));
  check_hash(DataType::interval_day_time().not_null(), "250", weir::Duration{250});
  check_hash(DataType::bigint(), "7", std::optional<Int>{7});
  check_hash(DataType::bigint(), "null", std::optional<Int>{});

  const std::vector<Field> fields{{"key", DataType::string().not_null()},
                                  {"value", DataType::bigint().not_null()},
                                  {"time", DataType::bigint().not_null()}};
  const Event event{"k", 4, 5};
  check_hash(DataType::row(fields).not_null(), weir::to_json(event), event);
  check_hash(DataType::row(fields), weir::to_json(event), std::optional{event});

  Lines rows;
  std::vector<std::uint64_t> expected;
  for (Int i = 0; i < 600; ++i) {
    rows.push_back(weir::to_json(Event{std::to_string(i), 0, i}));
    expected.push_back(hash_key(std::pair{i, std::to_string(i)}));
  }
  CHECK(hashes_of(*rows_from_json(make_schema(fields), rows), {2, 0}) == expected);
}

TEST_CASE("keys that are equal in SQL hash alike, and others do not") {
  const auto distinct_hashes = [](const DataType& type, const Lines& values) {
    Lines rows;
    for (const auto& value : values) rows.push_back("{\"k\":" + value + '}');
    auto hashes = hashes_of(*rows_from_json(make_schema({{"k", type}}), rows), {0});
    std::ranges::sort(hashes);
    return std::unique(hashes.begin(), hashes.end()) - hashes.begin();
  };
  const auto map = DataType::map(DataType::string(), DataType::integer());
  CHECK(distinct_hashes(DataType::float64(), {"0.0", "-0.0"}) == 1);
  CHECK(distinct_hashes(map, {R"({"a":1,"b":2})", R"({"b":2,"a":1})"}) == 1);
  CHECK(distinct_hashes(map, {R"({"a":1,"b":2})", R"({"a":2,"b":1})", "{}", "null"}) == 4);
  CHECK(distinct_hashes(DataType::array(DataType::integer()), {"[1,2]", "[2,1]", "[]", "[null]", "null"}) == 5);
  CHECK(distinct_hashes(DataType::decimal(38, 0), {"1", "-1", "18446744073709551617", "0"}) == 4);
  CHECK(distinct_hashes(DataType::float32(), {"1.5", "-1.5", "\"NaN\"", "0"}) == 4);
}
