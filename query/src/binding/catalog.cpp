#include "catalog.hpp"

namespace weir::detail::query {

void Catalog::require_database(const Name& database) const {
  if (databases_.contains(database.text)) return;
  throw Mistake{database.place, "there is no database " + quote(database.text) + '.' +
                                    suggest(database.text, {databases_.begin(), databases_.end()})};
}

Catalog::Key Catalog::key_of(const Path& path) const {
  if (path.size() > 3 || (path.size() == 3 && path[0].text != "default_catalog"))
    throw Mistake{path[0].place, "there is no catalog " + quote(path[0].text) + ". Weir has only default_catalog."};
  if (path.size() > 1) require_database(path[path.size() - 2]);
  return {path.size() > 1 ? path[path.size() - 2].text : current_, path.back().text};
}

const Catalog::Entry& Catalog::at(const Path& path) const {
  const Name& name = path.back();
  if (!has(path))
    throw Mistake{name.place, "there is no table " + quote(name.text) + '.' + suggest(name.text, names())};
  return entries_.at(key_of(path));
}

void Catalog::add(const Path& path, Entry entry) {
  if (!entries_.emplace(key_of(path), std::move(entry)).second)
    throw Mistake{path.back().place, "there is already a table or view " + quote(path.back().text) + '.'};
}

void Catalog::drop(const Drop& drop) {
  if (drop.if_there && !has(drop.path)) return;
  if (at(drop.path).table.has_value() == drop.view)
    throw Mistake{drop.path.back().place,
                  drop.view ? "this is a table. Use DROP TABLE." : "this is a view. Use DROP VIEW."};
  entries_.erase(key_of(drop.path));
}

TableDeclaration Catalog::complete(const CreateTable& create) const {
  if (create.like.empty()) return create.table;
  const Place& place = create.like.back().place;
  if (!at(create.like).table) throw Mistake{place, "a table can be LIKE a table, and this is a view."};
  const auto rule = [&](const std::string& part) -> std::string {
    if (create.like_rules.contains(part)) return create.like_rules.at(part);
    if (create.like_rules.contains("ALL")) return create.like_rules.at("ALL");
    return part == "OPTIONS" ? "OVERWRITING" : "INCLUDING";
  };
  const auto merge = [&](const std::string& part, auto& inherited, const auto& own, bool has_inherited, bool has_own) {
    if (has_own && has_inherited && rule(part) == "INCLUDING")
      throw Mistake{place, "both tables have " + part + " of one name. Add (OVERWRITING " + part + ") or (EXCLUDING " +
                               part + ")."};
    if (has_own || rule(part) == "EXCLUDING") inherited = own;
  };
  const TableDeclaration& own = create.table;
  TableDeclaration table = *at(create.like).table;
  table.name = own.name;
  merge("WATERMARKS", table.watermark, own.watermark, table.watermark.has_value(), own.watermark.has_value());
  merge("CONSTRAINTS", table.primary_key, own.primary_key, !table.primary_key.empty(), !own.primary_key.empty());
  merge("PARTITIONS", table.partition_keys, own.partition_keys, !table.partition_keys.empty(),
        !own.partition_keys.empty());
  if (rule("OPTIONS") == "EXCLUDING") table.options.clear();
  for (const auto& [key, option] : own.options) {
    const bool inherited = table.options.contains(key);
    merge("OPTIONS", table.options[key], option, inherited, /*has_own=*/true);
  }
  std::erase_if(table.columns, [&](const ColumnDeclaration& column) {
    const std::string fate = column.computed ? rule("GENERATED") : column.metadata ? rule("METADATA") : "";
    const auto same_name = [&](const ColumnDeclaration& other) { return other.name.text == column.name.text; };
    return fate == "EXCLUDING" || (fate == "OVERWRITING" && std::ranges::any_of(own.columns, same_name));
  });
  table.columns.insert(table.columns.end(), own.columns.begin(), own.columns.end());
  return table;
}

void Catalog::create_database(const CreateDatabase& create) {
  if (!databases_.insert(create.name.text).second && !create.if_missing)
    throw Mistake{create.name.place, "there is already a database " + quote(create.name.text) + '.'};
}

void Catalog::use(const Name& database) {
  require_database(database);
  current_ = database.text;
}

std::vector<std::string> Catalog::names(bool only_views) const {
  std::vector<std::string> found;
  for (const auto& [key, entry] : entries_) {
    if (key.first == current_ && !(only_views && entry.table)) found.push_back(key.second);
  }
  return found;
}

}  // namespace weir::detail::query
