// Scripts, their tables and their results.
#include <fmt/format.h>

#include "arrow_table.hpp"
#include "formats/src/dynamic_cells.hpp"
#include "formats/src/text.hpp"
#include "libruntime/src/console.hpp"
#include "query/src/session/inferred_table.hpp"
#include "query/src/session/script_jobs.hpp"
#include "query/src/types/type_rules.hpp"
#include "result_queue.hpp"
#include "running.hpp"
#include "sql_functions.hpp"
#include "values.hpp"
#include "weir/detail/vertices.hpp"

namespace weir::detail::python {
namespace {

/// From a weir._tables.TableSpec.
struct TableOptions {
  explicit TableOptions(nb::handle given) : spelling{text_format_of(given.attr("spelling"))} {
    Attributes{given}
        .read("time", time)
        .read("disorder", disorder)
        .read("primary_key", primary_key)
        .read("follow", follow);
  }

  std::string time;
  std::optional<Duration> disorder;
  std::vector<std::string> primary_key;
  bool follow = false;
  TextFormat spelling;
};

class MemoryConnector final : public query::Connector {
public:
  MemoryConnector(const query::TablePtr& declared, ArrowTable rows, std::optional<std::size_t> time,
                  const TableOptions& options)
      : Connector{declared, {}}, rows_{std::move(rows)}, time_{time}, spelling_{options.spelling} {
    has_watermarks = options.disorder.has_value();
  }

  std::vector<BuiltInSource> sources(const query::Columns& fields) const override {
    return {rows_.source(fields, read_schema(fields), time_, spelling_)};
  }

private:
  ArrowTable rows_;
  std::optional<std::size_t> time_;
  TextFormat spelling_;
};

UsageError no_such_time(const std::string& time, const std::vector<Field>& fields) {
  std::vector<std::string> names;
  std::ranges::transform(fields, std::back_inserter(names), &Field::name);
  return UsageError{fmt::format("it has no column {} for its time. It has {}.", quote(time), list_names(names))};
}

/// A frame's column of nothing but None has the type NULL, which no table may have. It is read as text.
DataType declarable(const DataType& type) {
  if (type.id() == TypeId::null) return DataType::string();
  if (!type.is_nested()) return type;
  std::vector<Field> parts{type.fields().begin(), type.fields().end()};
  for (Field& part : parts) part.type = declarable(part.type);
  return with_parts(type, std::move(parts));
}

query::GivenTable table_in_memory(const std::string& name, const ArrowTable& rows, nb::handle spec) {
  const TableOptions options{spec};
  const auto fields = rows.schema()->fields();
  query::GivenTable table{.name = name,
                          .fields = {fields.begin(), fields.end()},
                          .time = options.time,
                          .delay = options.disorder.value_or(Duration{0}),
                          .primary_key = options.primary_key};
  if (fields.empty()) throw UsageError{"it has no columns."};
  const auto time = options.time.empty() ? std::nullopt : rows.schema()->find(options.time);
  if (!options.time.empty() && !time) throw no_such_time(options.time, table.fields);
  for (Field& field : table.fields) field.type = declarable(field.type);
  if (time) {
    DataType& type = table.fields[*time].type;
    type = type.id() == TypeId::timestamp_ltz ? DataType::timestamp_ltz(3) : DataType::timestamp(3);
  }
  table.connect = [rows, time, options](const query::TablePtr& declared) {
    return std::make_shared<MemoryConnector>(declared, rows, time, options);
  };
  return table;
}

query::GivenTable table_in_files(const std::string& name, const std::vector<std::string>& paths, nb::handle spec) {
  const TableOptions options{spec};
  query::UndeclaredInput input{.name = name,
                               .spelling = options.spelling,
                               .time = options.time,
                               .disorder = options.disorder,
                               .ends = !options.follow};
  query::GivenTable table;
  without_gil([&] {
    query::read_from_files(input, paths);
    table = query::infer_table(input);
  });
  if (!options.time.empty() && table.time.empty()) throw no_such_time(options.time, table.fields);
  table.primary_key = options.primary_key;
  for (const auto& [column, type] : Attributes{spec}.get<std::map<std::string, std::string>>("types")) {
    const auto is_it = [&column = column](const Field& field) { return same_name(field.name, column); };
    const auto field = std::ranges::find_if(table.fields, is_it);
    if (field == table.fields.end()) table.fields.push_back({column, parse_type(type)});
    else if (field->name != table.time) field->type = parse_type(type);
  }
  return table;
}

/// A script's jobs, which can each be run once.
struct Script {
  query::PlannedScript planned;
  /// One for each query.
  std::vector<std::shared_ptr<ResultQueue>> results;
};

/// `setup` is a weir._script.ScriptSpec.
Script plan(const Host& host, nb::handle setup, bool wants_final_table) {
  const Attributes given{setup};
  query::Session session;
  for (const nb::handle table : setup.attr("tables")) session.add_table(nb::cast<const query::GivenTable&>(table));
  for (const nb::handle signature : setup.attr("functions")) {
    query::ScalarFunction function = sql_function_of(host, signature);
    session.catalog().functions[function.name] = function;
  }
  const query::ScriptSetup how{
      .flags = JobRunner::parse(given.get<std::vector<std::string>>("flags"), query::flags_not_given()),
      .side_outputs = {given.get<std::string>("late_output"), given.get<std::string>("bad_output")},
      .wants_final_tables = wants_final_table,
      .language = Language::python};
  Script script;
  script.planned =
      query::plan_script(session, {.text = given.get<std::string>("text")}, how, [&](const query::Flow& rows) {
        const auto queue = script.results.emplace_back(std::make_shared<ResultQueue>(rows.schema));
        const Cursor written = add_sink(rows.merged(), /*blocking=*/true, [queue] { return queue->make_sink(); });
        // Dealing them out anew could put a retraction ahead of its row.
        if (rows.parts.size() > 1) written.set_parallelism(1);
        return written;
      });
  return script;
}

nb::list rows_as_dicts(const ColumnBatch& rows) {
  std::vector<nb::str> names;
  for (const Field& field : rows.schema()->fields()) names.emplace_back(field.name.data(), field.name.size());
  nb::list dicts;
  Dynamic value;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const nb::dict dict;
    for (std::size_t i = 0; i < names.size(); ++i) {
      try {
        value.bytes.clear();
        add_cell(value, rows.column(i), row);
      } catch (const ValueError& error) {
        throw Error{fmt::format("a value of {} {}.", quote(rows.schema()->fields()[i].name), error.cause)};
      }
      dict[names[i]] = to_object(value.view());
    }
    dicts.append(dict);
  }
  return dicts;
}

void bind_results(nb::module_& module) {
  nb::class_<ColumnBatch>(module, "Rows")
      .def("__len__", [](const ColumnBatch& rows) { return rows.size(); })
      .def("dicts", rows_as_dicts)
      .def("kinds", [](const ColumnBatch& rows) {
        return nb::bytes{rows.kinds().data(), rows.size()};
      });
  nb::class_<ResultQueue>(module, "ResultQueue")
      .def("close", &ResultQueue::close)
      .def("take",
           [](ResultQueue& queue, Millis longest) {
             std::shared_ptr<ColumnBatch> rows;
             without_gil([&] { rows = queue.take(Duration{longest}); });
             return rows;
           })
      .def("columns",
           [](const ResultQueue& queue) {
             std::vector<std::pair<std::string, std::string>> columns;
             for (const Field& field : queue.schema()->fields())
               columns.emplace_back(field.name, field.type.or_null().text());
             return columns;
           })
      .def("export", [](const ResultQueue& queue, const std::vector<std::shared_ptr<ColumnBatch>>& batches) {
        return export_stream(queue.schema(), batches);
      });
}

}  // namespace

void bind_sql(nb::module_& module) {
  bind_results(module);
  const nb::class_<query::GivenTable> table{module, "Table"};
  module.def("table_in_memory", table_in_memory);
  module.def("table_in_files", table_in_files);
  module.def("plan", plan);
  nb::class_<Script>(module, "Script")
      .def("explained", [](const Script& script) { return script.planned.explained; })
      .def("results", [](const Script& script) { return script.results; })
      .def(
          "jobs",
          [](const Script& script) {
            nb::list jobs;
            for (const auto& [job, options, has_query, ends] : script.planned.jobs)
              jobs.append(nb::make_tuple(has_query, ends, !options.checkpoint_dir.empty() || !options.restore.empty()));
            return jobs;
          })
      .def("start", [](const Script& script, std::size_t job) {
        return std::make_shared<Run>(script.planned.jobs.at(job).job, script.planned.jobs.at(job).options);
      });
}

}  // namespace weir::detail::python
