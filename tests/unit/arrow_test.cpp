// The expected formats and buffers are from Arrow's specifications of its C data interface and its columnar format.
#include <deque>

#include "core/src/arrow_export.hpp"
#include "core/src/arrow_import.hpp"
#include "random_columns.hpp"

using namespace weir::detail;

namespace {

/// Another library's array with its type, put together by hand.
struct Foreign {
  std::string format;
  Int length = 0;
  /// An empty one is a null pointer.
  Lines buffers;
  std::vector<Foreign> children;
  /// None or one.
  std::vector<Foreign> dictionary;
  std::string name = "c";
  Int offset = 0;
  bool nullable = true;
};

template <class T>
std::string packed(std::initializer_list<T> values) {
  return {reinterpret_cast<const char*>(values.begin()), values.size() * sizeof(T)};
}

/// Offers a table of one column through the C data interface, and counts how often it is released.
class ForeignTable {
public:
  explicit ForeignTable(const Foreign& column)
      : table_{.format = "+s", .length = column.length, .buffers = {""}, .children = {column}, .name = ""},
        top_{describe(table_)} {
    top_.array.private_data = &releases;
  }

  const ArrowSchema& schema() const { return top_.schema; }
  ArrowArray& array() { return top_.array; }
  const char* column_buffer(std::size_t index) const { return table_.children[0].buffers[index].data(); }
  std::unique_ptr<ColumnBatch> read() { return ArrowImporter{schema()}.read(take_over(array())); }

  int releases = 0;

private:
  struct Described {
    ArrowSchema schema;
    ArrowArray array;
    std::vector<const void*> buffers;
    std::vector<ArrowSchema*> child_schemas;
    std::vector<ArrowArray*> child_arrays;
  };

  Described& describe(const Foreign& foreign) {
    Described& made = described_.emplace_back();
    for (const auto& buffer : foreign.buffers) made.buffers.push_back(buffer.empty() ? nullptr : buffer.data());
    for (const auto& child : foreign.children) {
      Described& described = describe(child);
      made.child_schemas.push_back(&described.schema);
      made.child_arrays.push_back(&described.array);
    }
    Described* const dictionary = foreign.dictionary.empty() ? nullptr : &describe(foreign.dictionary[0]);
    made.schema = {.format = foreign.format.c_str(),
                   .name = foreign.name.c_str(),
                   .flags = foreign.nullable ? ARROW_FLAG_NULLABLE : 0,
                   .n_children = std::ssize(foreign.children),
                   .children = made.child_schemas.data(),
                   .dictionary = dictionary != nullptr ? &dictionary->schema : nullptr,
                   .release = [](ArrowSchema*) { FAIL("the schema is not the importer's to release"); }};
    made.array = {.length = foreign.length,
                  .null_count = -1,
                  .offset = foreign.offset,
                  .n_buffers = std::ssize(foreign.buffers),
                  .n_children = std::ssize(foreign.children),
                  .buffers = made.buffers.data(),
                  .children = made.child_arrays.data(),
                  .dictionary = dictionary != nullptr ? &dictionary->array : nullptr,
                  .release = [](ArrowArray* array) {
                    ++*static_cast<int*>(array->private_data);
                    array->release = nullptr;
                  }};
    return made;
  }

  Foreign table_;
  std::deque<Described> described_;
  Described& top_;
};

/// The column's SQL type, and then its values in JSON.
std::string imported(const Foreign& column) {
  ForeignTable table{column};
  const auto batch = table.read();
  std::string text = batch->column(0).type().text();
  for (const auto& row : json_of(*batch)) text += ' ' + row.substr(5, row.size() - 6);
  return text;
}

std::string exported_formats(const ArrowSchema& schema) {
  std::string text = schema.format + std::string{(schema.flags & ARROW_FLAG_NULLABLE) != 0 ? "?" : ""};
  for (Int i = 0; i < schema.n_children; ++i)
    text += std::string{i == 0 ? "(" : " "} + schema.children[i]->name + '=' + exported_formats(*schema.children[i]);
  return schema.n_children > 0 ? text + ')' : text;
}

std::string exported_bytes(const ArrowArray& array, std::size_t buffer, std::size_t size) {
  return {static_cast<const char*>(array.buffers[buffer]), size};
}

bool has_null_map_key(const Column& column) {
  const bool map = column.layout() == Layout::list && column.type().id() != TypeId::array;
  return (map && column.children()[0].parts().validity.count_zeros() > 0) ||
         std::ranges::any_of(column.children(), has_null_map_key);
}

/// Arrow has only the precisions 3, 6 and 9, so a time comes back with more zeros.
Lines without_zeros(Lines rows) {
  for (auto& row : rows) {
    for (auto at = row.find(':'); at != std::string::npos; at = row.find(':', at + 1)) {
      const bool has_fraction = std::isdigit(row[at - 1]) != 0 && row.compare(at + 3, 1, ".") == 0;
      if (!has_fraction) continue;
      const auto end = row.find_first_not_of("0123456789", at + 4);
      const auto last = row.find_last_not_of('0', end - 1);
      const auto kept = row[last] == '.' ? last : last + 1;
      row.erase(kept, end - kept);
    }
  }
  return rows;
}

}  // namespace

TEST_CASE("each SQL type is exported under Arrow's format for it") {
  const auto format = [](const DataType& type) {
    ArrowSchema schema = export_schema(*make_schema({{"c", type}}));
    auto text = exported_formats(*schema.children[0]);
    schema.release(&schema);
    CHECK((schema.release == nullptr));
    return text;
  };
  const std::vector<std::pair<DataType, std::string>> cases{
      {DataType::null(), "n?"},
      {DataType::boolean().not_null(), "b"},
      {DataType::tinyint(), "c?"},
      {DataType::smallint(), "s?"},
      {DataType::integer(), "i?"},
      {DataType::bigint(), "l?"},
      {DataType::float32(), "f?"},
      {DataType::float64(), "g?"},
      {DataType::decimal(10, 2), "d:10,2?"},
      {DataType::character(2), "vu?"},
      {DataType::bytes(), "vz?"},
      {DataType::date(), "tdD?"},
      {DataType::time(0), "ttm?"},
      {DataType::time(9), "ttn?"},
      {DataType::timestamp(4), "tsu:?"},
      {DataType::timestamp_ltz(3), "tsm:UTC?"},
      {DataType::interval_year_month(), "tiM?"},
      {DataType::interval_day_time(), "tDm?"},
      {DataType::array(DataType::integer()), "+l?(element=i?)"},
      {DataType::map(DataType::string(), DataType::date()), "+m?(entries=+s(key=vu value=tdD?))"},
      {DataType::multiset(DataType::bigint()), "+m?(entries=+s(key=l value=i))"},
      {DataType::row({{"x", DataType::boolean()}}), "+s?(x=b?)"}};
  for (const auto& [type, expected] : cases) CHECK(format(type) == expected);
}

TEST_CASE("an export has Arrow's buffers, copies nothing, and outlives its batch") {
  const auto schema =
      make_schema({{"n", DataType::integer()}, {"s", DataType::string()}, {"a", DataType::array(DataType::boolean())}});
  auto batch = rows_from_json(schema, {R"({"n":1,"s":"short","a":[true,false]})", R"({"n":null,"s":"","a":null})",
                                       R"({"n":3,"s":"longer than twelve","a":[true]})"});
  ArrowArray table = export_batch(*batch);
  CHECK(table.children[0]->buffers[1] == batch->column(0).values<int>().data());
  CHECK(table.children[1]->buffers[2] == batch->column(1).text(2).data());
  batch->clear();
  batch->copy_from(*rows_from_json(schema, {R"({"n":9,"s":"something else altogether","a":[false]})"}), 0, 1);
  batch.reset();

  REQUIRE(table.length == 3);
  REQUIRE(table.n_children == 3);
  const ArrowArray& numbers = *table.children[0];
  CHECK(numbers.null_count == 1);
  CHECK((exported_bytes(numbers, 0, 1)[0] & 0b111) == 0b101);
  CHECK(exported_bytes(numbers, 1, 12) == packed({1, 0, 3}));
  const ArrowArray& lists = *table.children[2];
  CHECK(exported_bytes(lists, 1, 16) == packed({0, 2, 2, 3}));
  CHECK((exported_bytes(*lists.children[0], 1, 1)[0] & 0b111) == 0b101);

  // A child may be moved out, and then lives on after its parent.
  ArrowArray texts = *table.children[1];
  table.children[1]->release = nullptr;
  table.release(&table);
  CHECK((table.release == nullptr));
  REQUIRE(texts.n_buffers == 4);
  CHECK(texts.buffers[0] == nullptr);
  CHECK(exported_bytes(texts, 1, 48) ==
        packed({5}) + "short" + std::string(7 + 16, '\0') + packed({18}) + "long" + packed({0, 0}));
  CHECK(exported_bytes(texts, 2, 18) == "longer than twelve");
  CHECK(exported_bytes(texts, 3, 8) == packed<Int>({18}));
  texts.release(&texts);
}

TEST_CASE("any rows come back from Arrow as they went, in any slice") {
  int compared = 0;
  for_each_seed(200, [&](Random& random) {
    const auto schema = random_schema(random);
    INFO(schema->text());
    auto batch = random_rows(random, schema, random.between(0, 30));
    if (std::ranges::any_of(batch->columns(), has_null_map_key)) {
      CHECK_FAILS_WITH((void)export_batch(*batch), "has a map with a NULL key");
      return;
    }
    const Lines rows = without_zeros(json_of(*batch));
    ArrowSchema exported_schema = export_schema(*schema);
    const ArrowImporter importer{exported_schema};
    exported_schema.release(&exported_schema);
    ArrowArray exported = export_batch(*batch);
    batch.reset();

    const Int to = random.between(0, std::ssize(rows));
    const Int from = random.between(0, to);
    const auto slice = importer.read(take_over(exported), from, to);
    Lines expected(rows.begin() + from, rows.begin() + to);
    REQUIRE(without_zeros(json_of(*slice)) == expected);

    // What is borrowed can be added to, as any batch can.
    ColumnBatch copy{importer.schema()};
    copy.copy_from(*slice, 0, slice->size());
    slice->copy_from(copy, 0, copy.size());
    expected.insert(expected.end(), rows.begin() + from, rows.begin() + to);
    CHECK(without_zeros(json_of(*slice)) == expected);
    ++compared;
  });
  CHECK(compared > 0);
}

TEST_CASE("an import copies no text, and is released once, with the last column that uses it") {
  ForeignTable table{{"u", 2, {"", packed({0, 2, 20}), "hilonger than twelve"}}};
  auto batch = table.read();
  CHECK((table.array().release == nullptr));
  CHECK(batch->column(0).text(1).data() == table.column_buffer(2) + 2);
  ColumnBatch downstream{batch->schema()};
  downstream.copy_from(*batch, 1, 2);
  batch.reset();
  CHECK(table.releases == 0);
  CHECK(downstream.column(0).text(0) == "longer than twelve");
  downstream.clear();
  CHECK(table.releases == 1);
  CHECK_FAILS_WITH(table.read(), "has been released");

  ForeignTable numbers{{.format = "l", .length = 2, .buffers = {"", packed<Int>({1, 2, 3})}, .offset = 1}};
  CHECK(numbers.read()->column(0).parts().values.data() == numbers.column_buffer(1) + sizeof(Int));
}

TEST_CASE("other layouts are converted on import") {
  const Foreign integers{"i", 4, {"", packed({1, 2, 3, 4})}};
  const Foreign words{"U", 3, {"\x03", packed<Int>({0, 1, 3, 3}), "abc"}};
  CHECK(imported({"C", 1, {"", "\xff"}}) == "SMALLINT 255");
  CHECK(imported({"I", 1, {"", packed({-1})}}) == "BIGINT 4294967295");
  CHECK(imported({"L", 1, {"", packed<Int>({-1})}}) == "DECIMAL(20, 0) 18446744073709551615");
  CHECK(imported({"d:5,2,32", 1, {"", packed({-150})}}) == "DECIMAL(5, 2) -1.50");
  CHECK(imported({"tdm", 1, {"", packed<Int>({86'400'000})}}) == R"(DATE "1970-01-02")");
  CHECK(imported({"tts", 1, {"", packed({61})}}) == R"(TIME(0) "00:01:01")");
  CHECK(imported({"tss:Europe/Paris", 1, {"", packed<Int>({1})}}) == R"(TIMESTAMP_LTZ(0) "1970-01-01 00:00:01Z")");
  CHECK(imported({"tDn", 2, {"\x01", packed<Int>({2'000'000, 7})}}) == "INTERVAL DAY TO SECOND(3) 2 null");
  CHECK(imported({"tin", 1, {"", packed({0, 1, 5'000'000, 0})}}) == "INTERVAL DAY TO SECOND(3) 86400005");
  CHECK(imported({"w:2", 2, {"", "abcd"}}) == R"(BINARY(2) "YWI=" "Y2Q=")");
  CHECK(imported(words) == R"(STRING "a" "bc" null)");
  CHECK(imported({.format = "b", .length = 3, .buffers = {"\x28", "\x08"}, .offset = 3}) == "BOOLEAN true null false");
  CHECK(imported({"+L", 2, {"", packed<Int>({1, 3, 4})}, {integers}}) == "ARRAY<INT> [2,3] [4]");
  CHECK(imported({.format = "+w:2", .length = 1, .buffers = {""}, .children = {integers}, .offset = 1}) ==
        "ARRAY<INT> [3,4]");
  CHECK(imported({.format = "c", .length = 4, .buffers = {"\x0d", "\1\x7f\2\1"}, .dictionary = {words}}) ==
        R"(STRING "bc" null null "bc")");

  // Arrow allows anything in a null's place, and under a null struct.
  CHECK(imported({"vu", 1, {packed({0}), packed({99, 0, 5, 5}), ""}}) == "STRING null");
  const Foreign required{.format = "i", .length = 2, .buffers = {"\x01", packed({1, 2})}, .nullable = false};
  CHECK(imported({"+s", 2, {"\x01"}, {required}}) == R"(ROW<`c` INT NOT NULL> {"c":1} null)");
  CHECK_FAILS_WITH(imported({"+s", 2, {""}, {required}}), R"(the Arrow column "c.c" has a null)");
}

TEST_CASE("what SQL cannot hold, and an array that contradicts itself, are refused by name") {
  const Foreign integers{"i", 2, {"", packed({1, 2})}};
  const std::vector<std::pair<Foreign, std::string>> cases{
      {{"e"}, R"(the Arrow column "c" cannot be read: it is a 16-bit float)"},
      {{.format = "+l", .children = {{"+ud:0,1"}}}, R"(the Arrow column "c.c" cannot be read: it is a union)"},
      {{"d:50,2,256"}, "it is a 256-bit decimal"},
      {{"d:5,-2"}, "the scale of this DECIMAL must be from 0 to 5"},
      {{"d:x"}, R"(does not know the Arrow format "d:x")"},
      {{"tsx:"}, "does not know the Arrow format"},
      {{"+l"}, "must have one child"},
      {{.format = "+m", .children = {integers}}, "structs of a key and a value"},
      {{.format = "+s", .children = {integers, integers}}, R"(two fields are named "c")"},
      {{"tDu", 1, {"", packed<Int>({1500})}}, "too fine for INTERVAL DAY TO SECOND(3)"},
      {{"tin", 1, {"", packed({1, 0, 0, 0})}}, "an interval with months"},
      {{"tss:", 1, {"", packed({max_time})}}, "out of range for TIMESTAMP(0)"},
      {{"i", 1, {""}}, "does not have the buffers"},
      {{"i", 1, {"", ""}}, "lacks a buffer"},
      {{"u", 2, {"", packed({0, 2, 1}), "ab"}}, "offsets that go backwards"},
      {{"+l", 1, {"", packed({0, 3})}, {integers}}, "is shorter than the rows"},
      {{"vu", 1, {"", packed({20, 0, 0, 1}), std::string(20, 'x'), packed<Int>({20})}}, "lies outside its buffers"},
      {{.format = "c", .length = 1, .buffers = {"", "\2"}, .dictionary = {integers}}, "outside its dictionary"}};
  for (const auto& each : cases) CHECK_FAILS_WITH(imported(each.first), each.second.c_str());

  ForeignTable damaged{{"i", 1, {"", ""}}};
  CHECK_FAILS_WITH(ArrowImporter{*damaged.schema().children[0]}, "is not a table");
  CHECK_THROWS(damaged.read());
  CHECK(damaged.releases == 1);
}
