#include "schema.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "invariant.hpp"
#include "text_view.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

void require_between(std::string_view what, int value, int least, int most) {
  if (value < least || value > most)
    throw UsageError{fmt::format("{} must be from {} to {}, and is {}.", what, least, most, value)};
}

std::string fields_as_sql(std::span<const Field> fields) {
  std::string text;
  for (const Field& field : fields) {
    text += text.empty() ? "`" : ", `";
    for (const char c : field.name) text.append(c == '`' ? 2 : 1, c);
    text += "` " + field.type.text();
  }
  return text;
}

}  // namespace

DataType DataType::with_length(TypeId id, int length) {
  // Zero is the length of the literal ''.
  require_between("the length of a string type", length, 0, longest);
  DataType type{id};
  type.length_ = length;
  return type;
}

DataType DataType::with_fraction(TypeId id, int precision) {
  require_between("the precision of a time", precision, 0, 9);
  DataType type{id};
  type.precision_ = static_cast<std::uint8_t>(precision);
  return type;
}

DataType DataType::with_fields(TypeId id, std::vector<Field> fields) {
  DataType type{id};
  for (const Field& field : fields) type.depth_ = std::max(type.depth_, field.type.depth_);
  ++type.depth_;
  if (type.depth_ > deepest)
    throw UsageError{fmt::format("a type is nested more than {} deep, which is the limit.", deepest)};
  type.fields_ = std::make_shared<const std::vector<Field>>(std::move(fields));
  return type;
}

DataType DataType::decimal(int precision, int scale) {
  require_between("the precision of a DECIMAL", precision, 1, most_decimal_digits);
  require_between("the scale of this DECIMAL", scale, 0, precision);
  DataType type{TypeId::decimal};
  type.precision_ = static_cast<std::uint8_t>(precision);
  type.scale_ = static_cast<std::uint8_t>(scale);
  return type;
}

DataType DataType::character(int length) { return with_length(TypeId::character, length); }
DataType DataType::varchar(int length) { return with_length(TypeId::varchar, length); }
DataType DataType::binary(int length) { return with_length(TypeId::binary, length); }
DataType DataType::varbinary(int length) { return with_length(TypeId::varbinary, length); }
DataType DataType::time(int precision) { return with_fraction(TypeId::time, precision); }
DataType DataType::timestamp(int precision) { return with_fraction(TypeId::timestamp, precision); }
DataType DataType::timestamp_ltz(int precision) { return with_fraction(TypeId::timestamp_ltz, precision); }
DataType DataType::array(DataType element) { return with_fields(TypeId::array, {{"element", std::move(element)}}); }

DataType DataType::map(DataType key, DataType value) {
  return with_fields(TypeId::map, {{"key", std::move(key)}, {"value", std::move(value)}});
}

DataType DataType::multiset(DataType element) {
  return with_fields(TypeId::multiset, {{"key", std::move(element)}, {"value", integer().not_null()}});
}

DataType DataType::row(std::vector<Field> fields) {
  std::set<std::string_view> names;
  for (const Field& field : fields) {
    if (!names.insert(field.name).second)
      throw UsageError{"two fields are named " + quote(field.name) + ". Rename one of them."};
  }
  return with_fields(TypeId::row, std::move(fields));
}

DataType DataType::not_null() const {
  if (id_ == TypeId::null) throw UsageError{"the type NULL cannot be NOT NULL."};
  DataType type = *this;
  type.nullable_ = false;
  return type;
}

DataType DataType::or_null() const {
  DataType type = *this;
  type.nullable_ = true;
  return type;
}

std::span<const Field> DataType::fields() const { return fields_ ? std::span{*fields_} : std::span<const Field>{}; }

Layout DataType::layout() const {
  switch (id_) {
    case TypeId::null: return Layout::none;
    case TypeId::boolean: return Layout::bits;
    case TypeId::character:
    case TypeId::varchar:
    case TypeId::binary:
    case TypeId::varbinary: return Layout::text;
    case TypeId::array:
    case TypeId::map:
    case TypeId::multiset: return Layout::list;
    case TypeId::row: return Layout::fields;
    default: return Layout::fixed;
  }
}

std::size_t DataType::width() const {
  switch (id_) {
    case TypeId::tinyint: return 1;
    case TypeId::smallint: return 2;
    case TypeId::integer:
    case TypeId::float32:
    case TypeId::date:
    case TypeId::interval_year_month: return 4;
    case TypeId::time: return precision_ <= 3 ? 4 : 8;
    case TypeId::bigint:
    case TypeId::float64:
    case TypeId::timestamp:
    case TypeId::timestamp_ltz:
    case TypeId::interval_day_time: return 8;
    case TypeId::decimal: return sizeof(Int128);
    default: return layout() == Layout::text ? sizeof(TextView) : 0;
  }
}

std::int64_t DataType::ticks_per_second() const {
  if (precision_ <= 3) return 1000;
  return precision_ <= 6 ? 1'000'000 : 1'000'000'000;
}

std::string DataType::text() const { return text_without_nullability() + (nullable_ ? "" : " NOT NULL"); }

std::string DataType::text_without_nullability() const {
  switch (id_) {
    case TypeId::null: return "NULL";
    case TypeId::boolean: return "BOOLEAN";
    case TypeId::tinyint: return "TINYINT";
    case TypeId::smallint: return "SMALLINT";
    case TypeId::integer: return "INT";
    case TypeId::bigint: return "BIGINT";
    case TypeId::float32: return "FLOAT";
    case TypeId::float64: return "DOUBLE";
    case TypeId::decimal: return fmt::format("DECIMAL({}, {})", precision(), scale());
    case TypeId::character: return fmt::format("CHAR({})", length_);
    case TypeId::varchar: return length_ == longest ? "STRING" : fmt::format("VARCHAR({})", length_);
    case TypeId::binary: return fmt::format("BINARY({})", length_);
    case TypeId::varbinary: return length_ == longest ? "BYTES" : fmt::format("VARBINARY({})", length_);
    case TypeId::date: return "DATE";
    case TypeId::time: return fmt::format("TIME({})", precision());
    case TypeId::timestamp: return fmt::format("TIMESTAMP({})", precision());
    case TypeId::timestamp_ltz: return fmt::format("TIMESTAMP_LTZ({})", precision());
    case TypeId::interval_year_month: return "INTERVAL YEAR TO MONTH";
    case TypeId::interval_day_time: return "INTERVAL DAY TO SECOND(3)";
    case TypeId::array: return fmt::format("ARRAY<{}>", fields()[0].type.text());
    case TypeId::map: return fmt::format("MAP<{}, {}>", fields()[0].type.text(), fields()[1].type.text());
    case TypeId::multiset: return fmt::format("MULTISET<{}>", fields()[0].type.text());
    case TypeId::row: return fmt::format("ROW<{}>", fields_as_sql(fields()));
  }
  throw_broken_invariant("every type has a name", std::source_location::current());
}

bool operator==(const DataType& a, const DataType& b) {
  const auto head = [](const DataType& type) {
    return std::tie(type.id_, type.nullable_, type.precision_, type.scale_, type.length_);
  };
  return head(a) == head(b) && std::ranges::equal(a.fields(), b.fields());
}

std::optional<std::size_t> Schema::find(std::string_view name) const {
  const auto all = fields();
  const auto found = std::ranges::find(all, name, &Field::name);
  if (found == all.end()) return std::nullopt;
  return found - all.begin();
}

SchemaPtr make_schema(std::vector<Field> fields) { return std::make_shared<const Schema>(std::move(fields)); }

}  // namespace weir::detail
