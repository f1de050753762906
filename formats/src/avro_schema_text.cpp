#include <fmt/format.h>

#include <algorithm>

#include "avro_schema.hpp"
#include "text.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

bool is_avro_name(std::string_view name) {
  const auto allowed = [](char c) {
    return c == '_' || is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  };
  return !name.empty() && !is_digit(name[0]) && std::ranges::all_of(name, allowed);
}

std::string logical_type(std::string_view base, std::string_view name) {
  return fmt::format(R"({{"type":"{}","logicalType":"{}"}})", base, name);
}

class AvroSchemaWriter {
public:
  explicit AvroSchemaWriter(AvroTimestamps timestamps) : timestamps_{timestamps} {}

  /// A record within it is called `name`, if that is free.
  std::string text_of(const DataType& type, const std::string& name) {
    const std::string present = text_of_present(type, name);
    return type.nullable() && type.id() != TypeId::null ? R"(["null",)" + present + ']' : present;
  }

private:
  std::string text_of_present(const DataType& type, const std::string& name) {
    switch (type.id()) {
      case TypeId::null: return R"("null")";
      case TypeId::boolean: return R"("boolean")";
      case TypeId::tinyint:
      case TypeId::smallint:
      case TypeId::integer:
      case TypeId::interval_year_month: return R"("int")";
      case TypeId::bigint:
      case TypeId::interval_day_time: return R"("long")";
      case TypeId::float32: return R"("float")";
      case TypeId::float64: return R"("double")";
      case TypeId::character:
      case TypeId::varchar: return R"("string")";
      case TypeId::binary:
      case TypeId::varbinary: return R"("bytes")";
      case TypeId::decimal:
        return fmt::format(R"({{"type":"bytes","logicalType":"decimal","precision":{},"scale":{}}})", type.precision(),
                           type.scale());
      case TypeId::date: return logical_type("int", "date");
      case TypeId::time:
      case TypeId::timestamp:
      case TypeId::timestamp_ltz: return text_of_time(type);
      case TypeId::array: return fmt::format(R"({{"type":"array","items":{}}})", text_of(type.fields()[0].type, name));
      case TypeId::map:
      case TypeId::multiset:
        if (!type.fields()[0].type.holds_characters())
          throw UsageError{"Avro cannot hold " + type.or_null().text() + ", as its maps' keys are strings."};
        return fmt::format(R"({{"type":"map","values":{}}})", text_of(type.fields()[1].type, name));
      case TypeId::row: break;
    }
    return text_of_record(type, name);
  }

  std::string text_of_time(const DataType& type) const {
    const std::string unit = type.precision() <= 3 ? "millis" : type.precision() <= 6 ? "micros" : "nanos";
    if (type.id() == TypeId::time) {
      if (unit == "nanos") throw UsageError{"Avro's times of day have 6 decimals at most. Cast to TIME(6)."};
      return logical_type(unit == "millis" ? "int" : "long", "time-" + unit);
    }
    const bool local = type.id() == TypeId::timestamp && timestamps_ == AvroTimestamps::local;
    return logical_type("long", (local ? "local-timestamp-" : "timestamp-") + unit);
  }

  std::string text_of_record(const DataType& type, std::string name) {
    while (std::ranges::count(names_, name) > 0) name += '_';
    names_.push_back(name);
    std::vector<std::string> fields;
    for (const Field& field : type.fields()) {
      if (!is_avro_name(field.name))
        throw UsageError{"Avro cannot name a field " + quote(field.name) + ". Use only letters, digits and _."};
      fields.push_back(fmt::format(R"({{"name":"{}","type":{}{}}})", field.name,
                                   text_of(field.type, name + '_' + field.name),
                                   field.type.nullable() ? R"(,"default":null)" : ""));
    }
    return fmt::format(R"({{"type":"record","name":"{}","namespace":"org.apache.flink.avro.generated","fields":[{}]}})",
                       name, fmt::join(fields, ","));
  }

  AvroTimestamps timestamps_;
  std::vector<std::string> names_;
};

}  // namespace

std::string avro_schema_text(const DataType& type, AvroTimestamps timestamps) {
  return AvroSchemaWriter{timestamps}.text_of(type, "record");
}

}  // namespace weir::detail
