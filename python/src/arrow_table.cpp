#include "arrow_table.hpp"

#include <fmt/format.h>

#include <deque>

#include "core/src/arrow_export.hpp"
#include "formats/src/dynamic_cells.hpp"
#include "formats/src/dynamic_text.hpp"
#include "formats/src/type_finder.hpp"
#include "query/src/syntax/parser.hpp"
#include "query/src/types/type_rules.hpp"
#include "values.hpp"

namespace weir::detail::python {
namespace {

constexpr const char* stream_capsule_name = "arrow_array_stream";

/// What an exported stream has yet to give.
struct Exported {
  SchemaPtr schema;
  std::deque<ArrowArray> arrays;
};

ArrowArrayStream stream_of(Exported* exported) {
  static constexpr auto of = [](ArrowArrayStream* stream) { return static_cast<Exported*>(stream->private_data); };
  return {.get_schema = [](ArrowArrayStream* stream,
                           ArrowSchema* out) { return *out = export_schema(*of(stream)->schema), 0; },
          .get_next =
              [](ArrowArrayStream* stream, ArrowArray* out) {
                auto& arrays = of(stream)->arrays;
                *out = arrays.empty() ? ArrowArray{} : arrays.front();
                if (!arrays.empty()) arrays.pop_front();
                return 0;
              },
          .get_last_error = [](ArrowArrayStream*) -> const char* { return nullptr; },
          .release =
              [](ArrowArrayStream* stream) {
                const std::unique_ptr<Exported> owned{of(stream)};
                for (ArrowArray& array : owned->arrays) array.release(&array);
                stream->release = nullptr;
              },
          .private_data = exported};
}

/// A schema or an array with only some of another's children. It owns nothing of them.
template <class Arrow>
struct Narrowed {
  Narrowed(const Arrow& whole, const std::vector<std::size_t>& columns) : view{whole} {
    children.reserve(columns.size());
    for (const std::size_t column : columns) children.push_back(whole.children[column]);
    view.n_children = std::ssize(children);
    view.children = children.data();
  }

  Arrow view;
  std::vector<Arrow*> children;
  std::shared_ptr<const void> owner;
};

/// `declared` are the types that the user gave, by name.
ArrowTable table_of_records(const nb::list& records, const std::vector<std::pair<std::string, std::string>>& declared) {
  std::vector<Dynamic> packed(records.size());
  for (std::size_t row = 0; row < packed.size(); ++row) add_object(packed[row], records[row]);
  const auto for_each_row = [&](auto visit) {
    for (std::size_t row = 0; row < packed.size(); ++row) {
      try {
        if (packed[row].view().type() != DynamicType::map)
          throw ValueError{"is " + describe_value(packed[row].view()) + ", and no dict"};
        visit(packed[row].view());
      } catch (const ValueError& error) {
        throw UsageError{fmt::format("the row at index {} {}.", row, error.cause)};
      }
    }
  };
  TypeFinder finder;
  for_each_row([&](DynamicView row) { finder.see(row); });
  const DataType found = finder.type();
  std::vector<Field> fields{found.fields().begin(), found.fields().end()};
  for (const auto& [name, type] : declared) {
    const auto field = std::ranges::find(fields, name, &Field::name);
    if (field == fields.end()) fields.push_back({name, parse_type(type)});
    else field->type = parse_type(type);
  }
  if (fields.empty())
    throw UsageError{"it has no rows to tell its columns by. Name them with weir.table(rows, types={...})."};
  Column rows{DataType::row(fields)};
  for_each_row([&](DynamicView row) { append_cell(rows, row); });
  const auto batch = std::make_shared<ColumnBatch>(make_schema(std::move(fields)));
  std::ranges::move(rows.children(), batch->columns().begin());
  batch->finish_rows(packed.size());
  return ArrowTable::of_batches(batch->schema(), {&batch, 1});
}

}  // namespace

class ArrowTable::Reader final : public AnyReader {
public:
  struct Reading {
    ArrowTable table;
    std::vector<std::size_t> columns;
    SchemaPtr wanted;
    std::optional<std::size_t> time;
    TextFormat spelling;
  };

  class Source final : public AnySource {
  public:
    explicit Source(Reading reading) : reading_{std::move(reading)} {}
    Traits traits() const override { return {.blocking = false}; }
    std::vector<std::string> splits(const SplitRequest& /*request*/) override { return {"rows"}; }
    std::unique_ptr<AnyReader> open_reader(const std::string& /*split*/, const std::string& position) override {
      return std::make_unique<Reader>(reading_, position.empty() ? 0 : std::stoull(position));
    }

  private:
    Reading reading_;
  };

  Reader(const Reading& reading, std::size_t next)
      : reading_{reading},
        importer_{Narrowed{*reading.table.arrow_schema_, reading.columns}.view},
        parser_{reading.spelling},
        next_{next} {}

  std::string position() const override { return std::to_string(next_); }

  ReadStatus read_records(ReadCall& call) override {
    const auto& arrays = reading_.table.arrays_;
    for (; array_ < arrays.size() && next_ >= before_array_ + length_of(array_); ++array_)
      before_array_ += length_of(array_);
    if (array_ == arrays.size()) return ReadStatus::end;
    const auto narrowed = std::make_shared<Narrowed<ArrowArray>>(*arrays[array_], reading_.columns);
    narrowed->owner = arrays[array_];
    const std::size_t from = next_ - before_array_;
    const auto read = importer_.read({narrowed, &narrowed->view}, from, std::min(length_of(array_), from + call.limit));
    give(*read, call);
    next_ += read->size();
    return ReadStatus::more;
  }

private:
  std::size_t length_of(std::size_t array) const {
    return static_cast<std::size_t>(reading_.table.arrays_[array]->length);
  }

  void give(ColumnBatch& read, ReadCall& call) const {
    std::vector<std::uint32_t> good_rows;
    ColumnBatch rows{reading_.wanted};
    for (std::size_t i = 0; i < reading_.columns.size(); ++i) {
      if (reading_.columns[i] == reading_.time) good_rows = read_times(read, i, rows.column(i), call);
      else rows.column(i) = with_type(read.column(i).share(), rows.column(i).type());
    }
    rows.finish_rows(read.size());
    ColumnBatch& out = as_columns(call.batch);
    const bool has_time = reading_.time && std::ranges::count(reading_.columns, *reading_.time) > 0;
    if (has_time && good_rows.size() < rows.size()) out.append_rows(rows, good_rows);
    else if (out.empty()) out.swap_records(rows);
    else out.move_from(rows, 0, rows.size());
  }

  /// For types that differ only in whether they may be NULL, and in what Arrow calls their items.
  static Column with_type(Column column, const DataType& type) {
    if (column.layout() == Layout::none) {
      Column nulls{type};
      nulls.pad_with_nulls(column.size());
      return nulls;
    }
    Column::Parts parts = std::move(column).take_parts();
    for (std::size_t i = 0; i < parts.children.size(); ++i)
      parts.children[i] = with_type(std::move(parts.children[i]), type.fields()[i].type);
    return {type, std::move(parts)};
  }

  /// Returns the rows that have one.
  std::vector<std::uint32_t> read_times(const ColumnBatch& read, std::size_t column, Column& out,
                                        ReadCall& call) const {
    std::vector<std::uint32_t> good_rows;
    Dynamic value;
    std::uint32_t row = 0;
    for (Millis& time : out.extend<Millis>(read.size())) {
      try {
        time = 0;
        value.bytes.clear();
        add_cell(value, read.column(column), row);
        time = event_time_of(value.view(), parser_);
        good_rows.push_back(row);
      } catch (const ValueError& error) {
        Dynamic whole;
        add_row(whole, read, row);
        call.reject({fmt::format("the row at index {}", next_ + row),
                     quote(read.schema()->fields()[column].name) + ' ' + error.cause, to_json(whole)});
      }
      ++row;
    }
    return good_rows;
  }

  const Reading& reading_;
  ArrowImporter importer_;
  ValueParser parser_;
  std::size_t next_;
  std::size_t array_ = 0;
  std::size_t before_array_ = 0;
};

ArrowTable::ArrowTable(const ArrowSchema& taken_over, std::vector<SharedArrowArray> arrays)
    : arrow_schema_{new ArrowSchema{taken_over},
                    [](ArrowSchema* schema) {
                      schema->release(schema);
                      delete schema;
                    }},
      arrays_{std::move(arrays)},
      schema_{ArrowImporter{*arrow_schema_}.schema()} {}

ArrowTable ArrowTable::of_stream(const nb::capsule& capsule) {
  auto* const stream = static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule.ptr(), stream_capsule_name));
  if (stream == nullptr) throw nb::python_error{};
  if (stream->release == nullptr) throw UsageError{"its Arrow stream has been read already."};
  const auto check = [&](int status) {
    if (status == 0) return;
    const char* const cause = stream->get_last_error(stream);
    throw Error{fmt::format("reading its Arrow stream failed: {}", cause != nullptr ? cause : "no cause was given")};
  };
  ArrowSchema schema{};
  check(stream->get_schema(stream, &schema));
  ArrowTable table{schema, {}};
  without_gil([&] {
    for (ArrowArray array{}; check(stream->get_next(stream, &array)), array.release != nullptr;)
      table.arrays_.push_back(take_over(array));
  });
  for (const SharedArrowArray& array : table.arrays_) {
    if (array->n_children != schema.n_children)
      throw Error{"a batch of its Arrow stream has other columns than the schema."};
  }
  return table;
}

ArrowTable ArrowTable::of_batches(const SchemaPtr& schema, std::span<const std::shared_ptr<ColumnBatch>> batches) {
  ArrowTable table{export_schema(*schema), {}};
  for (const auto& batch : batches) {
    ArrowArray array = export_batch(*batch);
    table.arrays_.push_back(take_over(array));
  }
  return table;
}

std::size_t ArrowTable::size() const {
  std::size_t rows = 0;
  for (const SharedArrowArray& array : arrays_) rows += static_cast<std::size_t>(array->length);
  return rows;
}

std::vector<std::shared_ptr<ColumnBatch>> ArrowTable::batches() const {
  const ArrowImporter importer{*arrow_schema_};
  std::vector<std::shared_ptr<ColumnBatch>> all;
  all.reserve(arrays_.size());
  for (const SharedArrowArray& array : arrays_) all.push_back(importer.read(array));
  return all;
}

BuiltInSource ArrowTable::source(const std::vector<std::size_t>& columns, const SchemaPtr& wanted,
                                 std::optional<std::size_t> time, const TextFormat& spelling) const {
  return BuiltInSource::of(Reader::Source{{*this, columns, wanted, time, spelling}});
}

nb::capsule export_stream(const SchemaPtr& schema, std::span<const std::shared_ptr<ColumnBatch>> batches) {
  auto* const exported = new Exported{schema};
  nb::capsule capsule{new ArrowArrayStream{stream_of(exported)}, stream_capsule_name, [](void* held) noexcept {
                        const std::unique_ptr<ArrowArrayStream> stream{static_cast<ArrowArrayStream*>(held)};
                        if (stream->release != nullptr) stream->release(stream.get());
                      }};
  for (const auto& batch : batches) exported->arrays.push_back(export_batch(*batch));
  return capsule;
}

Millis event_time_of(DynamicView value, const ValueParser& parser) {
  if (const auto time = millis_of(value)) return *time;
  switch (value.type()) {
    case DynamicType::integer: return parser.time_of(Number::of(value.integer()));
    case DynamicType::real: return parser.time_of(Number::of(value.real()));
    case DynamicType::decimal:
    case DynamicType::text: return parser.parse_time(value.text());
    default: throw ValueError{"is " + describe_value(value) + ", and no time"};
  }
}

SchemaPtr parse_schema(const SpelledColumns& columns) {
  std::vector<Field> fields;
  fields.reserve(columns.size());
  for (const auto& [name, type] : columns) fields.push_back({name, parse_type(type)});
  return make_schema(std::move(fields));
}

DataType parse_type(const std::string& text) {
  const auto statements = query::parse_script({.text = "CREATE TABLE types (type_of_it " + text + ")"});
  const auto& columns = std::get<query::CreateTable>(statements.front()).table.columns;
  if (statements.size() != 1 || columns.size() != 1 || columns[0].computed)
    throw UsageError{quote(text) + " is not a type of SQL's."};
  return query::all_nullable(columns[0].type);
}

void bind_arrow_table(nb::module_& module) {
  nb::class_<ArrowTable>(module, "ArrowTable")
      .def_static("of_stream", ArrowTable::of_stream)
      .def_static("of_records", table_of_records);
}

}  // namespace weir::detail::python
