#include "column_text.hpp"

#include <fmt/compile.h>

#include <array>
#include <boost/beast/core/detail/base64.hpp>
#include <cmath>

#include "core/src/decimal_text.hpp"
#include "text.hpp"
#include "weir/text_format.hpp"

namespace weir::detail {
namespace {

/// For a value that is neither NULL nor nested.
bool is_json_string(const Column& column, std::size_t row) {
  switch (column.type().id()) {
    case TypeId::float32: return !std::isfinite(column.values<float>()[row]);
    case TypeId::float64: return !std::isfinite(column.values<double>()[row]);
    case TypeId::date:
    case TypeId::time:
    case TypeId::timestamp:
    case TypeId::timestamp_ltz: return true;
    default: return column.layout() == Layout::text;
  }
}

template <class T>
void write_floating(std::string& out, T number) {
  if (std::isnan(number)) {
    out += "NaN";
  } else if (std::isinf(number)) {
    out += number > 0 ? "Infinity" : "-Infinity";
  } else {
    std::array<char, 32> room{};
    const std::string_view text{room.data(), fmt::format_to(room.data(), FMT_COMPILE("{}"), number)};
    out += text;
    if (text.find_first_of(".e") == npos) out += ".0";
  }
}

// Dates and times are cut from what `append_time` writes, which ends so.
constexpr std::string_view iso_clock = "T00:00:00.000Z";
constexpr std::string_view iso_fraction = ".000Z";

void write_date(std::string& out, std::int64_t days) {
  append_time(out, days * 86'400'000);
  out.resize(out.size() - iso_clock.size());
}

/// Writes a TIME or a timestamp.
void write_instant(std::string& out, const DataType& type, std::int64_t ticks) {
  const std::int64_t per_second = type.ticks_per_second();
  const std::int64_t per_milli = per_second / 1000;
  const std::size_t start = out.size();
  append_time(out, ticks / per_milli - (ticks % per_milli < 0 ? 1 : 0));
  const std::size_t separator = out.size() - iso_clock.size();
  out[separator] = ' ';
  out.resize(out.size() - iso_fraction.size());
  if (type.id() == TypeId::time) out.erase(start, separator + 1 - start);
  if (type.precision() > 0) {
    // A leading 1 keeps the fraction's zeros.
    const fmt::format_int fraction{per_second + floor_mod(ticks, per_second)};
    out.append(1, '.').append(fraction.data() + 1, static_cast<std::size_t>(type.precision()));
  }
  if (type.id() == TypeId::timestamp_ltz) out += 'Z';
}

void write_single_value(std::string& out, const Column& column, std::size_t row) {
  switch (column.type().id()) {
    case TypeId::boolean: out += column.boolean(row) ? "true" : "false"; break;
    case TypeId::float32: write_floating(out, column.values<float>()[row]); break;
    case TypeId::float64: write_floating(out, column.values<double>()[row]); break;
    case TypeId::decimal: write_decimal(out, column.values<Int128>()[row], column.type().scale()); break;
    case TypeId::character:
    case TypeId::varchar: out += column.text(row); break;
    case TypeId::binary:
    case TypeId::varbinary: write_base64(out, column.text(row)); break;
    case TypeId::date: write_date(out, column.integer(row)); break;
    case TypeId::time:
    case TypeId::timestamp:
    case TypeId::timestamp_ltz: write_instant(out, column.type(), column.integer(row)); break;
    default: {
      const fmt::format_int digits{column.integer(row)};
      out.append(digits.data(), digits.size());
    }
  }
}

void write_as_json_string(std::string& out, const Column& column, std::size_t row) {
  if (column.type().holds_characters()) return write_json_string(out, column.text(row));
  out += '"';
  write_single_value(out, column, row);
  out += '"';
}

void write_separated(std::string& out, std::string_view brackets, Column::Items items, auto write_item) {
  out += brackets.front();
  for (std::size_t item = items.from; item < items.to; ++item) {
    if (item > items.from) out += ',';
    write_item(item);
  }
  out += brackets.back();
}

void write_map(std::string& out, const Column& keys, const Column& values, Column::Items entries) {
  bool keys_are_names = !keys.type().is_nested();
  for (std::size_t entry = entries.from; entry < entries.to; ++entry) {
    if (keys.is_null(entry)) keys_are_names = false;
  }
  write_separated(out, keys_are_names ? "{}" : "[]", entries, [&](std::size_t entry) {
    if (keys_are_names) {
      write_as_json_string(out, keys, entry);
      out += ':';
      write_json(out, values, entry);
    } else {
      write_separated(out, "[]", {0, 2}, [&](std::size_t part) { write_json(out, part == 0 ? keys : values, entry); });
    }
  });
}

void write_nested_value(std::string& out, const Column& column, std::size_t row) {
  const auto children = column.children();
  if (column.type().id() == TypeId::row) {
    write_separated(out, "{}", {0, children.size()}, [&](std::size_t field) {
      write_json_string(out, column.type().fields()[field].name);
      out += ':';
      write_json(out, children[field], row);
    });
  } else if (column.type().id() == TypeId::array) {
    write_separated(out, "[]", column.items(row), [&](std::size_t item) { write_json(out, children[0], item); });
  } else {
    write_map(out, children[0], children[1], column.items(row));
  }
}

}  // namespace

void write_base64(std::string& out, std::string_view bytes) {
  namespace base64 = boost::beast::detail::base64;
  const std::size_t start = out.size();
  out.resize(start + base64::encoded_size(bytes.size()));
  base64::encode(out.data() + start, bytes.data(), bytes.size());
}

void write_json(std::string& out, const Column& column, std::size_t row) {
  if (column.is_null(row)) out += "null";
  else if (column.type().is_nested()) write_nested_value(out, column, row);
  else if (is_json_string(column, row)) write_as_json_string(out, column, row);
  else write_single_value(out, column, row);
}

void write_text(std::string& out, const Column& column, std::size_t row) {
  if (column.is_null(row)) return;
  if (column.type().is_nested()) write_nested_value(out, column, row);
  else write_single_value(out, column, row);
}

}  // namespace weir::detail
