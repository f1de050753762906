#include "row_converter.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "column_fitter.hpp"
#include "column_text.hpp"
#include "dynamic_cells.hpp"
#include "dynamic_formats.hpp"
#include "struct_cells.hpp"
#include "text.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

/// A column that a record's field is read from.
struct NamedInput {
  /// Empty for a field that is not read.
  std::string name;
  bool required = false;
  /// Set if only the fields that this type has are needed.
  std::optional<DataType> type;
};

/// In the order of the record's fields. For a DynamicRow: its time, key and value, and then the declared fields.
std::vector<NamedInput> named_inputs(const RowsWanted& wanted) {
  std::vector<NamedInput> inputs;
  const auto add = [&](const std::string& field, bool optional, std::optional<DataType> type) {
    const auto renaming = wanted.spelling.columns.find(field);
    const bool renamed = renaming != wanted.spelling.columns.end();
    inputs.push_back({field == wanted.spelling.whole_row ? ""
                      : renamed                          ? renaming->second
                                                         : field,
                      !optional || (renamed && wanted.insists_on_names), std::move(type)});
  };
  if (const auto& reading = wanted.type.reading) {
    inputs = {{reading->time, true}, {reading->key, true}, {reading->value, wanted.insists_on_names}};
    for (const auto& [name, type] : reading->types) inputs.push_back({name});
  } else if (wanted.type.schema) {
    for (const Field& field : wanted.type.schema->fields()) add(field.name, field.type.nullable(), field.type);
  } else if (wanted.type.info->kind != Kind::json) {
    for (const FieldInfo& field : own_fields(*wanted.type.info))
      add(std::string{field.name}, field.type->kind == Kind::optional, std::nullopt);
  }
  return inputs;
}

bool needs_whole_rows(const RowsWanted& wanted) {
  if (wanted.type.reading) return wanted.type.reading->whole_record;
  return !wanted.spelling.whole_row.empty() || (wanted.type.info != nullptr && wanted.type.info->kind == Kind::json);
}

/// The places of a column and of fields within it. Empty if there is none of that name or dotted path.
using FieldPath = std::vector<std::size_t>;

FieldPath path_to(std::span<const Field> fields, std::string_view name) {
  if (name.empty()) return {};
  if (const auto place = find_name(fields, name)) return {*place};
  for (auto dot = name.find('.'); dot != npos; dot = name.find('.', dot + 1)) {
    const auto place = find_name(fields, name.substr(0, dot));
    if (!place || fields[*place].type.id() != TypeId::row) continue;
    FieldPath rest = path_to(fields[*place].type.fields(), name.substr(dot + 1));
    if (rest.empty()) continue;
    rest.insert(rest.begin(), *place);
    return rest;
  }
  return {};
}

DataType narrowed(const DataType& stored, const DataType& wanted) {
  if (stored.id() != TypeId::row || wanted.id() != TypeId::row) return stored;
  std::map<std::size_t, Field> kept;
  for (const Field& field : wanted.fields()) {
    const auto place = find_name(stored.fields(), field.name);
    if (!place) continue;
    const Field& whole = stored.fields()[*place];
    if (!kept.emplace(*place, Field{whole.name, narrowed(whole.type, field.type)}).second) kept.at(*place) = whole;
  }
  // Only a field tells whether the ROW is NULL.
  if (kept.empty()) return stored;
  std::vector<Field> fields;
  fields.reserve(kept.size());
  for (auto& [place, field] : kept) fields.push_back(std::move(field));
  const DataType row = DataType::row(std::move(fields));
  return stored.nullable() ? row : row.not_null();
}

bool has_nanoseconds(const DataType& type) {
  return (type.is_timestamp() && type.precision() > 6) ||
         std::ranges::any_of(type.fields(), has_nanoseconds, &Field::type);
}

/// Finds each input among the stored columns.
class NamedConverter : public RowConverter {
protected:
  NamedConverter(const Schema& needed, const Schema& stored, const RowsWanted& wanted) : inputs_{named_inputs(wanted)} {
    for (const NamedInput& input : inputs_) {
      paths_.push_back(path_to(needed.fields(), input.name));
      if (!paths_.back().empty() || input.name.empty() || !(input.required || wanted.warns_of_missing)) continue;
      std::vector<std::string> names;
      for (const Field& field : stored.fields()) names.push_back(field.name);
      const auto lack = fmt::format("no column {}. The columns are {}", quote(input.name), list_names(names));
      if (input.required) throw ValueError{"there is " + lack};
      warn_once("a file has " + lack + ". That field is null in its rows.");
    }
  }

  /// Null if it is missing, or lies within a ROW that is NULL.
  const Column* column_of(std::size_t input, const ColumnBatch& rows, std::size_t row) const {
    const FieldPath& path = paths_[input];
    if (path.empty()) return nullptr;
    const Column* column = &rows.column(path[0]);
    for (std::size_t depth = 1; depth < path.size(); ++depth) {
      if (column->is_null(row)) return nullptr;
      column = &column->children()[path[depth]];
    }
    return column;
  }

  /// Puts the input's name before the predicate that `action` throws.
  template <class Action>
  void naming(std::size_t input, Action action) const {
    try {
      action();
    } catch (const ValueError& error) {
      throw ValueError{quote(inputs_[input].name) + ' ' + error.cause};
    }
  }

  std::vector<NamedInput> inputs_;
  std::vector<FieldPath> paths_;
};

class SchemaConverter final : public NamedConverter {
public:
  SchemaConverter(const Schema& needed, const Schema& stored, const RowsWanted& wanted)
      : NamedConverter{needed, stored, wanted}, places_{wanted.places}, fitters_(inputs_.size()) {
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (wanted.places.empty()) places_.push_back(i);
      const DataType* type = &needed.row_type();
      for (const std::size_t place : paths_[i]) type = &type->fields()[place].type;
      if (!paths_[i].empty()) naming(i, [&] { fitters_[i].emplace(*type, *inputs_[i].type, wanted.spelling); });
    }
  }

  void append(const ColumnBatch& rows, std::size_t row, Batch& out) override {
    ColumnBatch& records = as_columns(out);
    for (std::size_t i = 0; i < places_.size(); ++i) {
      Column& to = records.column(places_[i]);
      to.pad_with_nulls(records.size());
      append_cell_of(i, rows, row, to);
    }
    records.finish_row();
  }

  void append_all(ColumnBatch& rows, std::size_t from, std::size_t to, Batch& out) override {
    ColumnBatch& records = as_columns(out);
    for (std::size_t i = 0; i < places_.size(); ++i) {
      Column& column = records.column(places_[i]);
      if (paths_[i].size() == 1) fitters_[i]->append_range(rows.column(paths_[i][0]), from, to, column);
      else
        for (std::size_t row = from; row < to; ++row) append_cell_of(i, rows, row, column);
    }
    records.finish_rows(to - from);
  }

private:
  void append_cell_of(std::size_t input, const ColumnBatch& rows, std::size_t row, Column& to) {
    naming(input, [&] {
      if (const Column* from = column_of(input, rows, row)) fitters_[input]->append(*from, row, to);
      else ColumnValueParser::append_null(to);
    });
  }

  std::vector<std::size_t> places_;
  std::vector<std::optional<ColumnFitter>> fitters_;
};

class StructConverter final : public NamedConverter {
public:
  StructConverter(const Schema& needed, const Schema& stored, const RowsWanted& wanted)
      : NamedConverter{needed, stored, wanted},
        append_default_{wanted.type.append_default},
        record_size_{wanted.type.info->size},
        fields_{own_fields(*wanted.type.info)},
        filler_{wanted.spelling} {
    if (wanted.type.info->kind == Kind::json) whole_row_ = 0;
    for (const FieldInfo& field : fields_) {
      if (!field.name.empty() && field.name == wanted.spelling.whole_row) whole_row_ = field.offset;
    }
  }

  void append(const ColumnBatch& rows, std::size_t row, Batch& out) override {
    char* const record = static_cast<char*>(append_default_(out));
    for (std::size_t i = 0; i < paths_.size(); ++i) {
      if (paths_[i].empty()) continue;
      naming(i, [&] {
        void* const value = record + fields_[i].offset;
        if (const Column* from = column_of(i, rows, row)) filler_.store(*from, row, *fields_[i].type, value);
        else filler_.store_null(*fields_[i].type, value);
      });
    }
    if (whole_row_) reinterpret_cast<Json*>(record + *whole_row_)->text = row_as_json(rows, row);
  }

  void append_all(ColumnBatch& rows, std::size_t from, std::size_t to, Batch& out) override {
    const auto is_nested = [](const FieldPath& path) { return path.size() > 1; };
    if (whole_row_ || std::ranges::any_of(paths_, is_nested)) return RowConverter::append_all(rows, from, to, out);
    // So few that the records stay in the nearest cache from one column to the next.
    constexpr std::size_t run_length = 128;
    out.reserve(out.size() + to - from);
    for (; from < to; from += run_length) {
      const std::size_t count = std::min(run_length, to - from);
      char* const first = static_cast<char*>(append_default_(out));
      for (std::size_t i = 1; i < count; ++i) append_default_(out);
      for (std::size_t i = 0; i < paths_.size(); ++i) {
        if (paths_[i].empty()) continue;
        filler_.store_all(rows.column(paths_[i][0]), from, *fields_[i].type,
                          {first + fields_[i].offset, record_size_, count});
      }
    }
  }

private:
  void* (*append_default_)(Batch& batch);
  std::size_t record_size_;
  std::vector<FieldInfo> fields_;
  StructFiller filler_;
  std::optional<std::size_t> whole_row_;
};

class DynamicConverter final : public NamedConverter {
public:
  DynamicConverter(const Schema& needed, const Schema& stored, const RowsWanted& wanted)
      : NamedConverter{needed, stored, wanted},
        reading_{wanted.type.reading},
        spelling_{wanted.spelling},
        values_{spelling_},
        filler_{spelling_} {}

  void append(const ColumnBatch& rows, std::size_t row, Batch& out) override {
    DynamicRow& made = static_cast<BatchOf<DynamicRow>&>(out).push_default();
    if (!reading_->time.empty()) {
      naming(time, [&] {
        const Column* from = column_of(time, rows, row);
        if (from == nullptr) throw ValueError{"is null"};
        Timestamp stamp;
        filler_.store(*from, row, type_info<Timestamp>(), &stamp);
        made.time = millis(stamp);
      });
    }
    if (!reading_->key.empty()) {
      add_field(made.key, reading_->key, column_of(key, rows, row), row);
      make_key(made.key);
    }
    if (!reading_->value.empty()) add_field(made.value, reading_->value, column_of(value, rows, row), row);
    if (reading_->whole_record) add_record(made.record, rows, row);
  }

private:
  enum Input : std::uint8_t { time, key, value, first_declared };

  void add_record(Dynamic& out, const ColumnBatch& rows, std::size_t row) {
    const std::size_t opened = out.open(DynamicType::map);
    for (std::size_t i = 0; i < rows.columns().size(); ++i) {
      const std::string& name = rows.schema()->fields()[i].name;
      out.add_text(name);
      add_field(out, name, &rows.column(i), row);
    }
    for (std::size_t i = first_declared; i < paths_.size(); ++i) {
      if (!paths_[i].empty()) continue;
      out.add_text(inputs_[i].name);
      out.add_none();
    }
    out.close(opened);
  }

  void add_field(Dynamic& out, const std::string& name, const Column* from, std::size_t row) {
    if (from == nullptr || from->is_null(row)) return out.add_none();
    const auto declared = reading_->type_of(name, /*is_number=*/!from->type().holds_characters());
    try {
      if (!declared) return add_cell(out, *from, row);
      text_.clear();
      write_text(text_, *from, row);
      add_parsed(out, text_, *declared, values_, spelling_);
    } catch (const ValueError& error) {
      throw ValueError{quote(name) + ' ' + error.cause};
    }
  }

  std::shared_ptr<const DynamicReading> reading_;
  TextFormat spelling_;
  ValueParser values_;
  StructFiller filler_;
  std::string text_;
};

}  // namespace

SchemaPtr RowsWanted::needed_of(const Schema& stored) const {
  if (needs_whole_rows(*this)) return std::make_shared<const Schema>(stored);
  std::map<std::size_t, DataType> kept;
  for (const NamedInput& input : named_inputs(*this)) {
    const FieldPath path = path_to(stored.fields(), input.name);
    if (path.empty()) continue;
    const DataType& whole = stored.fields()[path[0]].type;
    const bool narrows = path.size() == 1 && input.type && !kept.contains(path[0]);
    kept.insert_or_assign(path[0], narrows ? narrowed(whole, *input.type) : whole);
  }
  std::vector<Field> fields;
  fields.reserve(kept.size());
  for (const auto& [place, narrow] : kept) fields.push_back({stored.fields()[place].name, narrow});
  return make_schema(std::move(fields));
}

bool RowsWanted::needs(const std::string& column) const {
  return needs_whole_rows(*this) || std::ranges::any_of(named_inputs(*this), [&](const NamedInput& input) {
           return same_name(input.name, column) || input.name.starts_with(column + '.');
         });
}

bool RowsWanted::needs_nanoseconds() const { return type.schema && has_nanoseconds(type.schema->row_type()); }

std::unique_ptr<RowConverter> RowConverter::make(const Schema& needed, const Schema& stored, const RowsWanted& wanted) {
  if (wanted.type.reading) return std::make_unique<DynamicConverter>(needed, stored, wanted);
  if (wanted.type.schema) return std::make_unique<SchemaConverter>(needed, stored, wanted);
  return std::make_unique<StructConverter>(needed, stored, wanted);
}

void RowConverter::append_all(ColumnBatch& rows, std::size_t from, std::size_t to, Batch& out) {
  for (std::size_t row = from; row < to; ++row) append(rows, row, out);
}

std::string row_as_json(const ColumnBatch& rows, std::size_t row, const Schema& names) {
  std::string json = "{";
  for (std::size_t i = 0; i < rows.columns().size(); ++i) {
    if (i > 0) json += ',';
    write_json_string(json, names.fields()[i].name);
    write_json(json += ':', rows.column(i), row);
  }
  return json + '}';
}

}  // namespace weir::detail
