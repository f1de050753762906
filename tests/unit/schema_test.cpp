#include "core/src/column_batch.hpp"
#include "support.hpp"

using namespace weir::detail;

TEST_CASE("a schema is spelled as SQL spells it") {
  const auto text = [](DataType type) { return type.text(); };
  CHECK(Lines{text(DataType::null()), text(DataType::boolean()), text(DataType::tinyint()), text(DataType::smallint()),
              text(DataType::integer()), text(DataType::bigint()), text(DataType::float32()), text(DataType::float64()),
              text(DataType::decimal(38, 2))} ==
        Lines{"NULL", "BOOLEAN", "TINYINT", "SMALLINT", "INT", "BIGINT", "FLOAT", "DOUBLE", "DECIMAL(38, 2)"});
  CHECK(Lines{text(DataType::character(3)), text(DataType::varchar(9)), text(DataType::string()),
              text(DataType::binary(3)), text(DataType::varbinary(9)), text(DataType::bytes())} ==
        Lines{"CHAR(3)", "VARCHAR(9)", "STRING", "BINARY(3)", "VARBINARY(9)", "BYTES"});
  CHECK(Lines{text(DataType::date()), text(DataType::time(0)), text(DataType::timestamp(3)),
              text(DataType::timestamp_ltz(9)), text(DataType::interval_year_month()),
              text(DataType::interval_day_time())} == Lines{"DATE", "TIME(0)", "TIMESTAMP(3)", "TIMESTAMP_LTZ(9)",
                                                            "INTERVAL YEAR TO MONTH", "INTERVAL DAY TO SECOND(3)"});
  const auto schema = make_schema({{"a`b", DataType::array(DataType::integer().not_null()).not_null()},
                                   {"m", DataType::map(DataType::string(), DataType::multiset(DataType::date()))},
                                   {"r", DataType::row({{"x", DataType::boolean()}})}});
  CHECK(record_type(schema).text() ==
        "ROW<`a``b` ARRAY<INT NOT NULL> NOT NULL, `m` MAP<STRING, MULTISET<DATE>>, `r` ROW<`x` BOOLEAN>>");
  CHECK(schema->find("m") == 1);
  CHECK(!schema->find("M"));
}

TEST_CASE("a type that SQL does not allow is refused") {
  CHECK_FAILS_WITH(DataType::decimal(39, 0), "the precision of a DECIMAL must be from 1 to 38, and is 39");
  CHECK_FAILS_WITH(DataType::decimal(5, 6), "must be from 0 to 5, and is 6");
  CHECK_FAILS_WITH(DataType::timestamp(10), "must be from 0 to 9");
  CHECK_FAILS_WITH(DataType::varchar(-1), "the length of a string type");
  CHECK_FAILS_WITH(DataType::null().not_null(), "cannot be NOT NULL");
  CHECK_FAILS_WITH(make_schema({{"a", DataType::date()}, {"a", DataType::date()}}), "two fields are named \"a\"");
  DataType deep = DataType::integer();
  for (int depth = 0; depth < DataType::deepest; ++depth) deep = DataType::array(deep);
  CHECK_FAILS_WITH(DataType::array(deep), "nested more than 64 deep");
}

TEST_CASE("record types of rows are the same if their schemas are equal") {
  const auto of = [](const std::string& name, DataType element) {
    return record_type(make_schema({{name, DataType::array(std::move(element))}}));
  };
  const RecordType type = of("a", DataType::decimal(5, 2));
  CHECK(type.encodable());
  CHECK(type.same_as(of("a", DataType::decimal(5, 2))));
  CHECK(!type.same_as(of("b", DataType::decimal(5, 2))));
  CHECK(!type.same_as(of("a", DataType::decimal(5, 1))));
  CHECK(!type.same_as(of("a", DataType::decimal(5, 2).not_null())));
  CHECK(!type.same_as(record_type<Int>()));
  CHECK(!record_type<Int>().same_as(type));
}
