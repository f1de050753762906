#pragma once

#include "lexer.hpp"
#include "tree.hpp"

namespace weir::detail::query {

/// Code walks what is parsed by recursion, so its nesting has a limit.
inline constexpr std::size_t deepest_nesting = 200;

/// Throws Mistake.
std::vector<Statement> parse_script(ScriptText script);
DataType parse_type(std::string text);

/// Recursive descent, with one file for each of tokens, expressions, queries and statements.
class Parser {
public:
  explicit Parser(ScriptText script);

  std::vector<Statement> statements();
  DataType data_type();

private:
  /// Counts a level of nesting while it lives.
  class Nested {
  public:
    explicit Nested(Parser& parser);
    ~Nested() { --parser_.nesting_; }

  private:
    Parser& parser_;
  };

  // Tokens. `words` are keywords or symbols with spaces between them.
  const Token& peek(std::size_t ahead = 0) const { return tokens_[std::min(next_ + ahead, tokens_.size() - 1)]; }
  const Token& take() { return tokens_[std::min(next_++, tokens_.size() - 1)]; }
  bool sees(std::string_view words, std::size_t ahead = 0) const;
  bool sees_name(std::size_t ahead = 0) const;
  bool accept(std::string_view words);
  /// The first of them that comes next, or an empty string.
  std::string accept_any(std::initializer_list<std::string_view> choices);
  void expect(std::string_view words);
  Mistake unexpected(std::string_view wanted) const;
  Mistake too_deep() const;
  Place here() const { return {script_, peek().from, peek().to}; }
  /// From `start` to the last token taken.
  Place since(const Place& start) const;

  Name name();
  Path path();
  std::vector<Name> names_in_brackets();
  std::string text_literal();
  std::uint64_t whole_number();
  std::optional<Name> alias();
  OptionMap options();
  OptionMap hints();
  template <class Item>
  std::vector<Item> list_of(Item (Parser::*item)()) {
    std::vector<Item> items;
    do items.push_back((this->*item)());
    while (accept(","));
    return items;
  }

  // Types.
  DataType simple_type();
  DataType row_type();
  int precision_or(int usual);

  // Expressions, loosest first.
  Term term();
  Term conjunction();
  Term negation();
  Term predicate();
  Term is_predicate(Term value);
  std::optional<Term> comparison(Term& value);
  Term in_predicate(Term value);
  Term sum();
  Term product();
  Term signed_term();
  Term postfix();
  Term primary();
  std::optional<Term> literal();
  Term number();
  Term interval();
  Term bracketed();
  Term case_term();
  Term name_or_star();
  Term subquery(std::string use, std::vector<Term> arguments);
  Term call(std::string function, std::vector<Term> arguments, const Place& start) const;
  Term keyword(std::string word) const;

  // Calls.
  Term function_call();
  std::vector<Term> call_arguments(const std::string& function);
  std::vector<Term> trim_arguments();
  std::vector<Term> json_path_arguments(const std::string& function);
  std::vector<Term> json_building_arguments(const std::string& function);
  std::string time_unit();
  WindowClause window_clause();
  void frame(WindowClause& window);
  OrderTerm order_term();

  // Queries.
  bool sees_query(std::size_t ahead = 0) const;
  bool sees_query_in_brackets();
  QueryPtr query();
  NamedQuery named_query();
  Query set_operation(bool intersections);
  Query query_primary();
  Select select();
  NamedTerm select_item();
  Term grouping_element();
  TableTerm from_list();
  TableTerm table_primary();
  TableTerm window_function();
  TableTerm match_recognize(TableTerm input);
  PatternStep pattern_step();
  NamedTerm definition();
  void table_alias(TableTerm& table);

  // Statements.
  Statement statement();
  Statement create();
  CreateTable create_table();
  void table_element(TableDeclaration& table);
  void not_enforced();
  ColumnDeclaration column_declaration(TableDeclaration& table);
  SetOption set_option(bool reset);
  Statement show();
  Inserts inserts();
  Insert insert();

  std::shared_ptr<const ScriptText> script_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  /// Otherwise every type is nullable, as it is in a query.
  bool keeps_not_null_ = false;
  std::size_t nesting_ = 0;
};

}  // namespace weir::detail::query
