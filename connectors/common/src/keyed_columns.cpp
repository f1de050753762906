#include "keyed_columns.hpp"

#include <fmt/format.h>

#include "core/src/column_batch.hpp"
#include "formats/src/column_text.hpp"
#include "formats/src/format.hpp"
#include "formats/src/text.hpp"
#include "weir/detail/json.hpp"
#include "weir/windows.hpp"

namespace weir::detail {

namespace {

const TypeInfo& most_like(const DataType& type) {
  if (type.id() == TypeId::boolean) return type_info<bool>();
  if (type.id() >= TypeId::tinyint && type.id() <= TypeId::bigint) return type_info<std::int64_t>();
  if (type.id() == TypeId::float32 || type.id() == TypeId::float64) return type_info<double>();
  if (type.id() == TypeId::decimal) return type_info<Decimal>();
  return type.is_timestamp() ? type_info<Timestamp>() : type_info<std::string>();
}

std::optional<std::string> text_of_field(const TypeInfo& type, const void* value) {
  std::optional<std::string> text;
  if (type.kind == Kind::optional)
    type.each(value, [&](const void* inner) { text = text_of_field(*type.element, inner); });
  else write_text(text.emplace(), type, value);
  return text;
}

}  // namespace

std::vector<LeafField> flat_columns(const RecordType& type, const std::map<std::string, std::string>& renamed) {
  std::vector<LeafField> columns;
  if (type.schema) {
    for (const Field& field : type.schema->fields())
      columns.push_back({field.name, columns.size(), &most_like(field.type)});
    return columns;
  }
  columns = leaf_fields_of(*type.info);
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
                           const std::vector<std::string>& key_names, bool needs_key)
    : all{std::move(columns)}, type_{type} {
  std::vector<std::size_t> usual_key;
  bool windowed = false;
  for (const auto& column : type.schema ? std::vector<LeafField>{} : leaf_fields_of(*type.info)) {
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
  if (key.empty() && !type.schema && needs_key)
    throw UsageError{"the sink needs a key. Name some of these in its options: " + list_names(names)};
}

std::optional<std::string> KeyedColumns::text_of(const LeafField& column, Record record) const {
  if (!type_.schema) return text_of_field(*column.type, struct_of(record) + column.offset);
  const Column& values = as_columns(record.batch).column(column.offset);
  std::optional<std::string> text;
  if (!values.is_null(record.index)) write_text(text.emplace(), values, record.index);
  return text;
}

std::string KeyedColumns::json_of(Record record) const {
  std::string text;
  make_encoder(Format::json, type_)->encode_message(record.batch, record.index, text);
  return text;
}

bool KeyedColumns::is_retraction(Record record) const {
  if (type_.schema) return as_columns(record.batch).kinds()[record.index] == RowKind::remove;
  return firing_offset_ && *reinterpret_cast<const Firing*>(struct_of(record) + *firing_offset_) == Firing::retraction;
}

}  // namespace weir::detail
