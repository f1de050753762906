
#include "function.hpp"
#include "query/src/types/time_text.hpp"

namespace weir::detail::query {
namespace {

using Written = std::string_view;

constexpr auto usual_pattern = "yyyy-MM-dd HH:mm:ss";

/// A constant pattern is checked at once.
LastMade<TimePattern> pattern_at(Call& call, std::size_t index) {
  call.default_to(index, std::string{usual_pattern}, DataType::string());
  call.coerce(index, DataType::string());
  LastMade<TimePattern> pattern;
  if (!call.arguments[index]->value.is_null()) pattern.of(call.arguments[index]->value.text());
  return pattern;
}

/// Neighbouring rows mostly have the same text, which is then written once.
struct TimeFormatter {
  DataType type;
  Zone zone;
  LastMade<TimePattern> pattern;

  void operator()(KernelCall& call) {
    const TypedValues<std::int64_t> times{call.arguments[0]};
    const TypedValues<Written> spellings{call.arguments[1]};
    const bool one_pattern = call.arguments[1].mask == 0;
    const bool in_millis = type.precision() <= 3;
    const bool in_utc = zone.name() == "UTC";
    std::string text;
    // The local times from `start` up to `end` have that text, under this offset.
    Millis start = 0;
    Millis end = 0;
    Millis offset = 0;
    for_rows_without_nulls(call, [&](std::size_t row) -> Written {
      const Moment moment = in_millis ? Moment{times[row]} : Moment::of(times[row], type);
      const Millis local = in_utc ? moment.millis : zone.to_local(moment.millis);
      if (local >= start && local < end && local - moment.millis == offset) return text;
      offset = local - moment.millis;
      pattern.of(spellings[row]).write(text.erase(), {local, moment.nanos}, offset);
      const Millis period = one_pattern ? pattern.last().resolution() : 0;
      start = period > 0 ? local - floor_mod(local, period) : 0;
      end = saturating_add(start, period);
      return text;
    });
  }
};

Expr format_time_by_pattern(Call& call) {
  if (call.type(0).holds_characters())
    call.arguments[0] = cast(call.arguments[0], DataType::timestamp(3), call.zone, call.place, OnBadValue::give_null);
  if (!call.type(0).is_timestamp()) call.coerce(0, DataType::timestamp(3));
  const Zone zone = call.type(0).id() == TypeId::timestamp_ltz ? call.zone : Zone{};
  return call.with_kernel(DataType::string(), TimeFormatter{call.type(0), zone, pattern_at(call, 1)});
}

Expr parse_timestamp(Call& call) {
  call.coerce(0, DataType::string());
  if (call.size() == 1)
    return cast(call.arguments[0], DataType::timestamp(3), call.zone, call.place, OnBadValue::give_null);
  auto parse = [pattern = pattern_at(call, 1)](Written text, Written spelling) mutable {
    const auto parsed = pattern.of(spelling).read(text, /*lenient=*/false);
    const auto moment = parsed ? parsed->local : read_timestamp(text);
    return moment ? std::optional{moment->millis} : std::nullopt;
  };
  return call.typed(parse, DataType::timestamp(3));
}

Expr parse_date(Call& call) {
  call.coerce(0, DataType::string());
  if (call.size() == 1) return cast(call.arguments[0], DataType::date(), call.zone, call.place, OnBadValue::give_null);
  auto parse = [pattern = pattern_at(call, 1)](Written text, Written spelling) mutable {
    const auto parsed = pattern.of(spelling).read(text, /*lenient=*/true);
    return parsed ? std::optional{static_cast<std::int32_t>(floor_div(parsed->local.millis, day_length))}
                  : std::nullopt;
  };
  return call.typed(parse, DataType::date());
}

Expr instant_of_epoch(Call& call) {
  call.default_to(1, 3, DataType::integer());
  call.require(is_integer(call.type(1)));
  const std::int64_t precision = call.constant_at(1).integer();
  if (precision != 0 && precision != 3)
    throw Mistake{call.place, "the precision of TO_TIMESTAMP_LTZ is 0 for seconds, or 3 for milliseconds."};
  // The years 0 to 9999. Doubles hold all those milliseconds exactly.
  constexpr Millis first = -62'167'219'200'000;
  constexpr Millis last = 253'402'300'799'999;
  if (is_integer(call.type(0)) && precision == 3) {
    const auto as_it_is = [](std::int64_t time, std::int64_t /*precision*/) {
      return time >= first && time <= last ? std::optional{time} : std::nullopt;
    };
    return call.typed(as_it_is, DataType::timestamp_ltz(3));
  }
  auto instant = [factor = precision == 0 ? 1000.0 : 1.0](double number, std::int64_t /*precision*/) {
    const double time = number * factor;
    return time >= double{first} && time <= double{last} ? std::optional{static_cast<Millis>(time)} : std::nullopt;
  };
  return call.typed(instant, DataType::timestamp_ltz(3));
}

Expr parse_instant(Call& call) {
  if (!call.type(0).holds_characters()) return instant_of_epoch(call);
  const bool usual = call.size() == 1;
  auto pattern = pattern_at(call, 1);
  call.default_to(2, std::string{"UTC"}, DataType::string());
  auto parse = [pattern, usual, zone = LastMade<Zone>{}](Written text, Written spelling,
                                                         Written zone_name) mutable -> std::optional<Millis> {
    auto parsed = pattern.of(spelling).read(text, /*lenient=*/false);
    if (const auto plain = usual ? read_timestamp(text) : std::nullopt) parsed = {*plain};
    if (!parsed) return std::nullopt;
    return parsed->offset ? parsed->local.millis - *parsed->offset
                          : zone.of(zone_name).from_local(parsed->local.millis);
  };
  return call.typed(parse, DataType::timestamp_ltz(3));
}

Expr epoch_seconds(Call& call) {
  if (call.size() == 0) return call.of("EXTRACT", {text_constant("EPOCH"), call.of("NOW", {})});
  auto pattern = pattern_at(call, 1);
  return call.typed([pattern, zone = call.zone](Written text, Written spelling) mutable {
    const auto parsed = pattern.of(spelling).read(text, /*lenient=*/true);
    if (!parsed) return min_time;
    return (parsed->offset ? parsed->local.millis - *parsed->offset : zone.from_local(parsed->local.millis)) / 1000;
  });
}

}  // namespace

void add_time_texts(FunctionTable& table) {
  table.add("DATE_FORMAT", "time, pattern", "As text, by a Java pattern such as 'yyyy-MM-dd HH:mm'",
            format_time_by_pattern);
  table.add("TO_TIMESTAMP", "text[, pattern]", "The timestamp that it spells, or NULL", parse_timestamp);
  table.add("TO_DATE", "text[, pattern]", "The date that it spells, or NULL", parse_date);
  table.add("TO_TIMESTAMP_LTZ", "value[, precision or pattern, zone]",
            "The instant of a number since 1970, or of a text. That is in UTC unless a zone is named.", parse_instant);
  table.add("UNIX_TIMESTAMP", "[text, pattern]", "The seconds since 1970 of now, or of a local time", epoch_seconds);
  table.add("FROM_UNIXTIME", "seconds[, pattern]", "The local time then, as text", [](Call& call) {
    pattern_at(call, 1);
    return call.of("DATE_FORMAT", {call.of("TO_TIMESTAMP_LTZ", {call.arguments[0], constant(0, DataType::integer())}),
                                   call.arguments[1]});
  });
  table.add("CONVERT_TZ", "text, from, to", "A time in one zone as it is in another", [](Call& call) {
    return call.typed([pattern = TimePattern{usual_pattern}, from = LastMade<Zone>{}, to = LastMade<Zone>{}](
                          Written text, Written from_name, Written to_name) mutable -> std::optional<std::string> {
      const auto parsed = pattern.read(text, /*lenient=*/true);
      if (!parsed) return std::nullopt;
      std::string converted;
      pattern.write(converted, {to.of(to_name).to_local(from.of(from_name).from_local(parsed->local.millis))}, 0);
      return converted;
    });
  });
}

}  // namespace weir::detail::query
