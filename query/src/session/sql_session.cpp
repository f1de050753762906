#include <fmt/format.h>

#include "actors/src/graph.hpp"
#include "query/src/jobs/graph_builder.hpp"
#include "query/src/syntax/parser.hpp"
#include "query/src/syntax/passwords.hpp"
#include "session.hpp"
#include "struct_values.hpp"
#include "user_functions.hpp"
#include "weir/query.hpp"

namespace weir {
namespace detail::query {
namespace {

/// Where a column of a stream's table comes from. Unset is the record's timestamp.
using RecordPart = std::optional<FieldInfo>;

Strided field_of_records(const RecordType& type, Batch& batch, std::size_t from, std::size_t to, std::size_t offset) {
  return {const_cast<char*>(static_cast<const char*>(type.record_at(batch, from))) + offset, type.info->size,
          to - from};
}

class RecordsToRows final : public Operator {
public:
  RecordsToRows(OperatorContext& context, RecordType type, std::vector<RecordPart> parts, bool all_watermarks)
      : Operator{context}, type_{std::move(type)}, parts_{std::move(parts)}, all_watermarks_{all_watermarks} {}

  std::size_t process(std::size_t, Batch& batch, std::size_t from, std::size_t to) override {
    ColumnBatch& rows = as_columns(*context_.ports[0].batch);
    const std::span<const Millis> times{batch.times() + from, to - from};
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      try {
        if (parts_[i])
          append_fields(rows.column(i), *parts_[i]->type, field_of_records(type_, batch, from, to, parts_[i]->offset));
        else std::ranges::copy(times, rows.column(i).extend<Millis>(times.size()).begin());
      } catch (const ValueError& error) {
        throw Error{fmt::format("the field {} {}.", quote(parts_[i]->name), error.cause)};
      }
    }
    if (!all_watermarks_) put_off_watermark(rows, times);
    rows.finish_rows(times.size());
    std::ranges::copy(times, rows.times() + rows.size() - times.size());
    return to;
  }

private:
  /// As a table's source does, it lets a watermark follow the rows that it cannot make late, so that runs are long.
  static void put_off_watermark(ColumnBatch& rows, std::span<const Millis> times) {
    if (rows.marks().empty() || rows.marks().back().position < rows.size()) return;
    Mark& last = rows.marks().back();
    if (std::ranges::min(times) > saturating_add(last.watermark, 1))
      last.position += static_cast<std::uint32_t>(times.size());
  }

  RecordType type_;
  std::vector<RecordPart> parts_;
  bool all_watermarks_;
};

class StreamConnector final : public Connector {
public:
  StreamConnector(const TablePtr& declared, const Cursor& records, RecordType type, std::vector<RecordPart> parts)
      : Connector{declared, {}}, records_{records}, type_{std::move(type)}, parts_{std::move(parts)} {
    ends = false;
  }

  std::optional<Cursor> stream(const Columns& fields, bool all_watermarks) const override {
    std::vector<RecordPart> read;
    read.reserve(fields.size());
    for (const std::size_t field : fields) read.push_back(parts_[field]);
    return add_transformation(records_, "rows", record_type(read_schema(fields)),
                              factory<Operator, RecordsToRows>(type_, read, all_watermarks));
  }

private:
  Cursor records_;
  RecordType type_;
  std::vector<RecordPart> parts_;
};

/// How a result's rows become records. The rows have a column for each field, and then any event time.
struct RecordPlan {
  RecordType type;
  std::vector<FieldInfo> fields;
  /// For a RowChange.
  std::optional<std::size_t> kind_offset;
};

class RowsToRecords final : public Operator {
public:
  RowsToRecords(OperatorContext& context, RecordPlan plan) : Operator{context}, plan_{std::move(plan)} {}

  std::size_t process(std::size_t, Batch& batch, std::size_t from, std::size_t to) override {
    const ColumnBatch& rows = as_columns(batch);
    Batch& records = *context_.ports[0].batch;
    const std::size_t first = records.size();
    for (std::size_t row = from; row < to; ++row) {
      auto* const record = static_cast<char*>(plan_.type.append_default(records));
      if (plan_.kind_offset) std::memcpy(record + *plan_.kind_offset, &rows.kinds()[row], sizeof(RowKind));
      if (rows.columns().size() > plan_.fields.size())
        records.times()[records.size() - 1] = rows.columns().back().integer(row);
    }
    for (std::size_t i = 0; i < plan_.fields.size(); ++i) {
      const FieldInfo& field = plan_.fields[i];
      try {
        fill_fields(rows.column(i), from, *field.type,
                    field_of_records(plan_.type, records, first, records.size(), field.offset));
      } catch (const ValueError& error) {
        throw Error{fmt::format("the result's column {} {}.", quote(field.name), error.cause)};
      }
    }
    return to;
  }

private:
  RecordPlan plan_;
};

/// A struct's fields are found by name, and those of a tuple by place.
Rel fit_to_record(const Rel& rows, const TypeInfo& type, const Place& place, const Zone& zone) {
  const std::vector<FieldInfo> fields = own_fields(type);
  const std::vector<std::string> columns = rows->names();
  if (type.kind != Kind::record && fields.size() != columns.size())
    throw Mistake{place,
                  fmt::format("the query has {} columns, and its C++ type takes {}.", columns.size(), fields.size())};
  Exprs values;
  for (const FieldInfo& field : fields) {
    const auto index = type.kind == Kind::record
                           ? static_cast<std::size_t>(std::ranges::find(columns, field.name) - columns.begin())
                           : values.size();
    if (index == columns.size())
      throw Mistake{place,
                    "the query has no column for the field " + quote(field.name) + '.' + suggest(field.name, columns)};
    const DataType wanted = sql_type_of(*field.type);
    if (!is_assignable(rows->columns[index].type, wanted)) {
      throw Mistake{place, fmt::format("the column {} is {}, and its field takes {}. Add a CAST.",
                                       quote(columns[index]), rows->columns[index].type.text(), wanted.text())};
    }
    values.push_back(cast(rows->column(index), wanted, zone, place));
  }
  const auto time = std::ranges::find(rows->columns, Attribute::Role::event_time, &Attribute::role);
  if (time != rows->columns.end())
    values.push_back(rows->column(static_cast<std::size_t>(time - rows->columns.begin())));
  return project(rows, values, made_unique(std::vector<std::string>(values.size(), "field")));
}

}  // namespace
}  // namespace detail::query

namespace query = detail::query;

struct SqlSession::Parts {
  std::shared_ptr<detail::Graph> graph;
  query::Session session;
};

SqlSession::SqlSession(Job& job) : parts_{new Parts{detail::Access::graph(job)}} {}
SqlSession::~SqlSession() = default;

void SqlSession::execute(std::string script) {
  parts_->graph->sql += query::without_passwords(script) + '\n';
  std::vector<query::Work> inserts;
  for (const query::Statement& statement : query::parse_script({.text = std::move(script)})) {
    query::Outcome outcome = parts_->session.execute(statement);
    if (!outcome.text.empty() || std::ranges::count(outcome.work, nullptr, &query::Work::sink) > 0)
      throw UsageError{"execute() takes no statement that gives rows. Use select(), changes() or explain()."};
    std::ranges::move(outcome.work, std::back_inserter(inserts));
  }
  parts_->session.report_unneeded();
  if (query::split_into_jobs(inserts).size() > 1)
    throw UsageError{
        "an INSERT reads a table that an earlier one writes, so it must wait for that. Run them as two jobs."};
  query::GraphBuilder{parts_->graph, {}}.add(inserts, [](const query::Flow&) {});
}

std::string SqlSession::explain(std::string statement) {
  std::string text;
  for (const query::Statement& each : query::parse_script({.text = std::move(statement)})) {
    if (const auto* query = std::get_if<query::QueryPtr>(&each))
      text += parts_->session.execute(query::Explain{*query}).text;
    else if (const auto* inserts = std::get_if<query::Inserts>(&each))
      text += parts_->session.execute(query::Explain{*inserts}).text;
    else throw UsageError{"explain() takes a query or an INSERT."};
  }
  return text;
}

void SqlSession::add_stream(const std::string& name, const detail::Cursor& records, const detail::RecordType& type,
                            const SqlTableOptions& options) {
  query::GivenTable table{.name = name, .time = options.time, .primary_key = options.primary_key};
  std::vector<query::RecordPart> parts;
  for (const detail::FieldInfo& field : detail::own_fields(*type.info)) {
    const std::string column =
        type.info->kind == detail::Kind::tuple ? fmt::format("f{}", parts.size()) : std::string{field.name};
    if (column == options.time) continue;
    table.fields.push_back({column, detail::sql_type_of(*field.type)});
    parts.emplace_back(field);
  }
  if (!options.time.empty()) {
    records.require_timestamps("a table with a time column");
    const auto fields = detail::own_fields(*type.info);
    const auto place = std::ranges::find(fields, options.time, &detail::FieldInfo::name) - fields.begin();
    table.fields.insert(table.fields.begin() + place, {options.time, detail::DataType::timestamp(3)});
    parts.insert(parts.begin() + place, std::nullopt);
  }
  table.connect = [records, type, parts](const query::TablePtr& declared) {
    return std::make_shared<query::StreamConnector>(declared, records, type, parts);
  };
  parts_->session.add_table(table);
}

detail::Cursor SqlSession::add_query(std::string text, const std::string& name, const detail::RecordType& type,
                                     bool as_changes) {
  parts_->graph->sql += query::without_passwords(text) + '\n';
  const auto statements = query::parse_script({.text = std::move(text)});
  const auto* const parsed = statements.size() == 1 ? std::get_if<query::QueryPtr>(statements.data()) : nullptr;
  if (parsed == nullptr) throw UsageError{"select() and changes() take one query. Give other statements to execute()."};
  query::Work work = parts_->session.execute(*parsed).work.at(0);
  const query::Place& place = (*parsed)->place;
  if (work.relation->updating && !as_changes && !work.only_final)
    throw query::Mistake{place, "this query updates its results. Use changes() in place of select()."};
  const detail::FieldInfo row = as_changes ? type.info->fields[1] : detail::FieldInfo{"", 0, type.info};
  query::RecordPlan plan{type, detail::own_fields(*row.type)};
  for (detail::FieldInfo& field : plan.fields) field.offset += row.offset;
  if (as_changes) plan.kind_offset = type.info->fields[0].offset;
  work.target = name;
  work.relation = query::fit_to_record(work.relation, *row.type, place, work.settings.zone);
  parts_->session.report_unneeded();

  std::optional<detail::Cursor> result;
  query::GraphBuilder{parts_->graph, {}}.add({work}, [&](const query::Flow& rows) {
    result = detail::add_transformation(rows.merged(), "records", type,
                                        detail::factory<detail::Operator, query::RowsToRecords>(plan));
    if (rows.updating && rows.parts.size() > 1) result->set_parallelism(1);
  });
  parts_->graph->vertices.back().timed = work.relation->width() > plan.fields.size();
  return *result;
}

void SqlSession::add_erased(const std::string& name, const detail::ErasedFunction& function) {
  parts_->session.catalog().functions[query::in_capitals(name)] =
      query::scalar_function_of(query::in_capitals(name), function);
}

void SqlSession::add_erased(const std::string& name, const detail::ErasedAggregate& aggregate) {
  parts_->session.catalog().aggregates[query::in_capitals(name)] =
      query::aggregate_function_of(query::in_capitals(name), aggregate);
}

}  // namespace weir
