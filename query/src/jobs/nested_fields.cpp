#include "nested_fields.hpp"

namespace weir::detail::query {
namespace {

/// What is used of a table's row, or of a value in it: all, or some of its fields.
struct FieldUse {
  bool whole = false;
  std::map<std::size_t, FieldUse> fields;

  DataType narrowed(const DataType& type) const {
    if (whole || fields.empty()) return type;
    std::vector<Field> kept;
    kept.reserve(fields.size());
    for (const auto& [index, use] : fields)
      kept.push_back({type.fields()[index].name, use.narrowed(type.fields()[index].type)});
    return DataType::row(std::move(kept));
  }
  std::size_t place_of(std::size_t field) const {
    return whole ? field : static_cast<std::size_t>(std::distance(fields.begin(), fields.find(field)));
  }
};

/// Column i of an expression is the table's field `fields[i]`.
struct Reading {
  FieldUse& table;
  const Columns& fields;

  /// Null unless it is a column, or a field within one.
  FieldUse* find(const Expr& value) const {
    if (is_column(value)) return &table.fields[fields[value->index]];
    FieldUse* const row = value->kind == Expression::Kind::field ? find(value->arguments[0]) : nullptr;
    return row != nullptr && !row->whole ? &row->fields[value->index] : row;
  }

  void note(const Expr& value) const {
    if (FieldUse* const use = find(value)) use->whole = true;
    else
      for (const Expr& argument : value->arguments) note(argument);
  }

  Expr narrow(const Expr& value) const {
    return rewrite(value, [&](const Expr& part) -> Expr {
      if (find(part) == nullptr) return nullptr;
      if (is_column(part)) return column_at(part->index, find(part)->narrowed(part->type), part->place);
      return field_of(narrow(part->arguments[0]), find(part->arguments[0])->place_of(part->index));
    });
  }
};

class NestedPruner {
public:
  /// `reader` is null for a result.
  void note_uses(const Rel& relation, const Relation* reader) {
    for (const Rel& input : relation->inputs) note_uses(input, relation.get());
    const Scan* const scan = relation->as<Scan>();
    if (scan == nullptr) return;
    const Reading reading{uses_[scan->table], scan->fields};
    const Calc* const calc = reader != nullptr ? reader->as<Calc>() : nullptr;
    for (const Expr& value : calc != nullptr ? calc->values : relation->all_columns()) reading.note(value);
    if (calc != nullptr) reading.note(calc->filter);
  }

  void narrow_tables(std::vector<Work>& job) {
    for (Work& work : job) {
      for (auto& [table, use] : uses_) {
        const auto connector = work.inputs.find(table.get());
        if (connector == work.inputs.end() || !connector->second->reads_parts_of_rows) continue;
        if (!narrowed_.contains(table)) narrowed_[table] = narrow_table(*table, use);
        if (const TablePtr& narrowed = narrowed_[table]) {
          std::set<std::string> told_already;
          work.inputs[narrowed.get()] = make_connector(narrowed, work.settings.zone, told_already);
        }
      }
    }
    std::erase_if(narrowed_, [](const auto& entry) { return entry.second == nullptr; });
  }

  Rel narrow_plan(const Rel& relation) {
    Relation made = *relation;
    for (Rel& input : made.inputs) input = narrow_plan(input);
    if (auto* const scan = std::get_if<Scan>(&made.step); scan != nullptr && narrowed_.contains(scan->table)) {
      scan->table = narrowed_.at(scan->table);
      for (std::size_t i = 0; i < made.width(); ++i)
        made.columns[i].type = scan->table->fields[scan->fields[i]].field.type;
    } else if (made.inputs == relation->inputs) {
      return relation;
    }
    auto* const calc = std::get_if<Calc>(&made.step);
    if (const Scan* scan = calc != nullptr ? relation->inputs[0]->as<Scan>() : nullptr) {
      const Reading reading{uses_.at(scan->table), scan->fields};
      calc->filter = reading.narrow(calc->filter);
      for (Expr& value : calc->values) value = reading.narrow(value);
    }
    return finish_relation(std::move(made));
  }

private:
  /// Null if nothing can be left out.
  static TablePtr narrow_table(StoredTable table, FieldUse& use) {
    const Columns all = first_columns(table.fields.size());
    const Reading reading{use, all};
    if (table.event_time) {
      reading.note(table.event_time);
      reading.note(table.watermark);
      table.event_time = reading.narrow(table.event_time);
      table.watermark = reading.narrow(table.watermark);
    }
    bool narrower = false;
    for (const auto& [field, of_field] : use.fields) {
      DataType& type = table.fields[field].field.type;
      const DataType former = std::exchange(type, of_field.narrowed(type));
      narrower = narrower || type != former;
    }
    return narrower ? std::make_shared<const StoredTable>(std::move(table)) : nullptr;
  }

  std::map<TablePtr, FieldUse> uses_;
  std::map<TablePtr, TablePtr> narrowed_;
};

}  // namespace

void prune_nested_fields(std::vector<Rel>& relations, std::vector<Work>& job) {
  NestedPruner pruner;
  for (const Rel& relation : relations) pruner.note_uses(relation, nullptr);
  pruner.narrow_tables(job);
  for (Rel& relation : relations) relation = pruner.narrow_plan(relation);
}

}  // namespace weir::detail::query
