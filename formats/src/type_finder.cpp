#include "type_finder.hpp"

#include <fmt/format.h>

#include "formats/src/dynamic_text.hpp"
#include "formats/src/value_error.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t most_fields = 4096;

DynamicType sort_of(DynamicType type) {
  switch (type) {
    case DynamicType::no: return DynamicType::yes;
    case DynamicType::big_integer: return DynamicType::decimal;
    case DynamicType::zoned_time: return DynamicType::instant;
    case DynamicType::tuple:
    case DynamicType::set:
    case DynamicType::frozen_set: return DynamicType::list;
    default: return type;
  }
}

}  // namespace

std::optional<DynamicType> common_sort(DynamicType so_far, DynamicType next) {
  next = sort_of(next);
  if (next == DynamicType::none || next == so_far) return so_far;
  if (so_far == DynamicType::none) return next;
  // Each holds those before it.
  constexpr std::array numbers{DynamicType::integer, DynamicType::decimal, DynamicType::real};
  const auto* const widest = std::max(std::ranges::find(numbers, so_far), std::ranges::find(numbers, next));
  return widest != numbers.end() ? std::optional{*widest} : std::nullopt;
}

bool TypeFinder::see(DynamicView value) {
  const auto common = common_sort(sort_, value.type());
  if (!common)
    throw ValueError{fmt::format("is {}, where earlier rows have the type {}", describe_value(value), name_of(sort_))};
  const std::tuple before{std::exchange(sort_, *common), scale_, has_micros_};
  bool parts_changed = false;
  switch (sort_of(value.type())) {
    case DynamicType::map: parts_changed = see_fields(value); break;
    case DynamicType::decimal: see_digits(value); break;
    case DynamicType::list:
      parts_.resize(1);
      for (auto items = value.items(); !items.empty();) parts_changed |= parts_[0].see(items.take());
      break;
    case DynamicType::instant:
    case DynamicType::local_time:
    case DynamicType::time_of_day: has_micros_ = has_micros_ || value.integer() % micros_per_milli != 0; break;
    case DynamicType::duration:
      if (value.integer() % micros_per_milli != 0)
        throw ValueError{"is a timedelta with microseconds, and SQL's intervals count milliseconds"};
      break;
    default: break;
  }
  return parts_changed || before != std::tuple{sort_, scale_, has_micros_};
}

bool TypeFinder::see_fields(DynamicView map) {
  bool changed = false;
  for (auto items = map.items(); !items.empty();) {
    const DynamicView key = items.take();
    if (key.type() != DynamicType::text)
      throw ValueError{fmt::format("has a key that is {}, and no str", describe_value(key))};
    auto place = places_.find(key.text());
    if (place == places_.end()) {
      if (names_.size() == most_fields)
        throw ValueError{fmt::format("brings the number of fields past {}, which is the limit", most_fields)};
      place = places_.emplace(key.text(), names_.size()).first;
      names_.emplace_back(key.text());
      parts_.emplace_back();
      changed = true;
    }
    try {
      changed |= parts_[place->second].see(items.take());
    } catch (const ValueError& error) {
      throw ValueError{fmt::format("has a field {} that {}", quote(key.text()), error.cause)};
    }
  }
  return changed;
}

void TypeFinder::see_digits(DynamicView number) {
  const std::string_view digits = number.text();
  const auto exact = Decimal::parse(digits);
  if (!exact) throw ValueError{fmt::format("is {}, and SQL's numbers have 38 digits at most", describe_value(number))};
  // Zeros at the end count, so that 19.90 stays so.
  const auto point = digits.find('.');
  const bool plain = point != std::string_view::npos && digits.find('E') == std::string_view::npos;
  scale_ = std::clamp(plain ? static_cast<int>(digits.size() - point - 1) : exact->scale(), scale_,
                      DataType::most_decimal_digits);
}

DataType TypeFinder::type(const DataType& unknown) const {
  const int precision = has_micros_ ? 6 : 3;
  switch (sort_) {
    case DynamicType::none: return unknown;
    case DynamicType::yes: return DataType::boolean();
    case DynamicType::integer: return DataType::bigint();
    case DynamicType::real: return DataType::float64();
    case DynamicType::decimal: return DataType::decimal(DataType::most_decimal_digits, scale_);
    case DynamicType::instant: return DataType::timestamp_ltz(precision);
    case DynamicType::local_time: return DataType::timestamp(precision);
    case DynamicType::date: return DataType::date();
    case DynamicType::time_of_day: return DataType::time(precision);
    case DynamicType::duration: return DataType::interval_day_time();
    case DynamicType::bytes: return DataType::bytes();
    case DynamicType::list: return DataType::array(parts_[0].type(unknown));
    case DynamicType::map: {
      std::vector<Field> fields;
      fields.reserve(names_.size());
      for (const std::string& name : names_) fields.push_back({name, parts_[fields.size()].type(unknown)});
      return DataType::row(std::move(fields));
    }
    default: return DataType::string();
  }
}

}  // namespace weir::detail
