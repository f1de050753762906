#include "keyed_columns.hpp"

#include <fmt/format.h>

#include "formats/src/text.hpp"
#include "weir/detail/json.hpp"
#include "weir/windows.hpp"

namespace weir::detail {

std::vector<LeafField> flat_columns(const TypeInfo& type, const std::map<std::string, std::string>& renamed) {
  auto columns = leaf_fields_of(type);
  std::vector<std::string> names;
  for (auto& column : columns) {
    std::ranges::replace(column.path, '.', '_');
    names.push_back(column.path);
    if (renamed.contains(column.path)) column.path = renamed.at(column.path);
  }
  for (const auto& [name, other] : renamed) {
    if (std::ranges::count(names, name) == 0)
      throw UsageError{fmt::format("the record has no column {}. It has {}.", quote(name), list_names(names))};
  }
  std::erase_if(columns, [](const LeafField& column) { return column.path.empty(); });
  for (const auto& column : columns) {
    if (std::ranges::count(columns, column.path, &LeafField::path) > 1)
      throw UsageError{fmt::format("two fields have the column {}. Rename one.", quote(column.path))};
  }
  return columns;
}

KeyedColumns::KeyedColumns(const RecordType& type, std::vector<LeafField> columns,
                           const std::vector<std::string>& key_names)
    : all{std::move(columns)}, type_{type} {
  std::vector<std::size_t> usual_key;
  bool windowed = false;
  for (const auto& column : leaf_fields_of(*type.info)) {
    if (column.path == "firing" && column.type == &type_info<Firing>()) firing_offset_ = column.offset;
    if (column.path == "key" || column.path.starts_with("key.") || column.path == "window.start")
      usual_key.push_back(column.offset);
    windowed = windowed || column.path == "window.start";
  }
  std::erase_if(all, [&](const LeafField& column) { return column.offset == firing_offset_; });

  std::vector<std::string> names;
  for (const auto& column : all) {
    names.push_back(column.path);
    if (key_names.empty() && windowed && std::ranges::count(usual_key, column.offset) > 0) key.push_back(column);
  }
  for (const auto& name : key_names) {
    const auto found = std::ranges::find(all, name, &LeafField::path);
    if (found == all.end())
      throw UsageError{
          fmt::format("the key {} is not among the record's columns: {}.", quote(name), list_names(names))};
    key.push_back(*found);
  }
  if (key.empty()) throw UsageError{"the sink needs a key. Name some of these in its options: " + list_names(names)};
}

std::string KeyedColumns::json_of(const char* record) const {
  std::string text;
  write_json(text, *type_.info, record);
  return text;
}

bool KeyedColumns::is_retraction(const char* record) const {
  return firing_offset_ && *reinterpret_cast<const Firing*>(record + *firing_offset_) == Firing::retraction;
}

}  // namespace weir::detail
