#include <fmt/format.h>

#include <charconv>

#include "formats/src/text.hpp"
#include "parser.hpp"

namespace weir::detail::query {
namespace {

struct IntervalField {
  std::string_view unit;
  std::int64_t size;
  /// What stands before it, if it is not the first.
  char separator;
};

constexpr std::array<IntervalField, 2> month_fields{{{"YEAR", 12, 0}, {"MONTH", 1, '-'}}};
constexpr std::array<IntervalField, 4> day_fields{
    {{"DAY", 86'400'000, 0}, {"HOUR", 3'600'000, ' '}, {"MINUTE", 60'000, ':'}, {"SECOND", 1000, ':'}}};

/// In months or milliseconds. Nothing if the text is not of that form.
std::optional<std::int64_t> read_interval(std::string_view text, std::span<const IntervalField> fields) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  std::int64_t total = 0;
  for (const IntervalField& field : fields) {
    if (&field != fields.data()) {
      if (!text.starts_with(field.separator)) return std::nullopt;
      text.remove_prefix(1);
    }
    std::uint32_t count = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
    if (error != std::errc{}) return std::nullopt;
    text = {end, text.end()};
    total += count * field.size;
  }
  if (fields.back().unit == "SECOND" && text.starts_with('.')) {
    text.remove_prefix(1);
    for (int worth = 100; !text.empty() && is_digit(text[0]); worth /= 10, text.remove_prefix(1))
      total += (text[0] - '0') * worth;
  }
  return text.empty() ? std::optional{negative ? -total : total} : std::nullopt;
}

/// As in Flink, a literal has just the digits that it is written with.
DataType type_of_number(std::string_view digits) {
  if (digits.find_first_of("eE") != npos) return DataType::float64();
  std::int64_t whole = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), whole);
  if (end == digits.end() && error == std::errc{})
    return std::in_range<std::int32_t>(whole) ? DataType::integer() : DataType::bigint();
  if (digits.starts_with('-')) digits.remove_prefix(1);
  while (digits.starts_with('0') && digits.size() > 1 && digits[1] != '.') digits.remove_prefix(1);
  const std::size_t point = digits.find('.');
  const auto count = static_cast<int>(digits.size() - (point == npos ? 0 : 1));
  return DataType::decimal(count, point == npos ? 0 : count - static_cast<int>(point));
}

}  // namespace

Term Parser::call(std::string function, std::vector<Term> arguments, const Place& start) const {
  Term made{
      .kind = Term::Kind::call, .place = since(start), .text = std::move(function), .arguments = std::move(arguments)};
  for (const Term& argument : made.arguments) made.depth = std::max(made.depth, argument.depth + 1);
  if (made.depth > deepest_nesting) throw too_deep();
  return made;
}

/// A keyword among a function's arguments is passed as text.
Term Parser::keyword(std::string word) const {
  return {.place = here(), .text = std::move(word), .type = DataType::string()};
}

/// Braces would copy them, and a long chain of operators would take quadratic time.
template <class... Terms>
static std::vector<Term> terms_of(Terms... terms) {
  std::vector<Term> list;
  (list.push_back(std::move(terms)), ...);
  return list;
}

Term Parser::term() {
  const Nested nested{*this};
  const Place start = here();
  auto choices = terms_of(conjunction());
  while (accept("OR")) choices.push_back(conjunction());
  return choices.size() == 1 ? std::move(choices[0]) : call("OR", std::move(choices), start);
}

Term Parser::conjunction() {
  const Place start = here();
  auto parts = terms_of(negation());
  while (accept("AND")) parts.push_back(negation());
  return parts.size() == 1 ? std::move(parts[0]) : call("AND", std::move(parts), start);
}

Term Parser::negation() {
  const Place start = here();
  if (!accept("NOT")) return predicate();
  const Nested nested{*this};
  return call("NOT", terms_of(negation()), start);
}

Term Parser::predicate() {
  Term value = sum();
  for (;;) {
    const Place start = value.place;
    if (accept("IS")) {
      value = is_predicate(std::move(value));
      continue;
    }
    const bool negated = accept("NOT");
    auto compared = comparison(value);
    if (!compared && negated) throw unexpected("IN, BETWEEN, LIKE or SIMILAR TO");
    if (!compared) return value;
    value = negated ? call("NOT", terms_of(std::move(*compared)), start) : std::move(*compared);
  }
}

Term Parser::is_predicate(Term value) {
  const Place start = value.place;
  bool negated = accept("NOT");
  auto arguments = terms_of(std::move(value));
  std::string test = accept_any({"NULL", "UNKNOWN", "TRUE", "FALSE", "DISTINCT FROM", "JSON"});
  if (test.empty()) throw unexpected("NULL, TRUE, FALSE, UNKNOWN, DISTINCT FROM or JSON");
  if (test == "UNKNOWN") test = "NULL";
  if (test == "JSON") arguments.push_back(keyword(accept_any({"VALUE", "SCALAR", "ARRAY", "OBJECT"})));
  if (test == "DISTINCT FROM") {
    arguments.push_back(sum());
    test = "NOT DISTINCT FROM";
    negated = !negated;
  }
  Term tested = call("IS " + test, std::move(arguments), start);
  return negated ? call("NOT", terms_of(std::move(tested)), start) : std::move(tested);
}

/// It takes `value` only if an operator follows.
std::optional<Term> Parser::comparison(Term& value) {
  const Place start = value.place;
  if (accept("IN")) return in_predicate(std::move(value));
  std::string sign = accept_any({"=", "<>", "<=", ">=", "<", ">", "LIKE", "SIMILAR TO", "BETWEEN", "OVERLAPS"});
  if (sign.empty()) return std::nullopt;
  if (sees("ANY (") || sees("SOME (") || sees("ALL (")) throw lacking(here(), peek().value + " with a subquery");
  if (sign == "BETWEEN" && accept_any({"SYMMETRIC", "ASYMMETRIC"}) == "SYMMETRIC") sign += " SYMMETRIC";
  auto arguments = terms_of(std::move(value), sum());
  if (sign.starts_with("BETWEEN")) expect("AND");
  if (sign.starts_with("BETWEEN") || accept("ESCAPE")) arguments.push_back(sum());
  return call(std::move(sign), std::move(arguments), start);
}

Term Parser::in_predicate(Term value) {
  const Place start = value.place;
  auto arguments = terms_of(std::move(value));
  if (sees_query_in_brackets()) return subquery("IN", std::move(arguments));
  expect("(");
  for (Term& choice : list_of(&Parser::term)) arguments.push_back(std::move(choice));
  expect(")");
  return call("IN", std::move(arguments), start);
}

Term Parser::sum() {
  const Place start = here();
  Term value = product();
  for (std::string sign; !(sign = accept_any({"+", "-"})).empty();)
    value = call(sign, terms_of(std::move(value), product()), start);
  return value;
}

Term Parser::product() {
  const Place start = here();
  Term value = signed_term();
  for (std::string sign; !(sign = accept_any({"*", "/", "%", "||"})).empty();)
    value = call(sign, terms_of(std::move(value), signed_term()), start);
  return value;
}

Term Parser::signed_term() {
  const Place start = here();
  if (sees("-") && peek(1).kind == Token::Kind::number) return number();
  const std::string sign = accept_any({"+", "-"});
  if (sign.empty()) return postfix();
  const Nested nested{*this};
  return call(sign, terms_of(signed_term()), start);
}

Term Parser::postfix() {
  const Place start = here();
  for (Term value = primary();;) {
    if (accept("[")) {
      auto arguments = terms_of(std::move(value), term());
      expect("]");
      value = call("[]", std::move(arguments), start);
    } else if (accept(".")) {
      value = call(name().text, terms_of(std::move(value)), start);
      value.kind = Term::Kind::field;
    } else {
      return value;
    }
  }
}

Term Parser::primary() {
  const Place start = here();
  if (auto value = literal()) return std::move(*value);
  if (sees("(")) return bracketed();
  if (sees("CASE")) return case_term();
  if (accept("EXISTS")) return subquery("EXISTS", {});
  if (sees("ARRAY [") || sees("MAP [")) {
    const std::string kind = take().value;
    take();
    auto items = list_of(&Parser::term);
    expect("]");
    return call(kind, std::move(items), start);
  }
  if (sees("CAST (") || sees("TRY_CAST (")) {
    const std::string kind = take().value;
    take();
    auto value = terms_of(term());
    expect("AS");
    const DataType type = data_type();
    expect(")");
    Term cast = call(kind, std::move(value), start);
    cast.kind = Term::Kind::cast;
    cast.type = type;
    return cast;
  }
  if ((sees_name() || sees("LEFT") || sees("RIGHT")) && sees("(", 1)) return function_call();
  const auto now = accept_any({"CURRENT_TIMESTAMP", "CURRENT_DATE", "CURRENT_TIME", "LOCALTIMESTAMP", "LOCALTIME"});
  if (!now.empty()) return call(now, {}, start);
  if (sees_name() || sees("*")) return name_or_star();
  throw unexpected("a value");
}

Term Parser::name_or_star() {
  const Place start = here();
  Term named{.kind = Term::Kind::name};
  if (!sees("*")) named.path = path();
  if (named.path.empty() ? accept("*") : accept(". *")) named.kind = Term::Kind::star;
  named.place = since(start);
  return named;
}

std::optional<Term> Parser::literal() {
  const Place start = here();
  const auto made = [&](std::string text, DataType type) {
    return Term{.place = since(start), .text = std::move(text), .type = std::move(type)};
  };
  if (peek().kind == Token::Kind::number) return number();
  if (peek().kind == Token::Kind::bytes) return made(take().value, DataType::bytes());
  if (peek().kind == Token::Kind::text) {
    const std::string& text = take().value;
    const auto letters = std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
    return made(text, DataType::character(static_cast<int>(letters)));
  }
  if (accept("NULL")) return made({}, DataType::null());
  if (sees("TRUE") || sees("FALSE")) return made(take().value, DataType::boolean());
  if (sees("INTERVAL")) return interval();
  if (peek(1).kind != Token::Kind::text) return std::nullopt;
  const std::string kind = accept_any({"DATE", "TIME", "TIMESTAMP"});
  if (kind.empty()) return std::nullopt;
  const std::string& text = take().value;
  const auto decimals =
      static_cast<int>(std::min<std::size_t>(text.size() - std::min(text.find('.'), text.size() - 1) - 1, 9));
  if (kind == "DATE") return made(text, DataType::date());
  return made(text, kind == "TIME" ? DataType::time(decimals) : DataType::timestamp(decimals));
}

Term Parser::number() {
  const Place start = here();
  std::string digits = accept("-") ? "-" : "";
  digits += take().value;
  const Place place = since(start);
  return {.place = place, .text = digits, .type = at_place(place, [&] { return type_of_number(digits); })};
}

/// Its text is the number of months or milliseconds.
Term Parser::interval() {
  const Place start = here();
  take();
  const std::int64_t sign = accept_any({"-", "+"}) == "-" ? -1 : 1;
  const std::string written = peek().kind == Token::Kind::number ? take().value : text_literal();
  std::string first = time_unit();
  precision_or(0);
  std::string last = accept("TO") ? time_unit() : first;
  precision_or(0);
  const std::int64_t times = first == "WEEK" ? 7 : first == "QUARTER" ? 3 : 1;
  if (times > 1) first = last = first == "WEEK" ? "DAY" : "MONTH";

  const bool months = first == "YEAR" || first == "MONTH";
  const auto fields = months ? std::span<const IntervalField>{month_fields} : day_fields;
  const auto from = std::ranges::find(fields, first, &IntervalField::unit);
  const auto to = std::ranges::find(from, fields.end(), last, &IntervalField::unit);
  const auto length = to != fields.end() ? read_interval(trim(written), {from, to + 1}) : std::nullopt;
  if (!length || (months && !std::in_range<std::int32_t>(*length * times))) {
    throw Mistake{since(start),
                  "this is not an interval. Write it like INTERVAL '0.5' SECOND, or INTERVAL '1:30' HOUR TO MINUTE."};
  }
  return {.place = since(start),
          .text = std::to_string(sign * times * *length),
          .type = months ? DataType::interval_year_month() : DataType::interval_day_time()};
}

Term Parser::bracketed() {
  if (sees_query_in_brackets()) return subquery({}, {});
  const Place start = here();
  take();
  auto items = list_of(&Parser::term);
  expect(")");
  return items.size() == 1 ? std::move(items[0]) : call("ROW", std::move(items), start);
}

Term Parser::subquery(std::string use, std::vector<Term> arguments) {
  const Place start = here();
  expect("(");
  QueryPtr inner = query();
  expect(")");
  Term made = call(std::move(use), std::move(arguments), start);
  made.kind = Term::Kind::query;
  made.query = std::move(inner);
  return made;
}

/// Its arguments are conditions and results in turn, and then the ELSE. "CASE OF" has the subject first, and a ROW of
/// choices in place of each condition.
Term Parser::case_term() {
  const Place start = here();
  take();
  std::vector<Term> arguments;
  const bool has_subject = !sees("WHEN");
  if (has_subject) arguments.push_back(term());
  expect("WHEN");
  do {
    const Place choices = here();
    arguments.push_back(has_subject ? call("ROW", list_of(&Parser::term), choices) : term());
    expect("THEN");
    arguments.push_back(term());
  } while (accept("WHEN"));
  arguments.push_back(accept("ELSE") ? term() : Term{.place = here()});
  expect("END");
  return call(has_subject ? "CASE OF" : "CASE", std::move(arguments), start);
}

}  // namespace weir::detail::query
