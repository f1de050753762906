#include "relation.hpp"

#include <fmt/format.h>

#include <numeric>
#include <set>

namespace weir::detail::query {

Exprs Relation::all_columns() const {
  Exprs all;
  for (std::size_t i = 0; i < width(); ++i) all.push_back(column(i));
  return all;
}

std::vector<std::string> Relation::names() const {
  std::vector<std::string> all;
  all.reserve(width());
  for (const Attribute& attribute : columns) all.push_back(attribute.name);
  return all;
}

Rel finish_relation(Relation relation) {
  relation.size = 1;
  for (const Rel& input : relation.inputs) relation.size += input->size;
  if (relation.size > largest_plan)
    throw Mistake{relation.place, fmt::format("the query has more than {} steps, which is the limit.", largest_plan)};
  return std::make_shared<const Relation>(std::move(relation));
}

std::vector<std::string> made_unique(std::vector<std::string> names) {
  std::set<std::string> taken;
  std::map<std::string, int> next_number;
  for (std::string& name : names) {
    const std::string stem = name;
    while (!taken.insert(name).second) name = stem + std::to_string(next_number[stem]++);
  }
  return names;
}

SchemaPtr schema_of(const Relation& relation) {
  std::vector<Field> fields;
  for (std::string& name : made_unique(relation.names()))
    fields.push_back({std::move(name), relation.columns[fields.size()].type});
  return make_schema(std::move(fields));
}

std::vector<Attribute> plain_columns(std::vector<Attribute> columns) {
  for (Attribute& column : columns) column = {column.name, column.type};
  return columns;
}

Columns first_columns(std::size_t count) {
  Columns columns(count);
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

}  // namespace weir::detail::query
