// Values in ClickHouse's format RowBinary.

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <boost/uuid/string_generator.hpp>

#include "clickhouse_type.hpp"
#include "formats/src/column_text.hpp"
#include "formats/src/value_error.hpp"
#include "weir/detail/codec.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

[[noreturn]] void refuse_for(const ClickHouseType& type, const Column& column, std::size_t row) {
  std::string text;
  write_text(text, column, row);
  throw ValueError{fmt::format("does not fit {}: {}", printable(type.name), quote(text))};
}

/// A time counts in units of its precision, and a decimal in those of its scale.
Int128 count_in(const Column& column, std::size_t row) {
  const DataType& type = column.type();
  if (type.id() == TypeId::boolean) return column.boolean(row) ? 1 : 0;
  if (type.id() == TypeId::decimal) return column.values<Int128>()[row];
  if (!type.is_timestamp()) return column.integer(row);
  return column.integer(row) / (type.ticks_per_second() / static_cast<std::int64_t>(power_of_ten(type.precision())));
}

bool write_integer(std::string& out, const ClickHouseType& type, Int128 value) {
  const std::size_t bytes = std::min(type.width, sizeof value);
  const Int128 above = value >> std::min<std::size_t>(8 * bytes - (type.is_signed ? 1 : 0), 127);
  out.append(reinterpret_cast<const char*>(&value), bytes).append(type.width - bytes, value < 0 ? '\xff' : '\0');
  return above == 0 || (above == -1 && type.is_signed);
}

bool write_symbol(std::string& out, const ClickHouseType& type, const Column& column, std::size_t row) {
  const auto found = column.layout() == Layout::text ? type.symbols.find(column.text(row))
                                                     : std::ranges::find(type.symbols, column.integer(row),
                                                                         [](const auto& each) { return each.second; });
  return found != type.symbols.end() && write_integer(out, type, found->second);
}

/// As two little-endian halves.
bool write_uuid(std::string& out, std::string_view text) {
  try {
    boost::uuids::uuid id = boost::uuids::string_generator{}(text.begin(), text.end());
    std::reverse(id.begin(), id.begin() + 8);
    std::reverse(id.begin() + 8, id.end());
    out.append(id.begin(), id.end());
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

bool write_ip_address(std::string& out, const ClickHouseType& type, std::string text) {
  const bool is_v4 = type.sort == ClickHouseType::Sort::ipv4;
  if (!is_v4 && text.find(':') == std::string::npos) text.insert(0, "::ffff:");
  std::string bytes(type.width, '\0');
  if (inet_pton(is_v4 ? AF_INET : AF_INET6, text.c_str(), bytes.data()) != 1) return false;
  if (is_v4) std::ranges::reverse(bytes);
  out += bytes;
  return true;
}

/// False if it does not fit.
bool write_present(std::string& out, const ClickHouseType& type, const Column& column, std::size_t row) {
  switch (type.sort) {
    case ClickHouseType::Sort::integer: return write_integer(out, type, count_in(column, row));
    case ClickHouseType::Sort::enumeration: return write_symbol(out, type, column, row);
    case ClickHouseType::Sort::uuid: return write_uuid(out, column.text(row));
    case ClickHouseType::Sort::ipv4:
    case ClickHouseType::Sort::ipv6: return write_ip_address(out, type, std::string{column.text(row)});
    case ClickHouseType::Sort::floating: out.append(column.parts().values.data() + row * type.width, type.width); break;
    case ClickHouseType::Sort::string:
      put_length(out, column.text(row).size());
      out += column.text(row);
      break;
    case ClickHouseType::Sort::fixed_string:
      if (column.text(row).size() > type.width) return false;
      out.append(column.text(row)).append(type.width - column.text(row).size(), '\0');
      break;
    default: {
      const bool is_tuple = type.sort == ClickHouseType::Sort::tuple;
      const Column::Items items = is_tuple ? Column::Items{row, row + 1} : column.items(row);
      if (!is_tuple) put_length(out, items.size());
      for (std::size_t item = items.from; item < items.to; ++item) {
        for (std::size_t i = 0; i < type.parts.size(); ++i) type.parts[i].write(out, column.children()[i], item);
      }
    }
  }
  return true;
}

}  // namespace

void ClickHouseType::write(std::string& out, const Column& column, std::size_t row) const {
  if (column.is_null(row)) {
    // No nested type can be Nullable.
    if (!nullable && parts.empty()) throw ValueError{"is NULL, and its type is " + printable(name)};
    return write_blank(out);
  }
  if (nullable) out += '\0';
  if (!write_present(out, *this, column, row)) refuse_for(*this, column, row);
}

void ClickHouseType::write_blank(std::string& out) const {
  if (nullable) {
    out += '\1';
  } else if (sort == Sort::tuple) {
    for (const ClickHouseType& part : parts) part.write_blank(out);
  } else if (sort == Sort::enumeration) {
    write_integer(out, *this, symbols.begin()->second);
  } else {
    out.append(std::max<std::size_t>(width, 1), '\0');
  }
}

}  // namespace weir::detail
