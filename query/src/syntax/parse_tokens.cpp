#include <fmt/format.h>

#include <charconv>
#include <set>

#include "parser.hpp"

namespace weir::detail::query {
namespace {

/// Flink reserves several hundred more, which would be names only in scripts that it refuses.
bool is_reserved(std::string_view word) {
  static const std::set<std::string_view> reserved{"ALL",       "AND",
                                                   "AS",        "ASC",
                                                   "BETWEEN",   "BY",
                                                   "CASE",      "CAST",
                                                   "CREATE",    "CROSS",
                                                   "DEFINE",    "DESC",
                                                   "DISTINCT",  "ELSE",
                                                   "END",       "ESCAPE",
                                                   "EXCEPT",    "EXISTS",
                                                   "FALSE",     "FETCH",
                                                   "FOR",       "FROM",
                                                   "FULL",      "GROUP",
                                                   "HAVING",    "IN",
                                                   "INNER",     "INSERT",
                                                   "INTERSECT", "INTERVAL",
                                                   "INTO",      "IS",
                                                   "JOIN",      "LATERAL",
                                                   "LEFT",      "LIKE",
                                                   "LIMIT",     "MATCH_RECOGNIZE",
                                                   "NATURAL",   "NOT",
                                                   "NULL",      "OFFSET",
                                                   "ON",        "OR",
                                                   "ORDER",     "OVER",
                                                   "PARTITION", "PRIMARY",
                                                   "QUALIFY",   "RIGHT",
                                                   "SELECT",    "SIMILAR",
                                                   "TABLE",     "THEN",
                                                   "TRUE",      "UNION",
                                                   "UNNEST",    "USING",
                                                   "VALUES",    "WHEN",
                                                   "WHERE",     "WINDOW",
                                                   "WITH"};
  return reserved.contains(word);
}

}  // namespace

Parser::Parser(ScriptText script)
    : script_{std::make_shared<const ScriptText>(std::move(script))}, tokens_{tokenize(script_)} {}

Parser::Nested::Nested(Parser& parser) : parser_{parser} {
  if (parser.nesting_ == deepest_nesting) throw parser.too_deep();
  ++parser.nesting_;
}

Mistake Parser::too_deep() const {
  return {here(), fmt::format("this is nested more than {} deep, which is the limit.", deepest_nesting)};
}

bool Parser::sees(std::string_view words, std::size_t ahead) const {
  for (;; ++ahead) {
    const std::string_view word = words.substr(0, words.find(' '));
    const Token& token = peek(ahead);
    if ((token.kind != Token::Kind::word && token.kind != Token::Kind::symbol) || token.value != word) return false;
    if (word.size() == words.size()) return true;
    words.remove_prefix(word.size() + 1);
  }
}

bool Parser::sees_name(std::size_t ahead) const {
  const Token& token = peek(ahead);
  return token.kind == Token::Kind::quoted_name || (token.kind == Token::Kind::word && !is_reserved(token.value));
}

bool Parser::accept(std::string_view words) {
  if (!sees(words)) return false;
  next_ += static_cast<std::size_t>(std::ranges::count(words, ' ')) + 1;
  return true;
}

std::string Parser::accept_any(std::initializer_list<std::string_view> choices) {
  for (const std::string_view choice : choices) {
    if (accept(choice)) return std::string{choice};
  }
  return {};
}

void Parser::expect(std::string_view words) {
  if (!accept(words)) throw unexpected(words.size() == 1 ? quote(words) : std::string{words});
}

Mistake Parser::unexpected(std::string_view wanted) const {
  const std::string found = peek().kind == Token::Kind::end ? "the end" : quote(here().text());
  return {here(), fmt::format("expected {}, and found {}.", wanted, found)};
}

Place Parser::since(const Place& start) const {
  return {script_, start.from, std::max(start.from, tokens_[std::clamp<std::size_t>(next_, 1, tokens_.size()) - 1].to)};
}

Name Parser::name() {
  const Place place = here();
  if (peek().kind == Token::Kind::word && !sees_name())
    throw Mistake{place,
                  fmt::format("{} is a keyword. As a name it is written `{}`.", quote(place.text()), place.text())};
  if (!sees_name()) throw unexpected("a name");
  const Token& token = take();
  return {token.kind == Token::Kind::word ? std::string{place.text()} : token.value, place};
}

Path Parser::path() {
  Path names{name()};
  while (!sees(". *") && accept(".")) names.push_back(name());
  return names;
}

std::vector<Name> Parser::names_in_brackets() {
  expect("(");
  auto names = list_of(&Parser::name);
  expect(")");
  return names;
}

std::string Parser::text_literal() {
  if (peek().kind != Token::Kind::text) throw unexpected("text in single quotes");
  return take().value;
}

std::uint64_t Parser::whole_number() {
  const std::string_view digits = peek().value;
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (peek().kind != Token::Kind::number || end != digits.end() || error != std::errc{})
    throw unexpected("a whole number");
  take();
  return static_cast<std::uint64_t>(number);
}

std::optional<Name> Parser::alias() {
  if (accept("AS") || sees_name()) return name();
  return std::nullopt;
}

OptionMap Parser::options() {
  OptionMap options;
  expect("(");
  while (!accept(")")) {
    if (!options.empty()) expect(",");
    const Place start = here();
    const std::string key = text_literal();
    expect("=");
    options[key] = {text_literal(), start};
  }
  return options;
}

/// Only OPTIONS, STATE_TTL and a lookup's retries change what a query means. The rest tune Flink's planner.
OptionMap Parser::hints() {
  OptionMap hinted;
  if (!accept("/*+")) return hinted;
  while (!accept("*/")) {
    if (peek().kind == Token::Kind::end) throw unexpected("*/");
    if (sees("STATE_TTL")) throw lacking(here(), "the hint STATE_TTL. SET 'table.exec.state.ttl' before the statement");
    if (peek().value == "retry-predicate") throw lacking(here(), "lookups that are tried again until they find a row");
    if (accept("OPTIONS")) hinted = options();
    else take();
  }
  return hinted;
}

int Parser::precision_or(int usual) {
  if (!accept("(")) return usual;
  const auto precision = static_cast<int>(std::min<std::uint64_t>(whole_number(), DataType::longest));
  expect(")");
  return precision;
}

/// Inside Weir every type is nullable.
DataType Parser::data_type() {
  const Nested nested{*this};
  return at_place(here(), [&] {
    DataType type = simple_type();
    for (;;) {
      if (accept("ARRAY")) type = DataType::array(type);
      else if (accept("MULTISET")) type = DataType::multiset(type);
      else if (accept("NOT NULL")) type = keeps_not_null_ ? type.not_null() : type;
      else if (!accept("NULL")) return type;
    }
  });
}

DataType Parser::row_type() {
  const std::string_view closing = accept("<") ? ">" : ")";
  if (closing == ")") expect("(");
  std::vector<Field> fields;
  do {
    std::string field = name().text;
    fields.push_back({std::move(field), data_type()});
    if (peek().kind == Token::Kind::text) take();
  } while (accept(","));
  expect(closing);
  return DataType::row(std::move(fields));
}

DataType Parser::simple_type() {
  static const std::map<std::string, DataType> plain{
      {"BOOLEAN", DataType::boolean()}, {"TINYINT", DataType::tinyint()}, {"SMALLINT", DataType::smallint()},
      {"INT", DataType::integer()},     {"INTEGER", DataType::integer()}, {"BIGINT", DataType::bigint()},
      {"FLOAT", DataType::float32()},   {"REAL", DataType::float32()},    {"DOUBLE", DataType::float64()},
      {"STRING", DataType::string()},   {"BYTES", DataType::bytes()},     {"DATE", DataType::date()}};
  if (accept("DOUBLE PRECISION")) return DataType::float64();
  if (peek().kind != Token::Kind::word) throw unexpected("a type");
  if (plain.contains(peek().value)) return plain.at(take().value);
  if (!accept_any({"VARCHAR", "CHARACTER VARYING"}).empty()) return DataType::varchar(precision_or(DataType::longest));
  if (!accept_any({"CHAR", "CHARACTER"}).empty()) return DataType::character(precision_or(1));
  if (accept("VARBINARY")) return DataType::varbinary(precision_or(DataType::longest));
  if (accept("BINARY")) return DataType::binary(precision_or(1));
  if (accept("ROW")) return row_type();
  if (accept("TIMESTAMP_LTZ")) return DataType::timestamp_ltz(precision_or(6));
  if (accept("TIMESTAMP")) {
    const int precision = precision_or(6);
    accept("WITHOUT TIME ZONE");
    return accept("WITH LOCAL TIME ZONE") ? DataType::timestamp_ltz(precision) : DataType::timestamp(precision);
  }
  if (accept("TIME")) {
    const int precision = precision_or(0);
    accept("WITHOUT TIME ZONE");
    return DataType::time(precision);
  }
  if (!accept_any({"DECIMAL", "DEC", "NUMERIC"}).empty()) {
    if (!accept("(")) return DataType::decimal(10, 0);
    const auto digits = [&] { return static_cast<int>(std::min<std::uint64_t>(whole_number(), 1000)); };
    const int precision = digits();
    const int scale = accept(",") ? digits() : 0;
    expect(")");
    return DataType::decimal(precision, scale);
  }
  if (const std::string kind = accept_any({"ARRAY <", "MULTISET <", "MAP <"}); !kind.empty()) {
    const DataType first = data_type();
    if (kind == "MAP <") expect(",");
    DataType type = kind == "MAP <"     ? DataType::map(first, data_type())
                    : kind == "ARRAY <" ? DataType::array(first)
                                        : DataType::multiset(first);
    expect(">");
    return type;
  }
  if (accept("INTERVAL")) {
    const bool months = sees("YEAR") || sees("MONTH");
    do {
      if (accept_any({"YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"}).empty()) throw unexpected("a unit of time");
      precision_or(0);
    } while (accept("TO"));
    return months ? DataType::interval_year_month() : DataType::interval_day_time();
  }
  if (sees("RAW") || sees("VARIANT") || sees("STRUCTURED"))
    throw lacking(here(), "columns of the type " + peek().value);
  std::vector<std::string> known{"VARCHAR",       "CHAR",  "DECIMAL", "TIME", "TIMESTAMP",
                                 "TIMESTAMP_LTZ", "ARRAY", "MAP",     "ROW"};
  for (const auto& [word, type] : plain) known.push_back(word);
  throw Mistake{here(), quote(here().text()) + " is not a type." + suggest(peek().value, known)};
}

DataType parse_type(std::string text) { return Parser{{.text = std::move(text)}}.data_type(); }

}  // namespace weir::detail::query
