#include "row_maker.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "csv_cells.hpp"
#include "dynamic_cells.hpp"
#include "dynamic_text.hpp"
#include "row_converter.hpp"
#include "struct_cells.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

std::vector<LeafField> own_leaves(const RecordType& type, const std::vector<std::string>& left_out) {
  std::vector<LeafField> leaves;
  if (type.schema) {
    for (const Field& field : type.schema->fields()) leaves.push_back({field.name, leaves.size(), nullptr});
  } else {
    for (const FieldInfo& field : own_fields(*type.info)) {
      const bool by_place = type.info->kind == Kind::tuple;
      leaves.push_back(
          {by_place ? fmt::format("f{}", leaves.size()) : std::string{field.name}, field.offset, field.type});
    }
  }
  std::erase_if(leaves, [&](const LeafField& leaf) {
    const bool holds_nothing = leaf.type == &type_info<None>();
    return holds_nothing || std::ranges::count(left_out, leaf.path) > 0;
  });
  return leaves;
}

bool has_map(const DataType& type) {
  return (type.layout() == Layout::list && type.fields().size() == 2) ||
         std::ranges::any_of(type.fields(), has_map, &Field::type);
}

void check_cell(const Column& column, std::size_t row, bool checks_text) {
  if (column.is_null(row)) return;
  if (checks_text && column.type().holds_characters()) check_is_text(column.text(row));
  const Column::Items items = column.layout() == Layout::list ? column.items(row) : Column::Items{row, row + 1};
  for (std::size_t item = items.from; item < items.to; ++item) {
    if (column.layout() == Layout::list && column.children().size() == 2 && column.children()[0].is_null(item))
      throw ValueError{"has a map with a NULL key"};
    for (const Column& child : column.children()) check_cell(child, item, checks_text);
  }
}

}  // namespace

RowMaker::RowMaker(const RecordType& type, const std::vector<std::string>& left_out)
    : RowMaker{type, own_leaves(type, left_out)} {
  checks_text_ = !type.schema;
}

RowMaker::RowMaker(const RecordType& type, const std::vector<LeafField>& leaves) : type_{type}, leaves_{leaves} {
  std::vector<Field> fields;
  fields.reserve(leaves.size());
  for (const LeafField& leaf : leaves) {
    fields.push_back(
        {leaf.path, type.schema ? type.schema->fields()[leaf.offset].type : sql_type_of(*leaf.type, TypeUse::storage)});
  }
  schema_ = make_schema(std::move(fields));
  has_maps_ = has_map(schema_->row_type());
}

RowMaker::RowMaker(SchemaPtr columns)
    : type_{record_type<Dynamic>()},
      schema_{std::move(columns)},
      has_maps_{has_map(schema_->row_type())},
      checks_text_{true} {}

void RowMaker::append_cell_of(std::size_t column, Batch& records, std::size_t index, Column& to) const {
  if (type_.schema) {
    to.append_range(as_columns(records).column(leaves_[column].offset), index, index + 1);
  } else if (type_.info->kind == Kind::dynamic) {
    const DynamicView record = values_of<Dynamic>(records)[index].view();
    const std::string& name = schema_->fields()[column].name;
    const bool is_the_value = record.type() != DynamicType::map && name == "value";
    append_cell(to, is_the_value ? record : find_field(record, name).value_or(DynamicView{}));
  } else {
    const LeafField& leaf = leaves_[column];
    append_field(to, *leaf.type, static_cast<const char*>(type_.record_at(records, index)) + leaf.offset);
  }
  if (has_maps_ || checks_text_) check_cell(to, to.size() - 1, checks_text_);
}

void RowMaker::append(Batch& records, std::size_t from, std::size_t to, ColumnBatch& rows, Refuse refuse) const {
  if (type_.schema && !has_maps_) {
    for (std::size_t i = 0; i < leaves_.size(); ++i)
      rows.column(i).append_range(as_columns(records).column(leaves_[i].offset), from, to);
    return rows.finish_rows(to - from);
  }
  for (std::size_t index = from; index < to; ++index) {
    std::size_t column = 0;
    try {
      for (; column < rows.columns().size(); ++column) append_cell_of(column, records, index, rows.column(column));
      rows.finish_row();
    } catch (const ValueError& error) {
      rows.discard_unfinished();
      refuse(index, quote(schema_->fields()[column].name) + ' ' + error.cause);
    }
  }
}

std::string record_as_text(const RecordType& type, Batch& records, std::size_t index) {
  if (type.schema) return row_as_json(as_columns(records), index, *type.schema);
  std::string json;
  write_json(json, *type.info, type.record_at(records, index));
  return json;
}

}  // namespace weir::detail
