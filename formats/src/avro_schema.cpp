#include "avro_schema.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <map>

#include "weir/error.hpp"

namespace weir::detail {
namespace {

using AvroKind = AvroType::Kind;
using SchemaJson = simdjson::dom::element;

/// A short schema can name a type many times over, at each of many levels.
constexpr std::size_t largest_extent = 100'000;

const std::map<std::string_view, AvroType>& avro_primitives() {
  static const std::map<std::string_view, AvroType> types{
      {"null", {AvroKind::null, DataType::null()}},        {"boolean", {AvroKind::boolean, DataType::boolean()}},
      {"int", {AvroKind::integer, DataType::integer()}},   {"long", {AvroKind::integer, DataType::bigint()}},
      {"float", {AvroKind::float32, DataType::float32()}}, {"double", {AvroKind::float64, DataType::float64()}},
      {"bytes", {AvroKind::bytes, DataType::bytes()}},     {"string", {AvroKind::string, DataType::string()}}};
  return types;
}

/// Avro's logical types of integers, and the names that Debezium gives in their place.
const std::map<std::string_view, DataType>& avro_times() {
  static const std::map<std::string_view, DataType> types{{"date", DataType::date()},
                                                          {"time-millis", DataType::time(3)},
                                                          {"time-micros", DataType::time(6)},
                                                          {"timestamp-millis", DataType::timestamp_ltz(3)},
                                                          {"timestamp-micros", DataType::timestamp_ltz(6)},
                                                          {"timestamp-nanos", DataType::timestamp_ltz(9)},
                                                          {"local-timestamp-millis", DataType::timestamp(3)},
                                                          {"local-timestamp-micros", DataType::timestamp(6)},
                                                          {"local-timestamp-nanos", DataType::timestamp(9)},
                                                          {"io.debezium.time.Date", DataType::date()},
                                                          {"io.debezium.time.Time", DataType::time(3)},
                                                          {"io.debezium.time.MicroTime", DataType::time(6)},
                                                          {"io.debezium.time.NanoTime", DataType::time(9)},
                                                          {"io.debezium.time.Timestamp", DataType::timestamp(3)},
                                                          {"io.debezium.time.MicroTimestamp", DataType::timestamp(6)},
                                                          {"io.debezium.time.NanoTimestamp", DataType::timestamp(9)}};
  return types;
}

template <class T>
T attribute_or(SchemaJson json, std::string_view name, T otherwise) {
  T value{};
  return json[name].get(value) == simdjson::SUCCESS ? value : otherwise;
}

template <class T>
T attribute(SchemaJson json, std::string_view name) {
  T value{};
  if (json[name].get(value) != simdjson::SUCCESS) throw ValueError{"a type lacks a valid " + quote(name)};
  return value;
}

/// As the specification says, one that is unknown or does not fit is passed over.
void apply_logical_type(SchemaJson json, AvroType& type) {
  const auto logical = attribute_or(json, "logicalType", attribute_or<std::string_view>(json, "connect.name", ""));
  if (const auto time = avro_times().find(logical); time != avro_times().end() && type.kind == AvroKind::integer)
    type.type = time->second;
  if (logical != "decimal" || (type.kind != AvroKind::bytes && type.kind != AvroKind::fixed)) return;
  // Kafka Connect declares 64 digits where it does not know how many.
  const auto precision =
      std::min<std::int64_t>(attribute_or<std::int64_t>(json, "precision", 0), DataType::most_decimal_digits);
  const auto scale = attribute_or<std::int64_t>(json, "scale", 0);
  if (precision > 0 && scale >= 0 && scale <= precision)
    type.type = DataType::decimal(static_cast<int>(precision), static_cast<int>(scale));
}

class AvroSchemaParser {
public:
  AvroTypePtr parse_text(std::string_view text) {
    simdjson::dom::parser parser;
    SchemaJson json;
    if (parser.parse(simdjson::padded_string{text}).get(json) != simdjson::SUCCESS) throw ValueError{"it is not JSON"};
    return parse(json, "");
  }

private:
  AvroTypePtr parse(SchemaJson json, const std::string& space) {
    if (json.is_string()) return find(json.get_string().value(), space);
    if (json.is_array()) return finished(parse_union(json.get_array().value(), space));
    const auto inner = attribute<SchemaJson>(json, "type");
    if (!inner.is_string()) return parse(inner, space);
    const std::string_view kind = inner.get_string().value();
    if (kind == "record" || kind == "error" || kind == "enum" || kind == "fixed") return parse_named(json, kind, space);
    if (kind == "array" || kind == "map") {
      const AvroTypePtr item = parse(attribute<SchemaJson>(json, kind == "map" ? "values" : "items"), space);
      return finished({.kind = kind == "map" ? AvroKind::map : AvroKind::array,
                       .type = kind == "map" ? DataType::map(DataType::string().not_null(), item->type)
                                             : DataType::array(item->type),
                       .name = std::string{kind},
                       .members = {item}});
    }
    if (!avro_primitives().contains(kind)) return find(kind, space);
    AvroType type = *find(kind, space);
    apply_logical_type(json, type);
    return finished(std::move(type));
  }

  AvroTypePtr find(std::string_view name, const std::string& space) const {
    if (const auto primitive = avro_primitives().find(name); primitive != avro_primitives().end()) {
      AvroType type = primitive->second;
      type.name = name;
      return finished(std::move(type));
    }
    auto found = named_.find(fmt::format("{}.{}", space, name));
    if (found == named_.end()) found = named_.find(std::string{name});
    if (found == named_.end()) throw ValueError{"it has the unknown type " + quote(name)};
    if (!found->second) throw ValueError{"the type " + quote(name) + " holds itself, which no column can"};
    return found->second;
  }

  AvroTypePtr parse_named(SchemaJson json, std::string_view kind, std::string_view space) {
    std::string full_name{attribute<std::string_view>(json, "name")};
    space = attribute_or(json, "namespace", space);
    if (full_name.find('.') == std::string::npos && !space.empty()) full_name = fmt::format("{}.{}", space, full_name);
    const std::size_t after_dot = full_name.rfind('.') + 1;
    AvroType type{.name = full_name.substr(after_dot)};
    named_[full_name] = nullptr;
    if (kind == "enum") parse_symbols(json, type);
    else if (kind == "fixed") parse_size(json, type);
    else parse_fields(json, full_name.substr(0, std::max<std::size_t>(after_dot, 1) - 1), type);
    return named_[full_name] = finished(std::move(type));
  }

  static void parse_symbols(SchemaJson json, AvroType& type) {
    type.kind = AvroKind::enumeration;
    type.type = DataType::string();
    for (const SchemaJson symbol : attribute<simdjson::dom::array>(json, "symbols")) {
      if (!symbol.is_string()) throw ValueError{"a symbol of an enum is no string"};
      type.symbols.emplace_back(symbol.get_string().value());
    }
  }

  static void parse_size(SchemaJson json, AvroType& type) {
    type.kind = AvroKind::fixed;
    type.size = attribute<std::uint64_t>(json, "size");
    type.type = DataType::binary(static_cast<int>(std::clamp<std::size_t>(type.size, 1, DataType::longest)));
    apply_logical_type(json, type);
  }

  void parse_fields(SchemaJson json, const std::string& space, AvroType& type) {
    std::vector<Field> fields;
    for (const SchemaJson field : attribute<simdjson::dom::array>(json, "fields")) {
      type.members.push_back(parse(attribute<SchemaJson>(field, "type"), space));
      fields.push_back({std::string{attribute<std::string_view>(field, "name")}, type.members.back()->type});
    }
    type.kind = AvroKind::record;
    type.type = DataType::row(std::move(fields));
  }

  AvroType parse_union(simdjson::dom::array branches, const std::string& space) {
    constexpr std::size_t most_branches = 1000;
    if (branches.size() > most_branches)
      throw ValueError{fmt::format("a union has more than {} types, which is the limit", most_branches)};
    AvroType type{.kind = AvroKind::choice};
    std::vector<Field> fields;
    for (const SchemaJson branch : branches) {
      const AvroType& member = *type.members.emplace_back(parse(branch, space));
      if (member.kind == AvroKind::choice) throw ValueError{"a union holds a union"};
      if (member.kind == AvroKind::null) continue;
      const bool taken = std::ranges::count(fields, member.name, &Field::name) > 0;
      fields.push_back({taken ? member.name + std::to_string(fields.size()) : member.name, member.type.or_null()});
    }
    if (!fields.empty()) type.type = fields.size() == 1 ? fields[0].type : DataType::row(std::move(fields));
    return type;
  }

  static AvroTypePtr finished(AvroType type) {
    for (const AvroTypePtr& member : type.members) type.extent += member->extent;
    if (type.extent > largest_extent)
      throw ValueError{fmt::format("it has more than {} types within it, which is the limit", largest_extent)};
    const bool has_null = type.kind == AvroKind::choice && type.alternatives() < type.members.size();
    if (!has_null && type.type.id() != TypeId::null) type.type = type.type.not_null();
    return std::make_shared<const AvroType>(std::move(type));
  }

  /// Null while a type is being read.
  std::map<std::string, AvroTypePtr> named_;
};

}  // namespace

std::size_t AvroType::alternatives() const {
  return std::ranges::count_if(members, [](const AvroTypePtr& member) { return member->kind != Kind::null; });
}

AvroTypePtr parse_avro_schema(std::string_view json, std::span<const std::string> referenced) {
  const auto refusal = [](const std::string& cause) { return ValueError{"the Avro schema cannot be used: " + cause}; };
  try {
    AvroSchemaParser parser;
    for (const std::string& text : referenced) parser.parse_text(text);
    return parser.parse_text(json);
  } catch (const ValueError& error) {
    throw refusal(error.cause);
  } catch (const UsageError& error) {
    std::string cause = error.what();
    throw refusal(cause.erase(cause.find_last_not_of('.') + 1));
  }
}

SchemaPtr columns_of(const AvroType& type) {
  const bool is_record = type.type.id() == TypeId::row && (type.kind == AvroKind::record || type.alternatives() == 1);
  if (!is_record) return make_schema({{"value", type.type}});
  return make_schema({type.type.fields().begin(), type.type.fields().end()});
}

}  // namespace weir::detail
