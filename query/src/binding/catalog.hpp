#pragma once

#include <set>

#include "query/src/plan/relation.hpp"

namespace weir::detail::query {

/// The tables and views that a script has declared.
class Catalog {
public:
  struct Entry {
    /// As it was written, with what LIKE added. Unset for a view.
    std::optional<TableDeclaration> table;
    NamedQuery view;
  };

  /// Throws Mistake if there is none.
  const Entry& at(const Path& path) const;
  bool has(const Path& path) const { return entries_.contains(key_of(path)); }
  void add(const Path& path, Entry entry);
  void drop(const Drop& drop);
  /// With the parts of the table that it is LIKE.
  TableDeclaration complete(const CreateTable& create) const;

  void create_database(const CreateDatabase& create);
  void use(const Name& database);
  const std::set<std::string>& databases() const { return databases_; }
  /// Of the current database.
  std::vector<std::string> names(bool only_views = false) const;

  /// Those of a user's program, by their names in capitals.
  std::map<std::string, ScalarFunction> functions;
  std::map<std::string, AggregateFunction> aggregates;

private:
  using Key = std::pair<std::string, std::string>;

  Key key_of(const Path& path) const;
  void require_database(const Name& database) const;

  std::string current_ = "default_database";
  std::set<std::string> databases_{current_};
  std::map<Key, Entry> entries_;
};

}  // namespace weir::detail::query
