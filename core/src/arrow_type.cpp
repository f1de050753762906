#include "arrow_type.hpp"

#include <fmt/format.h>

#include <charconv>
#include <map>

#include "weir/error.hpp"

namespace weir::detail {
namespace {

using Encoding = ArrowType::Encoding;

/// Why a type is refused. It gains the column's name on the way out.
struct UnreadableType {
  std::string cause;
};

ArrowType same_values(DataType type) {
  const std::size_t width = type.width();
  return {std::move(type), Encoding::same_values, width};
}

ArrowType scaled_up(DataType type, std::size_t width, std::int64_t multiplier) {
  return {.type = std::move(type), .encoding = Encoding::signed_integers, .width = width, .multiplier = multiplier};
}

ArrowType scaled_down(DataType type, std::int64_t divisor) {
  return {.type = std::move(type), .encoding = Encoding::signed_integers, .width = 8, .divisor = divisor};
}

const std::map<std::string_view, ArrowType>& formats_without_parameters() {
  static const std::map<std::string_view, ArrowType> formats{
      {"n", {DataType::null(), Encoding::nulls}},
      {"b", {DataType::boolean(), Encoding::bits}},
      {"c", same_values(DataType::tinyint())},
      {"s", same_values(DataType::smallint())},
      {"i", same_values(DataType::integer())},
      {"l", same_values(DataType::bigint())},
      {"C", {DataType::smallint(), Encoding::unsigned_integers, 1}},
      {"S", {DataType::integer(), Encoding::unsigned_integers, 2}},
      {"I", {DataType::bigint(), Encoding::unsigned_integers, 4}},
      {"L", {DataType::decimal(20, 0), Encoding::unsigned_integers, 8}},
      {"f", same_values(DataType::float32())},
      {"g", same_values(DataType::float64())},
      {"vu", {DataType::string(), Encoding::text_views}},
      {"vz", {DataType::bytes(), Encoding::text_views}},
      {"u", {DataType::string(), Encoding::text_offsets, 4}},
      {"U", {DataType::string(), Encoding::text_offsets, 8}},
      {"z", {DataType::bytes(), Encoding::text_offsets, 4}},
      {"Z", {DataType::bytes(), Encoding::text_offsets, 8}},
      {"tdD", same_values(DataType::date())},
      {"tdm", scaled_down(DataType::date(), 86'400'000)},
      {"tts", scaled_up(DataType::time(0), 4, 1000)},
      {"ttm", same_values(DataType::time(3))},
      {"ttu", same_values(DataType::time(6))},
      {"ttn", same_values(DataType::time(9))},
      {"tDs", scaled_up(DataType::interval_day_time(), 8, 1000)},
      {"tDm", same_values(DataType::interval_day_time())},
      {"tDu", scaled_down(DataType::interval_day_time(), 1000)},
      {"tDn", scaled_down(DataType::interval_day_time(), 1'000'000)},
      {"tiM", same_values(DataType::interval_year_month())},
      {"tiD", {DataType::interval_day_time(), Encoding::days_and_millis, 8}},
      {"tin", {DataType::interval_day_time(), Encoding::months_days_and_nanos, 16}},
  };
  return formats;
}

[[noreturn]] void refuse_format(std::string_view format) {
  static const std::map<std::string_view, std::string_view> names{{"e", "a 16-bit float"}, {"+ud", "a union"},
                                                                  {"+us", "a union"},      {"+r", "run-end encoded"},
                                                                  {"+vl", "a list view"},  {"+vL", "a list view"}};
  const auto name = names.find(format.substr(0, format.find(':')));
  throw UnreadableType{name != names.end() ? fmt::format("it is {}. Cast it to another type first.", name->second)
                                           : fmt::format("Weir does not know the Arrow format {}.", quote(format))};
}

/// The numbers after the colon, as in "d:10,2".
std::vector<int> parameters_of(std::string_view format) {
  std::vector<int> numbers;
  const char* const end = format.data() + format.size();
  for (const char* at = format.data() + format.find(':'); at != end;) {
    const auto [after, error] = std::from_chars(at + 1, end, numbers.emplace_back());
    if (error != std::errc{} || (after != end && *after != ',')) refuse_format(format);
    at = after;
  }
  return numbers;
}

int size_in(std::string_view format) {
  const auto numbers = parameters_of(format);
  if (numbers.size() != 1 || numbers[0] < 0) refuse_format(format);
  return numbers[0];
}

ArrowType read_decimal_format(std::string_view format) {
  const auto numbers = parameters_of(format);
  if (numbers.size() != 2 && numbers.size() != 3) refuse_format(format);
  const int bits = numbers.size() == 3 ? numbers[2] : 128;
  if (bits == 256) throw UnreadableType{"it is a 256-bit decimal. Cast it to one of 128 bits first."};
  const DataType type = DataType::decimal(numbers[0], numbers[1]);
  if (bits == 128) return same_values(type);
  if (bits != 32 && bits != 64) refuse_format(format);
  return {type, Encoding::signed_integers, static_cast<std::size_t>(bits / 8)};
}

/// Such as "tsu:Europe/Paris". With any zone, the values count from 1970 in UTC.
ArrowType read_timestamp_format(std::string_view format) {
  const auto unit = format.size() >= 4 && format[3] == ':' ? std::string_view{"smun"}.find(format[2]) : format.npos;
  if (unit == format.npos) refuse_format(format);
  const int precision = 3 * static_cast<int>(unit);
  const DataType type = format.size() > 4 ? DataType::timestamp_ltz(precision) : DataType::timestamp(precision);
  return precision == 0 ? scaled_up(type, 8, 1000) : same_values(type);
}

ArrowType read_flat_format(std::string_view format) {
  const auto& known = formats_without_parameters();
  if (const auto found = known.find(format); found != known.end()) return found->second;
  if (format.starts_with("d:")) return read_decimal_format(format);
  if (format.starts_with("ts")) return read_timestamp_format(format);
  if (!format.starts_with("w:")) refuse_format(format);
  const int size = size_in(format);
  return {DataType::binary(size), Encoding::text_of_one_size, static_cast<std::size_t>(size)};
}

ArrowType read_arrow_type(const ArrowSchema& schema, const std::string& path, int depth);

ArrowType read_nested_type(const ArrowSchema& schema, const std::string& path, int depth) {
  const std::string_view format = schema.format;
  const bool of_one_size = format.starts_with("+w:");
  const bool is_list = format == "+l" || format == "+L" || of_one_size;
  if (!is_list && format != "+m" && format != "+s") refuse_format(format);
  if (format != "+s" && schema.n_children != 1) throw UnreadableType{"a list or map must have one child."};

  std::vector<ArrowType> children;
  std::vector<Field> fields;
  for (const ArrowSchema* child : std::span{schema.children, static_cast<std::size_t>(schema.n_children)}) {
    const std::string name = child->name != nullptr ? child->name : "";
    const std::string child_path = path.empty() ? name : fmt::format("{}.{}", path, name);
    children.push_back(read_arrow_type(*child, child_path, depth + 1));
    fields.push_back({name, children.back().type});
  }
  const auto nested = [&](DataType type, Encoding encoding, int width) {
    return ArrowType{.type = std::move(type),
                     .encoding = encoding,
                     .width = static_cast<std::size_t>(width),
                     .children = std::move(children)};
  };
  if (format == "+s") return nested(DataType::row(std::move(fields)), Encoding::fields, 0);
  const DataType& item = fields[0].type;
  if (of_one_size) return nested(DataType::array(item), Encoding::lists_of_one_size, size_in(format));
  if (is_list) return nested(DataType::array(item), Encoding::list_offsets, format == "+L" ? 8 : 4);
  if (item.id() != TypeId::row || item.fields().size() != 2)
    throw UnreadableType{"a map's entries must be structs of a key and a value."};
  return nested(DataType::map(item.fields()[0].type, item.fields()[1].type), Encoding::list_offsets, 4);
}

ArrowType read_dictionary_type(const ArrowSchema& schema, const std::string& path, int depth) {
  const std::string_view format = schema.format;
  if (format.size() != 1 || format.find_first_of("csilCSIL") != 0)
    throw UnreadableType{"a dictionary's indices must be integers."};
  ArrowType indices = read_flat_format(format);
  indices.type = DataType::integer();
  indices.path = path;
  if (indices.encoding == Encoding::same_values && format != "i") indices.encoding = Encoding::signed_integers;
  ArrowType values = read_arrow_type(*schema.dictionary, path, depth + 1);
  values.type = values.type.or_null();
  return {.type = values.type, .encoding = Encoding::dictionary, .children = {indices, values}};
}

ArrowType read_any_type(const ArrowSchema& schema, const std::string& path, int depth) {
  // A map is two levels to Arrow.
  if (depth > 2 * DataType::deepest)
    throw UnreadableType{fmt::format("it is nested more than {} deep, which is the limit.", DataType::deepest)};
  if (schema.format == nullptr || schema.n_children < 0) throw UnreadableType{"its ArrowSchema is malformed."};
  if (schema.dictionary != nullptr) return read_dictionary_type(schema, path, depth);
  return schema.format[0] == '+' ? read_nested_type(schema, path, depth) : read_flat_format(schema.format);
}

/// What goes wrong in a child is already worded, and passes through.
struct RefusedColumn {
  std::string message;
};

ArrowType read_arrow_type(const ArrowSchema& schema, const std::string& path, int depth) {
  const auto refusal = [&](std::string_view cause) {
    const std::string subject = depth == 0 ? "the Arrow schema" : "the Arrow column " + quote(path);
    return RefusedColumn{fmt::format("{} cannot be read: {}", subject, cause)};
  };
  try {
    ArrowType result = read_any_type(schema, path, depth);
    result.path = path;
    const bool nullable = (schema.flags & ARROW_FLAG_NULLABLE) != 0 || result.type.id() == TypeId::null;
    if (!nullable) result.type = result.type.not_null();
    return result;
  } catch (const UnreadableType& error) {
    throw refusal(error.cause);
  } catch (const UsageError& error) {
    throw refusal(error.what());
  }
}

}  // namespace

ArrowType read_arrow_schema(const ArrowSchema& schema) {
  if (schema.release == nullptr) throw UsageError{"the Arrow schema has been released."};
  if (schema.format == nullptr || std::string_view{schema.format} != "+s")
    throw UsageError{"the Arrow data is not a table: its type must be a struct, with a field for each column."};
  try {
    return read_arrow_type(schema, "", 0);
  } catch (const RefusedColumn& error) {
    throw UsageError{error.message};
  }
}

}  // namespace weir::detail
