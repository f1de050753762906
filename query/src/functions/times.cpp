#include <cmath>

#include "function.hpp"
#include "weir/detail/operator.hpp"

namespace weir::detail::query {
namespace {

/// A unit is some months or some milliseconds.
struct TimeUnitLength {
  std::int64_t months = 0;
  Millis millis = 0;
};

TimeUnitLength length_of_unit(const Call& call, std::size_t index) {
  static const std::map<std::string, TimeUnitLength> units{{"MILLENNIUM", {12'000}},
                                                           {"CENTURY", {1200}},
                                                           {"DECADE", {120}},
                                                           {"YEAR", {12}},
                                                           {"QUARTER", {3}},
                                                           {"MONTH", {1}},
                                                           {"WEEK", {0, 7 * day_length}},
                                                           {"DAY", {0, day_length}},
                                                           {"HOUR", {0, hour_length}},
                                                           {"MINUTE", {0, 60'000}},
                                                           {"SECOND", {0, 1000}},
                                                           {"MILLISECOND", {0, 1}}};
  call.require(call.type(index).holds_characters());
  const std::string& unit = call.constant_at(index).text();
  if (!units.contains(unit)) throw lacking(call.place, printable(unit) + " as the unit of " + call.function.name);
  return units.at(unit);
}

std::int64_t checked_product(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) throw ValueError{"an interval is out of range"};
  return product;
}

/// For `compute(first, second)` on what two columns of whole numbers hold.
template <class Compute>
Expr on_stored_numbers(const Call& call, const DataType& result, Compute compute) {
  return call.with_kernel(result, [compute](KernelCall& rows) {
    const Values first = rows.arguments.front();
    const Values last = rows.arguments.back();
    for (std::size_t row = 0; row < rows.rows; ++row) {
      if (first.is_null(row) || last.is_null(row)) rows.out.append_null();
      else rows.out.append_integer(compute(first.column->integer(first.at(row)), last.column->integer(last.at(row))));
    }
  });
}

Expr shift_moment(Call& call, std::int64_t sign) {
  const DataType type = call.type(0);
  const bool months = call.type(1).id() == TypeId::interval_year_month;
  call.require(!months || type.id() != TypeId::time);
  // Flink keeps the milliseconds of a sum whatever the declared precision.
  const DataType result =
      type.is_timestamp() && type.precision() < 3 && !months ? *common_type(type, DataType::timestamp(3)) : type;
  return on_stored_numbers(call, result, [=](std::int64_t stored, std::int64_t length) {
    Moment moment = Moment::of(stored, type);
    if (type.id() == TypeId::date && !months) length -= length % day_length;
    moment.millis = months ? add_months(moment.millis, sign * length)
                           : saturating_add(moment.millis, checked_product(sign, length));
    return moment.stored_as(result);
  });
}

using FieldOfTime = std::int64_t (*)(Moment);

FieldOfTime field_of_time(const std::string& unit) {
  static const std::map<std::string, FieldOfTime> fields{
      {"MILLENNIUM", [](Moment at) { return (Civil::of(at).year + 999) / 1000; }},
      {"CENTURY", [](Moment at) { return (Civil::of(at).year + 99) / 100; }},
      {"DECADE", [](Moment at) { return Civil::of(at).year / 10; }},
      {"YEAR", [](Moment at) { return Civil::of(at).year; }},
      {"ISOYEAR", [](Moment at) { return Civil::of({thursday_of(at.millis)}).year; }},
      {"QUARTER", [](Moment at) -> std::int64_t { return (Civil::of(at).month + 2) / 3; }},
      {"MONTH", [](Moment at) -> std::int64_t { return Civil::of(at).month; }},
      {"WEEK", [](Moment at) -> std::int64_t { return (day_of_year(thursday_of(at.millis)) + 6) / 7; }},
      {"DAY", [](Moment at) -> std::int64_t { return Civil::of(at).day; }},
      {"DOY", [](Moment at) -> std::int64_t { return day_of_year(at.millis); }},
      {"DOW", [](Moment at) -> std::int64_t { return iso_weekday(at.millis) % 7 + 1; }},
      {"ISODOW", [](Moment at) -> std::int64_t { return iso_weekday(at.millis); }},
      {"HOUR", [](Moment at) { return floor_mod(at.millis, day_length) / hour_length; }},
      {"MINUTE", [](Moment at) { return floor_mod(at.millis, hour_length) / 60'000; }},
      {"SECOND", [](Moment at) { return floor_mod(at.millis, 60'000) / 1000; }},
      {"MILLISECOND", [](Moment at) { return floor_mod(at.millis, 1000); }},
      {"MICROSECOND", [](Moment at) { return floor_mod(at.millis, 1000) * 1000 + at.nanos / 1000; }},
      {"NANOSECOND", [](Moment at) { return floor_mod(at.millis, 1000) * nanos_per_milli + at.nanos; }},
      {"EPOCH", [](Moment at) { return floor_div(at.millis, 1000); }}};
  return fields.at(unit);
}

Expr extract_from_interval(Call& call) {
  const TimeUnitLength unit = length_of_unit(call, 0);
  const std::int64_t size = call.type(1).id() == TypeId::interval_year_month ? unit.months : unit.millis;
  call.require(size > 0);
  const std::int64_t wraps_at = unit.months == 1                 ? 12
                                : size == hour_length            ? 24
                                : size == 1000 || size == 60'000 ? 60
                                                                 : max_time;
  return call.by_values(DataType::bigint(),
                        [=](const Value::List& values) -> Value { return values[1].integer() / size % wraps_at; });
}

Expr extract(Call& call) {
  const DataType type = call.type(1);
  if (is_interval(type)) return extract_from_interval(call);
  call.require(is_moment(type));
  const std::string unit = call.constant_at(0).text();
  const Zone zone = type.id() == TypeId::timestamp_ltz && unit != "EPOCH" ? call.zone : Zone{};
  return call.with_kernel(DataType::bigint(), [type, zone, field = field_of_time(unit)](KernelCall& rows) {
    const Values times = rows.arguments[1];
    for_rows_without_nulls(rows, [&](std::size_t row) {
      const Moment moment = Moment::of(times.column->integer(times.at(row)), type);
      return field({zone.to_local(moment.millis), moment.nanos});
    });
  });
}

Millis floor_to_unit(Millis time, TimeUnitLength unit) {
  // Weeks start on Sunday.
  if (unit.months == 0) return time - floor_mod(time + (unit.millis > day_length ? 4 * day_length : 0), unit.millis);
  const Civil civil = Civil::of({time});
  // Centuries and millennia start with a year 1.
  const std::int64_t months = civil.year * 12 + civil.month - 1 - (unit.months > 120 ? 12 : 0);
  return add_months(Civil{.year = civil.year, .month = civil.month}.moment().millis, -floor_mod(months, unit.months));
}

template <bool Up>
Expr round_time(Call& call) {
  const DataType type = call.type(0);
  call.require(is_moment(type));
  const TimeUnitLength unit = length_of_unit(call, 1);
  const Zone zone = type.id() == TypeId::timestamp_ltz ? call.zone : Zone{};
  return call.by_values(type, [=](const Value::List& values) -> Value {
    const Millis time = Moment::of(values[0].integer(), type).millis;
    const Millis local = zone.to_local(time);
    Millis rounded = floor_to_unit(local, unit);
    // As in Flink, rounding up to a month or more looks only at the date.
    if (Up && rounded != (unit.months > 0 ? local - floor_mod(local, day_length) : local))
      rounded = add_months(rounded, unit.months) + unit.millis;
    const bool within_a_day = unit.months == 0 && unit.millis < day_length;
    return Moment{within_a_day ? time + (rounded - local) : zone.from_local(rounded)}.stored_as(type);
  });
}

Expr add_units(Call& call) {
  const TimeUnitLength unit = length_of_unit(call, 0);
  call.require(is_integer(call.type(1)) && is_moment(call.type(2)));
  if (call.type(2).id() == TypeId::date && unit.months == 0 && unit.millis < day_length)
    call.convert(2, DataType::timestamp(0));
  const Expr one = unit.months > 0 ? constant(unit.months, DataType::interval_year_month())
                                   : constant(unit.millis, DataType::interval_day_time());
  return call.of("+", {call.arguments[2], call.of("*", {one, call.arguments[1]})});
}

std::int64_t months_between_days(Millis from, Millis to) {
  if (to < from) return -months_between_days(to, from);
  const Civil first = Civil::of({from});
  const Civil last = Civil::of({to});
  const std::int64_t months = (last.year - first.year) * 12 + last.month - first.month;
  return add_months(from, months) > to ? months - 1 : months;
}

/// As in Flink, the times of day count only if the days fit exactly, and then in one direction.
std::int64_t months_between(Millis from, Millis to) {
  const Millis first_day = from - floor_mod(from, day_length);
  const Millis last_day = to - floor_mod(to, day_length);
  const std::int64_t months = months_between_days(first_day, last_day);
  return add_months(first_day, months) == last_day && to - last_day < from - first_day ? months - 1 : months;
}

Expr count_units(Call& call) {
  const TimeUnitLength unit = length_of_unit(call, 0);
  const DataType type = call.unify({1, 2});
  call.require(is_moment(type));
  return call.by_values(DataType::integer(), [=](const Value::List& values) -> Value {
    const Millis from = Moment::of(values[1].integer(), type).millis;
    const Millis to = Moment::of(values[2].integer(), type).millis;
    return unit.months > 0 ? months_between(from, to) / unit.months
                           : saturating_add(to, -std::max(from, -max_time)) / unit.millis;
  });
}

Expr overlaps(Call& call) {
  std::array<Expr, 2> starts;
  std::array<Expr, 2> ends;
  for (const std::size_t side : {0, 1}) {
    call.require(call.type(side).id() == TypeId::row && call.type(side).fields().size() == 2);
    Exprs bounds{field_of(call.arguments[side], 0), field_of(call.arguments[side], 1)};
    if (is_interval(bounds[1]->type)) bounds[1] = call.of("+", bounds);
    const Expr in_order = call.of("<=", bounds);
    starts[side] = call.of("IF", {in_order, bounds[0], bounds[1]});
    ends[side] = call.of("IF", {in_order, bounds[1], bounds[0]});
  }
  return all_of({call.of(">=", {ends[0], starts[1]}), call.of(">=", {ends[1], starts[0]})});
}

void add_clocks(FunctionTable& table) {
  const auto now = [](Call& call) {
    const auto kernel = [](KernelCall& rows) {
      std::ranges::fill(rows.out.extend<Millis>(rows.rows),
                        (rows.context != nullptr ? rows.context->clock : system_clock()).wall());
    };
    return call.with_kernel(DataType::timestamp_ltz(3), kernel, Expression::Variation::each_call);
  };
  const auto now_as = [](DataType type) {
    return [type](Call& call) { return cast(call.of("NOW", {}), type, call.zone); };
  };
  table.add("NOW CURRENT_TIMESTAMP CURRENT_ROW_TIMESTAMP", "", "The present instant", now);
  table.add("PROCTIME", "", "The present time, as a column for windows, joins and orders in processing time", now);
  table.add("LOCALTIMESTAMP", "", "The present in the local zone. It is written without brackets.",
            now_as(DataType::timestamp(3)));
  table.add("CURRENT_DATE", "", "Today in the local zone", now_as(DataType::date()));
  table.add("CURRENT_TIME LOCALTIME", "", "The time of day in the local zone", now_as(DataType::time(0)));
  table.add("CURRENT_WATERMARK", "time", "The watermark of that event time, or NULL before the first", [](Call& call) {
    call.require(call.type(0).is_timestamp());
    const auto kernel = [](KernelCall& rows) {
      const bool known = rows.context != nullptr && rows.context->watermark != min_time;
      for (std::size_t row = 0; row < rows.rows; ++row)
        append_value(rows.out, known ? rows.context->watermark : Value{});
    };
    const DataType type = call.type(0).id() == TypeId::timestamp ? DataType::timestamp(3) : DataType::timestamp_ltz(3);
    return call.with_kernel(type, kernel, Expression::Variation::watermark);
  });
}

}  // namespace

Expr time_arithmetic(Call& call, char sign) {
  const bool commutes = sign == '+' || sign == '*';
  if (commutes && (is_moment(call.type(1)) || is_numeric(call.type(0))))
    std::swap(call.arguments[0], call.arguments[1]);
  const DataType type = call.type(0);
  const std::int64_t direction = sign == '-' ? -1 : 1;
  if (sign == '+' || sign == '-') {
    if (is_moment(type) && is_moment(call.type(1)))
      throw Mistake{call.place, "two times cannot be added or subtracted. Use TIMESTAMPDIFF(unit, from, to)."};
    call.require(is_interval(call.type(1)) && (is_moment(type) || type == call.type(1)));
    if (is_moment(type)) return shift_moment(call, direction);
    return on_stored_numbers(
        call, type, [=](std::int64_t a, std::int64_t b) { return saturating_add(a, checked_product(direction, b)); });
  }
  call.require(sign != '%' && is_interval(type) && is_numeric(call.type(1)));
  if (sign == '*' && is_integer(call.type(1))) return on_stored_numbers(call, type, checked_product);
  call.convert(1, DataType::float64());
  return call.by_values(type, [sign](const Value::List& values) -> Value {
    const auto length = static_cast<double>(values[0].integer());
    const double scaled = sign == '*' ? length * values[1].real() : length / values[1].real();
    if (!(std::abs(scaled) < 0x1p62)) throw ValueError{"an interval is out of range"};
    return static_cast<std::int64_t>(scaled);
  });
}

void add_times(FunctionTable& table) {
  add_clocks(table);
  table.add(
      "EXTRACT", "unit, time",
      "Written `EXTRACT(unit FROM time)`. The units are those of intervals, and DOW, DOY, ISODOW, ISOYEAR and EPOCH.",
      extract);
  const std::array<const char*, 3> fields[]{{"YEAR", "YEAR", "Its year"},
                                            {"QUARTER", "QUARTER", "Its quarter, from 1"},
                                            {"MONTH", "MONTH", "Its month, from 1"},
                                            {"WEEK", "WEEK", "Its ISO week"},
                                            {"DAYOFYEAR", "DOY", "Its day of the year"},
                                            {"DAYOFMONTH", "DAY", "Its day of the month"},
                                            {"DAYOFWEEK", "DOW", "Its day of the week, from 1 for Sunday"},
                                            {"HOUR", "HOUR", "Its hour"},
                                            {"MINUTE", "MINUTE", "Its minute"},
                                            {"SECOND", "SECOND", "Its second"}};
  for (const auto& [name, unit, help] : fields) {
    table.add(name, "time", help, [field = text_constant(unit)](Call& call) {
      call.require(is_moment(call.type(0)) || is_interval(call.type(0)));
      return call.of("EXTRACT", {field, call.arguments[0]});
    });
  }
  table.add("FLOOR TO", "time, unit", "", round_time</*Up=*/false>);
  table.add("CEIL TO", "time, unit", "", round_time</*Up=*/true>);
  table.add("TIMESTAMPADD", "unit, count, time", "So many units later", add_units);
  table.add("TIMESTAMPDIFF", "unit, from, to", "How many whole units lie between them", count_units);
  table.add("OVERLAPS", "period, period", "", overlaps);
}

}  // namespace weir::detail::query
