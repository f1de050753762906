#include "formats/src/text.hpp"
#include "parser.hpp"

namespace weir::detail::query {

std::vector<Statement> parse_script(ScriptText script) { return Parser{std::move(script)}.statements(); }

std::vector<Statement> Parser::statements() {
  std::vector<Statement> all;
  while (peek().kind != Token::Kind::end) {
    if (accept(";")) continue;
    all.push_back(statement());
    if (peek().kind != Token::Kind::end && !sees(";")) throw unexpected("the statement's end");
  }
  return all;
}

Statement Parser::statement() {
  const auto sees_inserts = [&] { return sees("INSERT") || sees("EXECUTE") || sees("BEGIN") || sees("STATEMENT SET"); };
  if (sees_query() || sees("(") || sees("TABLE")) return query();
  if (sees_inserts()) return inserts();
  if (accept("CREATE")) return create();
  if (sees("SET") || sees("RESET")) {
    const bool reset = take().value == "RESET";
    if (!reset && (sees(";") || peek().kind == Token::Kind::end)) return Show{"SETTINGS"};
    return set_option(reset);
  }
  if (accept("SHOW")) return show();
  if (!accept_any({"DESCRIBE", "DESC"}).empty()) return Describe{path()};
  if (accept("EXPLAIN")) {
    while (!accept_any({"PLAN FOR", "ESTIMATED_COST", "CHANGELOG_MODE", "PLAN_ADVICE", ","}).empty()) {
    }
    return sees_inserts() ? Explain{inserts()} : Explain{query()};
  }
  if (!sees("USE CATALOG") && !sees("USE MODULES") && accept("USE")) return UseDatabase{path().back()};
  if (const auto kind = accept_any({"DROP TABLE", "DROP VIEW", "DROP TEMPORARY TABLE", "DROP TEMPORARY VIEW"});
      !kind.empty()) {
    const bool if_there = accept("IF EXISTS");
    return Drop{path(), kind.ends_with("VIEW"), if_there};
  }
  for (const auto* verb : {"ALTER", "DROP", "USE", "UPDATE", "DELETE", "TRUNCATE", "ANALYZE", "CALL", "ADD", "REMOVE",
                           "LOAD", "UNLOAD", "COMPILE", "STOP", "REPLACE"}) {
    if (sees(verb)) throw lacking(here(), printable(peek().value + ' ' + peek(1).value));
  }
  const std::vector<std::string> verbs{"SELECT", "CREATE",   "INSERT", "SET", "EXPLAIN",
                                       "SHOW",   "DESCRIBE", "DROP",   "WITH"};
  throw Mistake{here(), "no statement starts with " + quote(here().text()) + '.' + suggest(peek().value, verbs)};
}

Statement Parser::create() {
  accept("TEMPORARY");
  if (accept("TABLE")) return create_table();
  if (accept("DATABASE")) {
    const bool if_missing = accept("IF NOT EXISTS");
    CreateDatabase database{path().back(), if_missing};
    if (accept("COMMENT")) text_literal();
    return database;
  }
  if (sees("FUNCTION") || sees("SYSTEM FUNCTION"))
    throw lacking(here(), "CREATE FUNCTION, which needs a JVM. Register the function from C++");
  if (sees("CATALOG") || sees("MATERIALIZED") || sees("MODEL") || sees("OR REPLACE"))
    throw lacking(here(), "CREATE " + (sees("OR") ? "OR REPLACE" : peek().value));
  if (!accept("VIEW")) throw unexpected("TABLE or VIEW");
  CreateView made;
  made.if_missing = accept("IF NOT EXISTS");
  made.path = path();
  made.view.name = made.path.back();
  if (sees("(")) made.view.columns = names_in_brackets();
  if (accept("COMMENT")) text_literal();
  expect("AS");
  made.view.query = query();
  return made;
}

CreateTable Parser::create_table() {
  CreateTable made;
  made.if_missing = accept("IF NOT EXISTS");
  made.path = path();
  made.table.name = made.path.back();
  if (accept("(")) {
    do table_element(made.table);
    while (accept(","));
    expect(")");
  }
  if (accept("COMMENT")) text_literal();
  if (sees("DISTRIBUTED")) throw lacking(here(), "DISTRIBUTED BY");
  if (accept("PARTITIONED BY")) made.table.partition_keys = names_in_brackets();
  if (accept("WITH")) made.table.options = options();
  if (accept("AS")) made.query = query();
  if (made.query || !accept("LIKE")) return made;
  made.like = path();
  for (bool more = accept("("); more; more = !accept(")")) {
    const std::string rule = accept_any({"INCLUDING", "EXCLUDING", "OVERWRITING"});
    if (rule.empty()) throw unexpected("INCLUDING, EXCLUDING or OVERWRITING");
    const std::string part = accept_any(
        {"ALL", "CONSTRAINTS", "DISTRIBUTION", "GENERATED", "METADATA", "OPTIONS", "PARTITIONS", "WATERMARKS"});
    if (part.empty()) throw unexpected("ALL, CONSTRAINTS, GENERATED, METADATA, OPTIONS, PARTITIONS or WATERMARKS");
    made.like_rules[part] = rule;
  }
  return made;
}

void Parser::table_element(TableDeclaration& table) {
  const Place start = here();
  if (accept("WATERMARK FOR")) {
    if (table.watermark) throw Mistake{start, "a table has only one watermark."};
    Name column = name();
    expect("AS");
    table.watermark = {std::move(column), term()};
  } else if (sees("CONSTRAINT") || sees("PRIMARY KEY")) {
    if (!table.primary_key.empty()) throw Mistake{start, "a table has only one primary key."};
    if (accept("CONSTRAINT")) name();
    expect("PRIMARY KEY");
    table.primary_key = names_in_brackets();
    not_enforced();
  } else {
    table.columns.push_back(column_declaration(table));
  }
}

void Parser::not_enforced() {
  if (!accept("NOT ENFORCED"))
    throw Mistake{here(), "a primary key is not checked, so it must be declared NOT ENFORCED."};
}

ColumnDeclaration Parser::column_declaration(TableDeclaration& table) {
  ColumnDeclaration column{name()};
  if (accept("AS")) {
    column.computed = term();
  } else {
    const std::size_t start = next_;
    column.type = data_type();
    next_ = start;
    keeps_not_null_ = true;
    column.declared = data_type();
    keeps_not_null_ = false;
    if (accept("METADATA")) {
      column.metadata = accept("FROM") ? text_literal() : column.name.text;
      column.is_virtual = accept("VIRTUAL");
    }
    if (accept("CONSTRAINT")) name();
    if (sees("PRIMARY KEY") && !table.primary_key.empty()) throw Mistake{here(), "a table has only one primary key."};
    if (accept("PRIMARY KEY")) {
      table.primary_key = {column.name};
      not_enforced();
    }
  }
  if (accept("COMMENT")) text_literal();
  return column;
}

/// Flink's client also takes a name and a value without quotes.
SetOption Parser::set_option(bool reset) {
  const auto part = [&](std::string_view until) {
    if (peek().kind == Token::Kind::text)
      return Name{text_literal(), {script_, tokens_[next_ - 1].from, tokens_[next_ - 1].to}};
    const Place start = here();
    if (sees(until) || peek().kind == Token::Kind::end) throw unexpected("text in single quotes");
    while (!sees(until) && !sees(";") && peek().kind != Token::Kind::end) take();
    return Name{std::string{since(start).text()}, since(start)};
  };
  if (reset && (sees(";") || peek().kind == Token::Kind::end)) return {};
  SetOption made{part("=")};
  if (reset) return made;
  expect("=");
  made.value = part(";").text;
  return made;
}

Statement Parser::show() {
  if (accept("COLUMNS FROM") || accept("COLUMNS IN")) return Describe{path()};
  const std::string what = accept_any({"TABLES", "VIEWS", "DATABASES", "FUNCTIONS"});
  if (what.empty())
    throw lacking(here(),
                  printable("SHOW " + peek().value) + ". It shows TABLES, VIEWS, DATABASES, FUNCTIONS and COLUMNS");
  return Show{what};
}

Inserts Parser::inserts() {
  accept("EXECUTE");
  if (sees("INSERT")) return {{insert()}};
  if (!accept("BEGIN STATEMENT SET ;")) expect("STATEMENT SET BEGIN");
  Inserts set;
  do {
    set.each.push_back(insert());
    expect(";");
  } while (!accept("END"));
  return set;
}

Insert Parser::insert() {
  if (sees("INSERT OVERWRITE")) throw lacking(here(), "INSERT OVERWRITE");
  expect("INSERT INTO");
  accept("TABLE");
  Insert made{path(), hints()};
  if (accept("PARTITION (")) {
    do {
      const std::string column = name().text;
      if (accept("=")) made.partition[column] = signed_term();
    } while (accept(","));
    expect(")");
  }
  if (sees("(") && sees_name(1)) made.columns = names_in_brackets();
  made.query = query();
  return made;
}

}  // namespace weir::detail::query
