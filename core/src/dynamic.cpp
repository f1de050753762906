#include "dynamic.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "weir/error.hpp"

namespace weir::detail {
namespace {

/// Types that are compared with each other have the same.
DynamicType family_of(DynamicType type) {
  switch (type) {
    case DynamicType::no:
    case DynamicType::yes:
    case DynamicType::real:
    case DynamicType::decimal:
    case DynamicType::big_integer: return DynamicType::integer;
    case DynamicType::zoned_time: return DynamicType::instant;
    default: return type;
  }
}

template <class T>
int order_of(const T& a, const T& b) {
  return static_cast<int>(b < a) - static_cast<int>(a < b);
}

std::optional<Decimal> as_decimal(DynamicView number) {
  if (number.type() == DynamicType::integer) return Decimal{number.integer()};
  return number.type() >= DynamicType::decimal ? Decimal::parse(number.text()) : std::nullopt;
}

long double as_long_double(DynamicView number) {
  if (number.type() == DynamicType::integer) return static_cast<long double>(number.integer());
  if (number.type() == DynamicType::real) return number.real();
  if (number.type() < DynamicType::integer) return number.type() == DynamicType::yes ? 1 : 0;
  long double nearest = NAN;
  std::from_chars(number.text().data(), number.text().data() + number.text().size(), nearest);
  return nearest;
}

int compare_numbers(DynamicView a, DynamicView b) {
  if (a.type() == DynamicType::integer && b.type() == DynamicType::integer) return order_of(a.integer(), b.integer());
  if (const auto left = as_decimal(a), right = as_decimal(b); left && right) return order_of(*left, *right);
  const long double left = as_long_double(a);
  const long double right = as_long_double(b);
  return std::isnan(left) || std::isnan(right) ? order_of(std::isnan(left), std::isnan(right)) : order_of(left, right);
}

void add_as_key(Dynamic& key, DynamicView value);

/// The order of a set's items, or a map's entries, must not matter.
void add_items_as_key(Dynamic& key, DynamicView container) {
  std::vector<Dynamic> entries;
  for (auto items = container.items(); !items.empty();) {
    add_as_key(entries.emplace_back(), items.take());
    if (container.type() == DynamicType::map) add_as_key(entries.back(), items.take());
  }
  if (container.type() >= DynamicType::set) std::ranges::sort(entries, {}, &Dynamic::bytes);
  const std::size_t opened = key.open(container.type());
  for (const Dynamic& entry : entries) key.bytes += entry.bytes;
  key.close(opened);
}

void add_as_key(Dynamic& key, DynamicView value) {
  const DynamicType type = value.type();
  const auto exact = type == DynamicType::decimal ? Decimal::parse(value.text()) : std::nullopt;
  if (value.has_items()) add_items_as_key(key, value);
  else if (type == DynamicType::zoned_time) key.add_integer(value.integer(), DynamicType::instant);
  else if (exact && exact->scale() == 0) key.add_whole_number(exact->to_string());
  else if (exact) key.add_text(exact->to_string(), DynamicType::decimal);
  else if (type == DynamicType::real && std::isnan(value.real())) key.add_real(NAN);
  else if (type == DynamicType::real && std::abs(value.real()) < 0x1p63 && std::trunc(value.real()) == value.real())
    key.add_integer(static_cast<std::int64_t>(value.real()));
  else if (type == DynamicType::opaque)
    throw Error{
        "a key holds an object that only pickle can save, and equal objects may pickle differently. Use plain values."};
  else key.add(value);
}

}  // namespace

void Dynamic::add_zoned_time(std::int64_t instant, std::int64_t offset) {
  if (offset == 0) add_integer(instant, DynamicType::instant);
  else add_text(to_bytes(std::pair{instant, offset}), DynamicType::zoned_time);
}

void Dynamic::add_millis(Millis time) {
  std::int64_t micros = 0;
  if (__builtin_mul_overflow(time, micros_per_milli, &micros)) micros = time < 0 ? min_time : max_time;
  add_integer(micros, DynamicType::instant);
}

void Dynamic::add_whole_number(std::string_view digits) {
  std::int64_t number = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), number).ec == std::errc{}) add_integer(number);
  else add_text(digits, DynamicType::big_integer);
}

void Dynamic::close(std::size_t opened) {
  if (bytes.size() - opened > UINT32_MAX) throw Error{"a value is larger than 4 GiB, which is the limit."};
  const auto length = static_cast<std::uint32_t>(bytes.size() - opened);
  std::memcpy(bytes.data() + opened - sizeof length, &length, sizeof length);
}

bool operator<(const Dynamic& a, const Dynamic& b) { return compare(a.view(), b.view()) < 0; }

int compare(DynamicView a, DynamicView b) {
  const DynamicType family = family_of(a.type());
  if (family != family_of(b.type())) return order_of(family, family_of(b.type()));
  if (family == DynamicType::none) return 0;
  if (family == DynamicType::integer) return compare_numbers(a, b);
  if (family < DynamicType::text) return order_of(a.integer(), b.integer());
  if (!a.has_items()) return order_of(a.text(), b.text());
  auto left = a.items();
  auto right = b.items();
  while (!left.empty() && !right.empty()) {
    if (const int order = compare(left.take(), right.take()); order != 0) return order;
  }
  return order_of(right.empty(), left.empty());
}

bool are_comparable(DynamicView a, DynamicView b) {
  return family_of(a.type()) == family_of(b.type()) && a.type() != DynamicType::opaque;
}

void make_key(Dynamic& value) {
  if (value.type() == DynamicType::text || value.type() == DynamicType::integer) return;
  Dynamic key;
  add_as_key(key, value.view());
  value = std::move(key);
}

std::optional<Millis> millis_of(DynamicView time) {
  if (time.type() == DynamicType::date) return time.integer() * (micros_per_day / micros_per_milli);
  if (family_of(time.type()) != DynamicType::instant && time.type() != DynamicType::local_time) return std::nullopt;
  const std::int64_t micros = time.integer();
  if (micros == min_time || micros == max_time) return micros;
  return (micros - floor_mod(micros, micros_per_milli)) / micros_per_milli;
}

std::string_view name_of(DynamicType type) {
  constexpr std::array names{
      "None",     "bool",   "bool",      "int",   "float", "datetime",  "datetime without a zone",
      "date",     "time",   "timedelta", "str",   "bytes", "Decimal",   "int",
      "datetime", "object", "list",      "tuple", "set",   "frozenset", "dict"};
  return names.at(static_cast<std::size_t>(type));
}

}  // namespace weir::detail
