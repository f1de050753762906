#pragma once

#include <map>
#include <optional>
#include <variant>

#include "core/src/schema.hpp"
#include "place.hpp"

// A script as it is written. Names are not looked up yet.
namespace weir::detail::query {

struct Name {
  std::string text;
  Place place;
};
/// Names with dots between them.
using Path = std::vector<Name>;

struct Query;
struct WindowClause;
using QueryPtr = std::shared_ptr<const Query>;

/// An expression. Operators, and functions with keywords among their arguments, are all calls.
struct Term {
  enum class Kind : std::uint8_t {
    name,
    star,     ///< `path` is what stands before it.
    literal,  ///< `text` spells a value of `type`.
    call,     ///< `text` is the function's name in capitals.
    cast,     ///< `text` is CAST or TRY_CAST.
    field,    ///< The field `text` of its argument.
    query,    ///< `text` is empty, EXISTS, or IN with the value as its argument.
  };

  Kind kind = Kind::literal;
  Place place;
  std::string text;
  Path path;
  std::vector<Term> arguments;
  DataType type = DataType::null();
  QueryPtr query;

  // Of an aggregate.
  bool distinct = false;
  bool ignores_nulls = false;
  std::shared_ptr<const Term> filter;
  std::shared_ptr<const WindowClause> over;

  /// How many levels of terms are below it.
  std::size_t depth = 0;

  bool calls(std::string_view function) const { return kind == Kind::call && text == function; }
};

struct OrderTerm {
  Term term;
  bool descending = false;
  std::optional<bool> nulls_first;
};

struct WindowClause {
  Place place;
  /// A window of the WINDOW clause that it builds on.
  std::optional<Name> base;
  std::vector<Term> partition;
  std::vector<OrderTerm> order;
  bool by_rows = false;
  /// Unset if the frame is unbounded.
  std::optional<Term> preceding;
};

struct NamedTerm {
  Term term;
  std::optional<Name> alias;
};

struct PatternStep {
  static constexpr std::size_t any_number = SIZE_MAX;

  Name variable;
  std::size_t least = 1;
  std::size_t most = 1;
  bool reluctant = false;
};

enum class AfterMatch : std::uint8_t { next_row, past_last_row, first_of_variable, last_of_variable };

struct MatchClause {
  std::vector<Term> partition;
  std::vector<OrderTerm> order;
  std::vector<NamedTerm> measures;
  AfterMatch skip = AfterMatch::next_row;
  Name skip_to;
  std::vector<PatternStep> pattern;
  std::optional<Term> within;
  std::vector<NamedTerm> definitions;
};

struct Option {
  std::string value;
  Place place;
};
using OptionMap = std::map<std::string, Option>;

enum class JoinType : std::uint8_t { inner, left, right, full, semi, anti };

/// What stands after FROM.
struct TableTerm {
  enum class Kind : std::uint8_t { table, query, join, window, unnest, match };

  Kind kind = Kind::table;
  Place place;
  std::optional<Name> alias;
  std::vector<Name> column_aliases;

  /// A table's name, or a window function's.
  Path path;
  OptionMap hinted_options;
  std::optional<Term> as_of;

  QueryPtr query;
  bool lateral = false;

  /// A join's sides, or what a window or pattern reads.
  std::vector<TableTerm> inputs;
  JoinType join_type = JoinType::inner;
  std::optional<Term> condition;
  bool natural = false;
  std::vector<Name> using_columns;

  /// A window's time column and lengths, or what is unnested.
  std::vector<Term> arguments;
  std::vector<Term> partition;
  bool with_ordinality = false;
  std::shared_ptr<const MatchClause> match;
};

struct NamedQuery {
  Name name;
  std::vector<Name> columns;
  QueryPtr query;
};

struct Select {
  bool distinct = false;
  std::vector<NamedTerm> items;
  std::optional<TableTerm> from;
  std::optional<Term> where;
  /// ROLLUP, CUBE and GROUPING SETS are calls, and a list in brackets is a ROW.
  std::vector<Term> group_by;
  std::optional<Term> having;
  std::map<std::string, WindowClause> windows;
  std::optional<Term> qualify;
};

struct ValuesList {
  std::vector<Term> rows;
};

struct SetOperation {
  /// UNION, INTERSECT or EXCEPT.
  std::string name;
  bool all = false;
  std::vector<QueryPtr> operands;
};

struct Query {
  Place place;
  std::vector<NamedQuery> with;
  std::variant<Select, ValuesList, SetOperation, QueryPtr> body;
  std::vector<OrderTerm> order;
  std::optional<std::uint64_t> limit;
  std::uint64_t offset = 0;
};

struct ColumnDeclaration {
  Name name;
  DataType type = DataType::null();
  /// The same with each NOT NULL, also of its parts.
  DataType declared = DataType::null();
  std::optional<Term> computed;
  std::optional<std::string> metadata;
  /// Metadata that is read and not written.
  bool is_virtual = false;
};

struct WatermarkDeclaration {
  Name column;
  Term value;
};

struct TableDeclaration {
  Name name;
  std::vector<ColumnDeclaration> columns;
  std::optional<WatermarkDeclaration> watermark;
  std::vector<Name> primary_key;
  std::vector<Name> partition_keys;
  OptionMap options;
};

struct CreateTable {
  Path path;
  bool if_missing = false;
  TableDeclaration table;
  Path like;
  /// From a part, such as OPTIONS or ALL, to INCLUDING, EXCLUDING or OVERWRITING.
  std::map<std::string, std::string> like_rules;
  /// For CREATE TABLE AS.
  QueryPtr query;
};

struct CreateView {
  Path path;
  bool if_missing = false;
  NamedQuery view;
};

struct CreateDatabase {
  Name name;
  bool if_missing = false;
};

struct UseDatabase {
  Name name;
};

struct Drop {
  Path path;
  bool view = false;
  bool if_there = false;
};

/// RESET has no value. With no name either, it resets all.
struct SetOption {
  std::optional<Name> name;
  std::optional<std::string> value;
};

struct Insert {
  Path table;
  OptionMap hinted_options;
  std::map<std::string, Term> partition;
  std::vector<Name> columns;
  QueryPtr query;
};

/// One INSERT, or a statement set.
struct Inserts {
  std::vector<Insert> each;
};

struct Explain {
  std::variant<QueryPtr, Inserts> subject;
};

struct Show {
  /// TABLES, VIEWS, DATABASES, FUNCTIONS or SETTINGS.
  std::string what;
};

struct Describe {
  Path table;
};

using Statement = std::variant<QueryPtr, CreateTable, CreateView, CreateDatabase, UseDatabase, Drop, SetOption, Inserts,
                               Explain, Show, Describe>;

}  // namespace weir::detail::query
