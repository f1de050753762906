#include "random_columns.hpp"

#include "formats/src/format.hpp"

namespace {

using namespace weir::detail;

DataType random_flat_type(Random& random) {
  const int digits = static_cast<int>(random.between(1, 38));
  const int fraction = static_cast<int>(random.between(0, 9));
  const std::vector<DataType> types{DataType::null(),
                                    DataType::boolean(),
                                    DataType::tinyint(),
                                    DataType::smallint(),
                                    DataType::integer(),
                                    DataType::bigint(),
                                    DataType::float32(),
                                    DataType::float64(),
                                    DataType::decimal(digits, static_cast<int>(random.between(0, digits))),
                                    DataType::character(40),
                                    DataType::varchar(200),
                                    DataType::string(),
                                    DataType::binary(40),
                                    DataType::bytes(),
                                    DataType::date(),
                                    DataType::time(fraction),
                                    DataType::timestamp(fraction),
                                    DataType::timestamp_ltz(fraction),
                                    DataType::interval_year_month(),
                                    DataType::interval_day_time()};
  return types[random.up_to(std::ssize(types)) - 1];
}

DataType random_sql_type(Random& random, int depth);

std::vector<Field> random_fields(Random& random, Int count, int depth) {
  std::vector<Field> fields;
  while (std::ssize(fields) < count)
    fields.push_back({"f" + std::to_string(fields.size()), random_sql_type(random, depth)});
  return fields;
}

DataType random_nested_type(Random& random, int depth) {
  const DataType first = random_sql_type(random, depth);
  switch (random.between(1, 4)) {
    case 1: return DataType::array(first);
    case 2: return DataType::map(first, random_sql_type(random, depth));
    case 3: return DataType::multiset(first);
    default: return DataType::row(random_fields(random, random.between(0, 3), depth));
  }
}

DataType random_sql_type(Random& random, int depth) {
  const DataType type =
      depth > 0 && random.one_in(3) ? random_nested_type(random, depth - 1) : random_flat_type(random);
  return type.id() != TypeId::null && random.one_in(3) ? type.not_null() : type;
}

Int random_integer(Random& random, std::size_t width) {
  const Int most = std::numeric_limits<Int>::max() >> (64 - 8 * width);
  if (random.one_in(4)) return random.one_in(2) ? most : -most - 1;
  return random.between(-100, 100);
}

Int128 random_decimal(Random& random, int precision) {
  Int128 value = 0;
  for (auto left = random.between(0, precision); left > 0; --left) value = value * 10 + random.between(0, 9);
  if (random.one_in(8)) value = power_of_ten(precision) - 1;
  return random.one_in(2) ? value : -value;
}

template <class T>
T random_floating(Random& random) {
  using Limits = std::numeric_limits<T>;
  const std::array special{
      Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity(), Limits::max(), Limits::min(), T{0}, -T{0}};
  if (random.one_in(4)) return special[random.up_to(special.size()) - 1];
  return static_cast<T>(random.between(-9999, 9999)) / 7;
}

std::string random_characters(Random& random) {
  const Lines pieces{"a", "word", "\"", ",", "\n", "é", "a b", "\\", "null", "1.50", "a piece that is long"};
  std::string text;
  for (auto left = random.between(0, 3); left > 0; --left) text += pieces[random.up_to(std::ssize(pieces)) - 1];
  return text;
}

std::string random_bytes(Random& random) {
  std::string bytes(random.up_to(20) - 1, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random.between(0, 255));
  return bytes;
}

Int random_ticks(Random& random, const DataType& type) {
  const Int seconds = type.id() == TypeId::time ? random.between(0, 86'399) : random.between(-9e9, 9e9);
  const auto steps = static_cast<Int>(power_of_ten(type.precision()));
  return seconds * type.ticks_per_second() + random.between(0, steps - 1) * (type.ticks_per_second() / steps);
}

void append_random_value(Random& random, Column& column);

void append_random_map(Random& random, Column& map) {
  // One entry at most, unless keys are easy to keep apart.
  const bool texts = map.child(0).type().holds_characters();
  for (auto left = random.between(0, texts ? 3 : 1); left > 0; --left) {
    if (texts) map.child(0).append_text(random_characters(random) + std::to_string(left));
    else append_random_value(random, map.child(0));
    if (map.type().id() == TypeId::multiset) map.child(1).append_integer(random.between(1, 5));
    else append_random_value(random, map.child(1));
  }
  map.finish_list();
}

void append_random_value(Random& random, Column& column) {
  const DataType& type = column.type();
  if (type.nullable() && random.one_in(5)) return column.append_null();
  switch (type.id()) {
    case TypeId::null: return column.append_null();
    case TypeId::boolean: return column.append_boolean(random.one_in(2));
    case TypeId::float32: return column.append(random_floating<float>(random));
    case TypeId::float64: return column.append(random_floating<double>(random));
    case TypeId::decimal: return column.append(random_decimal(random, type.precision()));
    case TypeId::character:
    case TypeId::varchar: return column.append_text(random_characters(random));
    case TypeId::binary:
    case TypeId::varbinary: return column.append_text(random_bytes(random));
    case TypeId::date: return column.append_integer(random.between(-700'000, 2'900'000));
    case TypeId::time:
    case TypeId::timestamp:
    case TypeId::timestamp_ltz: return column.append_integer(random_ticks(random, type));
    case TypeId::array:
      for (auto left = random.between(0, 3); left > 0; --left) append_random_value(random, column.child(0));
      return column.finish_list();
    case TypeId::map:
    case TypeId::multiset: return append_random_map(random, column);
    case TypeId::row:
      for (std::size_t i = 0; i < type.fields().size(); ++i) append_random_value(random, column.child(i));
      return column.finish_row();
    default: return column.append_integer(random_integer(random, type.width()));
  }
}

}  // namespace

SchemaPtr random_schema(Random& random) { return make_schema(random_fields(random, random.between(1, 5), 3)); }

std::unique_ptr<ColumnBatch> random_rows(Random& random, const SchemaPtr& schema, Int count) {
  auto batch = std::make_unique<ColumnBatch>(schema);
  for (Int row = 0; row < count; ++row) {
    for (std::size_t i = 0; i < schema->fields().size(); ++i) append_random_value(random, batch->column(i));
    batch->finish_row(row);
  }
  return batch;
}

void randomize_kinds(Random& random, ColumnBatch& batch) {
  for (RowKind& kind : batch.kinds()) kind = static_cast<RowKind>(random.between(0, 3));
}

Lines json_of(ColumnBatch& batch) {
  const auto encoder = make_encoder(Format::json, record_type(batch.schema()));
  Lines lines(batch.size());
  for (std::size_t row = 0; row < batch.size(); ++row) encoder->encode_message(batch, row, lines[row]);
  return lines;
}

Lines changes_of(ColumnBatch& batch) {
  Lines lines = json_of(batch);
  for (std::size_t row = 0; row < batch.size(); ++row)
    lines[row].insert(0, std::string{sign_of(batch.kinds()[row])} + ' ' + std::to_string(batch.times()[row]) + ' ');
  return lines;
}

std::unique_ptr<ColumnBatch> rows_from_json(const SchemaPtr& schema, const Lines& rows) {
  auto batch = std::make_unique<ColumnBatch>(schema);
  const auto decoder = make_decoder(Format::json, record_type(schema), {});
  for (const auto& row : rows) {
    if (const auto error = decoder->decode_message(row, *batch)) FAIL(error->cause);
  }
  return batch;
}
