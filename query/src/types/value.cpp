#include "value.hpp"

#include <cmath>

#include "weir/detail/entry_address.hpp"

namespace weir::detail::query {
namespace {

double real_at(const Column& column, std::size_t row) {
  return column.type().id() == TypeId::float32 ? column.values<float>()[row] : column.values<double>()[row];
}

Value::List children_at(const Column& column, std::size_t row) {
  Value::List values;
  for (const Column& child : column.children()) values.push_back(value_at(child, row));
  return values;
}

void append_children(Column& column, const Value& values) {
  for (std::size_t i = 0; i < column.children().size(); ++i) append_value(column.child(i), values.items()[i]);
}

void append_ascending(std::string& out, const Column& column, std::size_t row) {
  const TypeId id = column.type().id();
  if (column.layout() == Layout::bits) {
    out += static_cast<char>(column.boolean(row));
  } else if (id == TypeId::float32 || id == TypeId::float64) {
    const double real = real_at(column, row);
    const auto bits = std::bit_cast<std::int64_t>(std::isnan(real) ? std::nan("") : real + 0.0);
    append_sort_key(out, bits < 0 ? bits ^ max_time : bits);
  } else if (id == TypeId::decimal) {
    const Int128 decimal = column.values<Int128>()[row];
    append_sort_key(out, static_cast<std::int64_t>(decimal >> 64));
    put_big_endian(out, static_cast<std::uint64_t>(decimal));
  } else if (column.layout() == Layout::fixed) {
    append_sort_key(out, column.integer(row));
  } else if (column.layout() == Layout::text) {
    std::string_view text = column.text(row);
    for (std::size_t zero = 0; (zero = text.find('\0')) != std::string_view::npos; text.remove_prefix(zero + 1))
      out.append(text.substr(0, zero + 1)) += '\1';
    out += text;
    out.append(2, '\0');
  } else if (column.layout() == Layout::fields) {
    for (const Column& child : column.children()) append_sort_key(out, child, row);
  } else {
    for (std::size_t item = column.items(row).from; item < column.items(row).to; ++item) {
      out += '\1';
      for (const Column& child : column.children()) append_sort_key(out, child, item);
    }
    out += '\0';
  }
}

}  // namespace

int compare(const Value& a, const Value& b) {
  if (a.is_null() || b.is_null()) return static_cast<int>(b.is_null()) - static_cast<int>(a.is_null());
  const auto order = [](const auto& x, const auto& y) { return static_cast<int>(y < x) - static_cast<int>(x < y); };
  return std::visit(
      [&]<class T>(const T& x) {
        const T& y = std::get<T>(b.held_);
        if constexpr (std::same_as<T, Value::List>) {
          for (std::size_t i = 0; i < std::min(x.size(), y.size()); ++i) {
            if (const int found = compare(x[i], y[i]); found != 0) return found;
          }
          return order(x.size(), y.size());
        } else if constexpr (std::same_as<T, double>) {
          return std::isnan(x) || std::isnan(y) ? order(std::isnan(x), std::isnan(y)) : order(x, y);
        } else {
          return order(x, y);
        }
      },
      a.held_);
}

Value value_at(const Column& column, std::size_t row) {
  if (column.layout() == Layout::none || column.is_null(row)) return {};
  switch (column.type().id()) {
    case TypeId::boolean: return column.boolean(row);
    case TypeId::float32:
    case TypeId::float64: return real_at(column, row);
    case TypeId::decimal: return column.values<Int128>()[row];
    case TypeId::row: return children_at(column, row);
    default: break;
  }
  if (column.layout() == Layout::fixed) return column.integer(row);
  if (column.layout() == Layout::text) return std::string{column.text(row)};
  Value::List items;
  for (std::size_t item = column.items(row).from; item < column.items(row).to; ++item)
    items.push_back(column.children().size() == 1 ? value_at(column.children()[0], item) : children_at(column, item));
  return items;
}

void append_value(Column& column, const Value& value) {
  if (value.is_null()) return column.append_null();
  switch (column.type().id()) {
    case TypeId::boolean: return column.append_boolean(value.boolean());
    case TypeId::float32: return column.append(static_cast<float>(value.real()));
    case TypeId::float64: return column.append(value.real());
    case TypeId::decimal: return column.append(value.decimal());
    case TypeId::row: append_children(column, value); return column.finish_row();
    default: break;
  }
  if (column.layout() == Layout::fixed) return column.append_integer(value.integer());
  if (column.layout() == Layout::text) return column.append_text(value.text());
  for (const Value& item : value.items()) {
    if (column.children().size() == 1) append_value(column.child(0), item);
    else append_children(column, item);
  }
  column.finish_list();
}

void append_sort_key(std::string& out, std::int64_t number) {
  put_big_endian(out, static_cast<std::uint64_t>(number) ^ Address::sign_bit);
}

void append_sort_key(std::string& out, const Column& column, std::size_t row, bool descending, bool nulls_first) {
  const bool null = column.layout() == Layout::none || column.is_null(row);
  if (!null && column.layout() == Layout::fixed && column.width() == sizeof(std::int64_t) &&
      column.type().id() != TypeId::float64) {
    // The commonest sort of key, in one piece.
    const std::uint64_t ascending = column.values<std::uint64_t>()[row] ^ Address::sign_bit;
    const std::uint64_t bytes = __builtin_bswap64(descending ? ~ascending : ascending);
    std::array<char, 1 + sizeof bytes> key{static_cast<char>(nulls_first)};
    std::memcpy(key.data() + 1, &bytes, sizeof bytes);
    out.append(key.data(), key.size());
    return;
  }
  out += static_cast<char>(null != nulls_first);
  if (null) return;
  const std::size_t start = out.size();
  append_ascending(out, column, row);
  for (std::size_t i = start; descending && i < out.size(); ++i) out[i] = static_cast<char>(~out[i]);
}

}  // namespace weir::detail::query
