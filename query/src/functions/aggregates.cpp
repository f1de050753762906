#include <fmt/format.h>

#include <cmath>

#include "aggregate.hpp"

namespace weir::detail::query {
namespace {

Expr sum_of(AggregateUse& use, const Expr& value) { return use.compute(sum_aggregate(value->type), value); }
Expr count_of(AggregateUse& use, const Expr& value) { return use.compute(count_aggregate(), value); }

Expr count_rows(AggregateUse& use) {
  Call& call = use.call;
  const auto never_null = [](const Expr& value) { return is_constant(value) && !value->value.is_null(); };
  if (call.size() == 0) return count_of(use, nullptr);
  if (call.size() == 1) return count_of(use, call.arguments[0]);
  Exprs unknown;
  for (const Expr& argument : call.arguments) {
    if (!never_null(argument)) unknown.push_back(call.of("IS NULL", {argument}));
  }
  return count_of(use,
                  call.of("IF", {any_of(unknown), constant({}, DataType::null()), call.of("ROW", call.arguments)}));
}

/// The widest type of its family, in which sums are kept.
Expr widened(Call& call) {
  const DataType& type = call.type(0);
  call.require(is_numeric(type));
  return is_decimal(type)
             ? call.arguments[0]
             : cast(call.arguments[0], is_integer(type) ? DataType::bigint() : DataType::float64(), call.zone);
}

Expr average(AggregateUse& use) {
  const Expr value = widened(use.call);
  const Expr mean = use.call.of("$MEAN", {sum_of(use, value), count_of(use, value)});
  return is_decimal(mean->type) ? mean : cast(mean, use.call.type(0), use.call.zone, use.call.place);
}

/// As Flink computes it, from the sums of the values and of their squares.
template <bool Sample, bool Root>
Expr spread(AggregateUse& use) {
  Call& call = use.call;
  const Expr value = is_decimal(call.type(0)) ? cast(call.arguments[0], DataType::float64(), call.zone) : widened(call);
  const Expr sum = sum_of(use, value);
  const Expr count = count_of(use, value);
  const Expr squares = sum_of(use, call.of("*", {value, value}));
  const Expr zero = constant(0, DataType::bigint());
  const Expr deviations =
      call.of("GREATEST", {call.of("-", {squares, call.of("/", {call.of("*", {sum, sum}), count})}), zero});
  const Expr divisor =
      Sample ? call.of("NULLIF", {call.of("-", {count, constant(1, DataType::bigint())}), zero}) : count;
  const Expr variance = call.of("/", {deviations, divisor});
  const DataType type = is_decimal(call.type(0))
                            ? DataType::decimal(DataType::most_decimal_digits, std::max(call.type(0).scale(), 6))
                            : call.type(0);
  return cast(Root ? call.of("SQRT", {variance}) : variance, type, call.zone, call.place);
}

Expr list_texts(AggregateUse& use) {
  Call& call = use.call;
  call.default_to(1, std::string{","}, DataType::string());
  call.require(call.type(0).holds_characters() && call.type(1).holds_characters());
  const std::string separator = call.constant_at(1).text();
  const auto join = [separator](const Value::List& values) -> Value {
    std::string text;
    for (const Value& value : values) text.append(&value == values.data() ? "" : separator).append(value.text());
    return values.empty() ? Value{} : text;
  };
  return use.compute(listing_aggregate("LISTAGG " + quote(separator), call.type(0), DataType::string(), join),
                     call.arguments[0]);
}

Expr list_values(AggregateUse& use) {
  const DataType& type = use.call.type(0);
  Aggregate aggregate =
      listing_aggregate(use.ignores_nulls ? "ARRAY_AGG IGNORE NULLS" : "ARRAY_AGG", type, DataType::array(type),
                        [](Value::List values) { return values.empty() ? Value{} : std::move(values); });
  aggregate.takes_nulls = !use.ignores_nulls;
  return use.compute(std::move(aggregate), use.call.arguments[0]);
}

Expr count_each(AggregateUse& use) {
  const DataType& type = use.call.type(0);
  const auto tally = [](const Value::List& values) -> Value {
    std::map<Value, std::int64_t> counts;
    for (const Value& value : values) ++counts[value];
    Value::List entries;
    for (const auto& [value, count] : counts) entries.emplace_back(Value::List{value, count});
    return entries;
  };
  return use.compute(listing_aggregate("COLLECT", type, DataType::multiset(type), tally), use.call.arguments[0]);
}

/// Between the two nearest values it interpolates.
Value percentile_of(Value::List& values, double share) {
  if (share < 0 || share > 1) throw ValueError{"a percentile must be from 0 to 1"};
  if (values.empty()) return {};
  const double place = share * static_cast<double>(values.size() - 1);
  const auto lower = values.begin() + static_cast<std::ptrdiff_t>(place);
  std::nth_element(values.begin(), lower, values.end());
  const double weight = place - std::floor(place);
  return weight == 0 ? *lower
                     : lower->real() * (1 - weight) + std::min_element(lower + 1, values.end())->real() * weight;
}

Expr percentile(AggregateUse& use) {
  Call& call = use.call;
  const bool several = call.type(1).id() == TypeId::array;
  const DataType result = several ? DataType::array(DataType::float64()) : DataType::float64();
  call.coerce(0, DataType::float64());
  call.coerce(1, result);
  const Value::List shares = several ? call.constant_at(1).items() : Value::List{call.constant_at(1)};
  const auto compute = [shares, several](Value::List values) -> Value {
    Value::List each;
    for (const Value& share : shares) each.push_back(percentile_of(values, share.is_null() ? -1 : share.real()));
    return several && !values.empty() ? each : each[0];
  };
  compute({});
  return use.compute(
      listing_aggregate("PERCENTILE " + json_text(call.constant_at(1), result), call.type(0), result, compute),
      call.arguments[0]);
}

/// The first argument says what becomes of NULLs, as for JSON_OBJECT.
Expr gather_json(AggregateUse& use) {
  Call& call = use.call;
  const bool object = call.function.name == "JSON_OBJECTAGG";
  call.require(call.size() == (object ? 3 : 2));
  const Expr key = object ? call.of("JSON_QUOTE", {call.arguments[1]}) : text_constant("");
  const Expr member = call.of("ROW", {key, call.of("JSON_STRING", {call.arguments.back()})});
  const std::string nulls = call.constant_at(0).text();
  const auto write = [object, nulls](Value::List members) -> Value {
    if (object) std::sort(members.begin(), members.end());
    std::vector<std::string> parts;
    for (const Value& each : members) {
      const Value& name = each.items()[0];
      const Value& value = each.items()[1];
      if (name.is_null()) throw ValueError{"a key of a JSON object is NULL"};
      if (!value.is_null() || nulls == "NULL")
        parts.push_back(name.text() + (object ? ":" : "") + (value.is_null() ? "null" : value.text()));
    }
    return fmt::format(fmt::runtime(object ? "{{{}}}" : "[{}]"), fmt::join(parts, ","));
  };
  return use.compute(listing_aggregate(call.function.name + ' ' + nulls, member->type, DataType::string(), write),
                     member);
}

Expr earlier_value(AggregateUse& use) {
  Call& call = use.call;
  call.default_to(1, 1, DataType::integer());
  call.default_to(2, {}, call.type(0));
  call.require(is_integer(call.type(1)) && call.constant_at(1).integer() >= 0);
  const auto kept = static_cast<std::size_t>(call.constant_at(1).integer()) + 1;
  // In a ROW, a NULL that is there can be told from none.
  const Expr boxed = call.of("ROW", {call.arguments[0]});
  const auto oldest = [kept](const Value::List& values) { return values.size() == kept ? values[0] : Value{}; };
  const Expr found =
      use.compute(listing_aggregate(fmt::format("LAG {}", kept - 1), boxed->type, boxed->type, oldest, kept), boxed);
  return call.of("IF", {call.of("IS NULL", {found}), cast(call.arguments[2], call.type(0), call.zone, call.place),
                        field_of(found, 0)});
}

template <class Choice>
auto of_one_value(Aggregate (*make)(const DataType&, Choice), Choice choice) {
  return
      [make, choice](AggregateUse& use) { return use.compute(make(use.call.type(0), choice), use.call.arguments[0]); };
}

std::map<std::string, AggregateFunction> list_aggregates() {
  std::map<std::string, AggregateFunction> all;
  std::string group = "Aggregates";
  const auto add = [&](const std::string& name, const char* parameters, const char* help,
                       std::function<Expr(AggregateUse&)> bind) {
    all[name] = {{name, parameters, help, nullptr, group}, std::move(bind), group != "Aggregates"};
  };
  add("COUNT", "[value...]", "How many rows there are, with `*`, or how many have no NULL among the values",
      count_rows);
  add("SUM", "number", "The sum, in the number's own type", [](AggregateUse& use) {
    use.call.require(is_numeric(use.call.type(0)));
    return sum_of(use, use.call.arguments[0]);
  });
  add("AVG", "number", "The mean. That of integers is cut to an integer.", average);
  add("MIN", "value", "The lowest", of_one_value(extreme_aggregate, -1));
  add("MAX", "value", "The highest", of_one_value(extreme_aggregate, 1));
  add("FIRST_VALUE", "value", "The first to arrive that is not NULL", of_one_value(end_aggregate, false));
  add("LAST_VALUE", "value", "The last to arrive that is not NULL", of_one_value(end_aggregate, true));
  add("VAR_POP", "number", "The variance of a population", spread<false, false>);
  add("STDDEV_POP", "number", "The standard deviation of a population", spread<false, true>);
  for (const char* name : {"VAR_SAMP", "VARIANCE"})
    add(name, "number", "The variance of a sample", spread<true, false>);
  for (const char* name : {"STDDEV_SAMP", "STDDEV"})
    add(name, "number", "The standard deviation of a sample", spread<true, true>);
  add("PERCENTILE", "number, share", "The exact percentile for a share from 0 to 1, or for an array of shares",
      percentile);
  add("LISTAGG", "text[, separator]", "The texts joined, with commas by default", list_texts);
  add("ARRAY_AGG", "value", "An array of them. `IGNORE NULLS` leaves those out.", list_values);
  add("COLLECT", "value", "A multiset of them", count_each);
  add("JSON_OBJECTAGG", "key VALUE value...", "A JSON object of them", gather_json);
  add("JSON_ARRAYAGG", "value...", "A JSON array of them", gather_json);
  add("SINGLE_VALUE", "value", "The only one. It is an error if there are more.",
      [](AggregateUse& use) { return use.compute(single_value_aggregate(use.call.type(0)), use.call.arguments[0]); });

  group = "With OVER";
  add("ROW_NUMBER", "", "The row's place in its partition, from 1", [](AggregateUse& use) {
    Aggregate aggregate = count_aggregate();
    aggregate.name = "ROW_NUMBER";
    return use.compute(std::move(aggregate), nullptr);
  });
  add("RANK", "", "The place of the first row that ties with it",
      [](AggregateUse& use) { return use.compute(rank_aggregate(false), nullptr); });
  add("DENSE_RANK", "", "As `RANK`, without gaps",
      [](AggregateUse& use) { return use.compute(rank_aggregate(true), nullptr); });
  add("LAG", "value[, rows, default]", "The value of an earlier row", earlier_value);
  add("LEAD", "value[, rows, default]", "The value of a later row, in input that ends", earlier_value);
  return all;
}

}  // namespace

const std::map<std::string, AggregateFunction>& built_in_aggregates() {
  static const auto all = list_aggregates();
  return all;
}

}  // namespace weir::detail::query
