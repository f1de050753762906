#include "clickhouse_type.hpp"

#include <fmt/format.h>

#include <charconv>

#include "formats/src/column_fitter.hpp"
#include "formats/src/text.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

using Sort = ClickHouseType::Sort;

const std::map<std::string, ClickHouseType, std::less<>>& plain_types() {
  static const auto all = [] {
    const auto of = [](Sort sort, std::size_t width, DataType type, bool is_signed = true) {
      return ClickHouseType{.sort = sort, .width = width, .is_signed = is_signed, .type = std::move(type)};
    };
    std::map<std::string, ClickHouseType, std::less<>> types{
        {"Bool", of(Sort::integer, 1, DataType::boolean())},
        {"Float32", of(Sort::floating, 4, DataType::float32())},
        {"Float64", of(Sort::floating, 8, DataType::float64())},
        {"String", of(Sort::string, 0, DataType::string())},
        {"UUID", of(Sort::uuid, 16, DataType::string())},
        {"IPv4", of(Sort::ipv4, 4, DataType::string())},
        {"IPv6", of(Sort::ipv6, 16, DataType::string())},
        {"Date", of(Sort::integer, 2, DataType::date(), false)},
        {"Date32", of(Sort::integer, 4, DataType::date())},
        {"DateTime", of(Sort::integer, 4, DataType::timestamp_ltz(0), false)}};
    for (std::size_t bits = 8; bits <= 256; bits *= 2) {
      const DataType wide = DataType::decimal(DataType::most_decimal_digits, 0);
      types[fmt::format("Int{}", bits)] = of(Sort::integer, bits / 8, bits <= 64 ? DataType::bigint() : wide);
      types[fmt::format("UInt{}", bits)] = of(Sort::integer, bits / 8, bits < 64 ? DataType::bigint() : wide, false);
    }
    return types;
  }();
  return all;
}

int number_in(std::string_view text) {
  int number = 0;
  text = trim(text);
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

ClickHouseType decimal_type(int precision, int scale) {
  const std::size_t width = precision <= 9 ? 4 : precision <= 18 ? 8 : precision <= 38 ? 16 : 32;
  return {.width = width, .type = DataType::decimal(std::min(precision, DataType::most_decimal_digits), scale)};
}

ClickHouseType enum_type(std::size_t width, std::span<const std::string_view> symbols) {
  ClickHouseType type{.sort = Sort::enumeration, .width = width, .type = DataType::string()};
  for (const std::string_view symbol : symbols) {
    const std::size_t equals = symbol.rfind('=');
    type.symbols[clickhouse_unquoted(trim(symbol.substr(0, equals)))] = number_in(symbol.substr(equals + 1));
  }
  return type;
}

ClickHouseType nested_type(Sort sort, std::span<const std::string_view> parts) {
  ClickHouseType type{.sort = sort};
  for (std::string_view part : parts) {
    const std::size_t name_end = part.starts_with('`') ? part.find("` ", 1) + 1 : part.find_first_of(" (");
    if (name_end < part.size() && part[name_end] == ' ') {
      type.part_names.push_back(clickhouse_unquoted(part.substr(0, name_end)));
      part.remove_prefix(name_end + 1);
    }
    type.parts.push_back(ClickHouseType::parse(part));
  }
  return type;
}

ClickHouseType parse_unnamed(std::string_view text) {
  const std::string_view word = text.substr(0, text.find('('));
  if (const auto plain = plain_types().find(word); plain != plain_types().end()) return plain->second;
  const auto given = clickhouse_list(text.substr(std::min(word.size() + 1, text.size())));
  if (given.size() == 1 && word == "Nullable") {
    ClickHouseType type = ClickHouseType::parse(given[0]);
    type.nullable = true;
    return type;
  }
  if (!given.empty()) {
    if (word == "LowCardinality" || word == "SimpleAggregateFunction") return ClickHouseType::parse(given.back());
    if (word == "DateTime64") return {.width = 8, .type = DataType::timestamp_ltz(number_in(given[0]))};
    if (word == "Decimal") return decimal_type(number_in(given[0]), number_in(given.back()));
    if (word == "Enum8" || word == "Enum16") return enum_type(word == "Enum8" ? 1 : 2, given);
    if (word == "Array") return nested_type(Sort::array, given);
    if (word == "Map" && given.size() == 2) return nested_type(Sort::map, given);
    if (word == "Tuple") return nested_type(Sort::tuple, given);
    if (word == "FixedString")
      return {.sort = Sort::fixed_string,
              .width = static_cast<std::size_t>(number_in(given[0])),
              .type = DataType::string()};
  }
  throw ValueError{"has the type " + printable(text) + ", which Weir cannot write"};
}

std::string present_type_for(const DataType& type, bool is_current) {
  std::vector<std::string> parts;
  for (const Field& field : type.fields()) {
    const bool is_key = type.layout() == Layout::list && parts.size() + 1 < type.fields().size();
    parts.push_back((type.id() == TypeId::row && is_current ? clickhouse_quoted(field.name) + ' ' : "") +
                    clickhouse_type_for(is_key ? field.type.not_null() : field.type, is_current));
  }
  switch (type.id()) {
    case TypeId::boolean: return is_current ? "Bool" : "UInt8";
    case TypeId::float32: return "Float32";
    case TypeId::float64: return "Float64";
    case TypeId::decimal: return fmt::format("Decimal({}, {})", type.precision(), type.scale());
    case TypeId::date: return is_current ? "Date32" : "Date";
    case TypeId::timestamp:
    case TypeId::timestamp_ltz:
      return is_current ? fmt::format("DateTime64({}, 'UTC')", type.precision()) : "DateTime('UTC')";
    case TypeId::array: return fmt::format("Array({})", parts[0]);
    case TypeId::map:
    case TypeId::multiset: return is_current ? fmt::format("Map({})", fmt::join(parts, ", ")) : "String";
    case TypeId::row: return fmt::format("Tuple({})", fmt::join(parts, ", "));
    default:
      return type.layout() == Layout::fixed && type.id() != TypeId::time ? fmt::format("Int{}", 8 * type.width())
                                                                         : "String";
  }
}

}  // namespace

ClickHouseType ClickHouseType::parse(std::string_view text) {
  ClickHouseType type = parse_unnamed(trim(text));
  type.name = trim(text);
  return type;
}

DataType ClickHouseType::type_for(const DataType& source) const {
  if (parts.empty()) {
    const bool is_whole = type.id() == TypeId::bigint || (type.id() == TypeId::decimal && name.find("Int") != npos);
    const bool as_it_is = (is_whole && (source.id() == TypeId::boolean || is_integer_type(source))) ||
                          ((sort == Sort::string || sort == Sort::fixed_string) && source.layout() == Layout::text) ||
                          (sort == Sort::enumeration && is_integer_type(source));
    return as_it_is ? source.or_null() : type;
  }
  const auto given = source.fields();
  std::vector<Field> fields;
  for (const ClickHouseType& part : parts) {
    const std::size_t i = fields.size();
    const auto place = part_names.size() == parts.size() ? find_name(given, part_names[i]) : std::optional{i};
    const bool has_source = place && *place < given.size();
    fields.push_back({has_source              ? given[*place].name
                      : i < part_names.size() ? part_names[i]
                                              : fmt::format("f{}", i),
                      part.type_for(has_source ? given[*place].type : DataType::null())});
  }
  if (sort == Sort::tuple) return DataType::row(std::move(fields));
  return sort == Sort::array ? DataType::array(fields[0].type) : DataType::map(fields[0].type, fields[1].type);
}

std::string clickhouse_type_for(const DataType& type, bool is_current) {
  const std::string present = present_type_for(type, is_current);
  return type.nullable() && (!type.is_nested() || present == "String") ? "Nullable(" + present + ')' : present;
}

std::string clickhouse_quoted(std::string_view text, char quote_mark) {
  std::string quoted{quote_mark};
  for (const char c : text) {
    if (c == '\\' || c == quote_mark) quoted += '\\';
    quoted += c;
  }
  return quoted + quote_mark;
}

std::string clickhouse_unquoted(std::string_view text) {
  if (text.size() < 2 || (text[0] != '`' && text[0] != '\'')) return std::string{text};
  std::string plain;
  for (std::size_t i = 1; i + 1 < text.size(); ++i) {
    const bool escaped = text[i] == '\\';
    const char c = text[escaped ? ++i : i];
    plain += escaped && c == 'n' ? '\n' : escaped && c == 't' ? '\t' : c;
  }
  return plain;
}

std::vector<std::string_view> clickhouse_list(std::string_view text) {
  std::vector<std::string_view> items;
  std::size_t start = 0;
  int depth = 0;
  char open_quote = 0;
  for (std::size_t i = 0; i <= text.size() && depth >= 0; ++i) {
    const char c = i < text.size() ? text[i] : ')';
    if (open_quote != 0) {
      if (c == '\\') ++i;
      else if (c == open_quote) open_quote = 0;
      continue;
    }
    if (c == '`' || c == '\'') open_quote = c;
    depth += c == '(' ? 1 : c == ')' ? -1 : 0;
    if (depth >= 0 && (depth > 0 || c != ',')) continue;
    if (const auto item = trim(text.substr(start, i - start)); !item.empty()) items.push_back(item);
    start = i + 1;
  }
  return items;
}

}  // namespace weir::detail
