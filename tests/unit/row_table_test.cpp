#include "state/src/row_table.hpp"

#include "random_columns.hpp"
#include "state_rig.hpp"

namespace row_table_test {

using namespace state_rig;

/// The last row of each key. Tests set the types before they make one.
struct Latest : Instance {
  static inline SchemaPtr schema;
  static inline std::vector<std::size_t> key;
  using Instance::Instance;

  void put(ColumnBatch& batch) {
    keys.pack(batch.columns(), 0, batch.size());
    table.space().update(keys, [&](std::size_t index, std::span<std::byte* const> rows) {
      for (std::byte* row : rows) {
        for (std::size_t field = 0; field < schema->fields().size(); ++field)
          table.row().assign(row, field, batch.column(field), index);
        ++index;
      }
    });
  }

  /// Each row's encoding by its key's, as both come back in columns.
  std::map<std::string, std::string> all() {
    std::map<std::string, std::string> rows;
    for (ScanCursor cursor; !cursor.done();) {
      table.space().scan(cursor, 50, [&](PackedKey packed, const std::byte* row) {
        std::vector<Column> of_key;
        for (const Field& field : keys.fields()) of_key.emplace_back(field.type);
        packed.unpack(of_key);
        std::string key_bytes;
        for (const Column& column : of_key) encode_key_cell(key_bytes, column, 0);
        for (std::size_t field = 0; field < schema->fields().size(); ++field) {
          Column column{schema->fields()[field].type};
          table.row().append_to(column, row, field);
          encode_cell(rows[key_bytes], column, 0);
        }
      });
    }
    return rows;
  }

  PackedKeys keys{*schema, key};
  RowTable& table = RowTable::declare(state, "latest", keys, schema->fields());
};

TEST_CASE("a table of rows of any types equals a map through evictions and restores") {
  for_each_seed(150, [](Random& random) {
    Latest::schema = random_schema(random);
    Latest::key.clear();
    for (std::size_t field = 0; field < Latest::schema->fields().size(); ++field) {
      const std::string type = Latest::schema->fields()[field].type.text();
      const bool holds_map = type.find("MAP<") != std::string::npos || type.find("MULTISET<") != std::string::npos;
      if (!holds_map && random.one_in(2)) Latest::key.push_back(field);
    }
    Disk disk;
    auto instance = std::make_unique<Latest>(disk);
    std::map<std::string, std::string> model;
    for (int round = 0; round < 6; ++round) {
      const auto batch = random_rows(random, Latest::schema, random.up_to(40));
      instance->put(*batch);
      std::vector<std::string> keys(batch->size());
      for (std::size_t row = 0; row < batch->size(); ++row) {
        for (const std::size_t field : Latest::key) encode_key_cell(keys[row], batch->column(field), row);
        model[keys[row]].clear();
        for (const Column& column : batch->columns()) encode_cell(model[keys[row]], column, row);
      }
      disturb(random, instance);
      instance->keys.pack(batch->columns(), 0, 1);
      REQUIRE(instance->table.space().find(instance->keys[0]) != nullptr);
      instance->table.space().erase(instance->keys[0]);
      model.erase(keys[0]);
      REQUIRE((instance->all() == model));
    }
  });
}

TEST_CASE("a table of rows may gain a field and rename its key, but not change a type") {
  const Field total{"total", DataType::decimal(10, 2)};
  Latest::schema = make_schema({{"user", DataType::string()}, total});
  Latest::key = {0};
  Disk disk;
  Latest before{disk};
  before.put(*rows_from_json(Latest::schema, {R"({"user":"a","total":1.25})"}));
  before.evict();
  before.checkpoint();

  const auto renamed = make_schema({{"name", DataType::string()}});
  PackedKeys keys{*renamed, {0}};
  keys.pack(rows_from_json(renamed, {R"({"name":"a"})"})->columns(), 0, 1);
  Instance wider{disk};
  const std::vector<Field> fields{{"count", DataType::bigint()}, total, {"user", DataType::string()}};
  RowTable& table = RowTable::declare(wider.state, "latest", keys, fields);
  wider.restore();
  std::byte* const row = table.space()[keys[0]];
  CHECK(table.row()[0].is_null(row));
  CHECK((table.row()[1].in<Int128>(row) == 125));

  Instance rescaled_decimal{disk};
  const std::vector<Field> retyped{{"user", DataType::string()}, {"total", DataType::decimal(10, 3)}};
  CHECK_FAILS_WITH(RowTable::declare(rescaled_decimal.state, "latest", keys, retyped), "total DECIMAL(10, 2)");
}

TEST_CASE("keys that are equal in SQL are one key, and a map is no key") {
  const auto schema = make_schema({{"x", DataType::float64()}, {"m", DataType::multiset(DataType::integer())}});
  PackedKeys keys{*schema, {0}};
  keys.pack(rows_from_json(schema, {R"({"x":0.0})", R"({"x":-0.0})", "{}"})->columns(), 0, 3);
  CHECK(keys[0].bytes() == keys[1].bytes());
  CHECK(keys[0].bytes() != keys[2].bytes());
  CHECK_FAILS_WITH(PackedKeys(*schema, {1}), "holds a map");
}

}  // namespace row_table_test
