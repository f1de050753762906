#include "sql_functions.hpp"

#include <fmt/format.h>

#include "arrow_table.hpp"
#include "formats/src/dynamic_cells.hpp"

namespace weir::detail::python {
namespace {

struct Parameter {
  /// Unset if any will do.
  std::optional<DataType> type;
  bool takes_none = false;
};

void append_result(Column& out, DynamicView result) {
  try {
    append_cell(out, result);
  } catch (const ValueError& error) {
    throw ValueError{"the function's result " + error.cause};
  }
}

query::Kernel kernel_for_each_row(Host host, Object function, std::vector<Parameter> parameters) {
  return [host = std::move(host), function = std::move(function),
          parameters = std::move(parameters)](query::KernelCall& call) {
    host.run([&] {
      std::vector<nb::object> arguments(call.arguments.size());
      std::vector<PyObject*> pointers(arguments.size());
      Dynamic value;
      for (std::size_t row = 0; row < call.rows; ++row) {
        bool is_called = true;
        for (std::size_t i = 0; i < arguments.size(); ++i) {
          value.bytes.clear();
          add_cell(value, *call.arguments[i].column, call.arguments[i].at(row));
          arguments[i] = host.unpack(value);
          pointers[i] = arguments[i].ptr();
          is_called = is_called && (parameters[i].takes_none || !arguments[i].is_none());
        }
        value.bytes.clear();
        if (is_called) host.add(value, function.call(pointers.data(), pointers.size()));
        append_result(call.out, value.view());
      }
    });
  };
}

std::shared_ptr<ColumnBatch> arguments_as_batch(const query::KernelCall& call) {
  std::vector<Field> fields;
  for (const query::Values& values : call.arguments)
    fields.push_back({std::to_string(fields.size()), values.column->type()});
  auto batch = std::make_shared<ColumnBatch>(make_schema(std::move(fields)));
  std::vector<std::uint32_t> rows(call.rows);
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    for (std::size_t row = 0; row < rows.size(); ++row)
      rows[row] = static_cast<std::uint32_t>(call.arguments[i].at(row));
    batch->column(i).append_rows(*call.arguments[i].column, rows);
  }
  batch->finish_rows(call.rows);
  return batch;
}

/// `function` takes the capsule of an Arrow stream with a column for each argument, and gives one with the result.
query::Kernel kernel_for_each_batch(Host host, Object function) {
  return [host = std::move(host), function = std::move(function)](query::KernelCall& call) {
    if (call.rows == 0) return;
    const auto arguments = arguments_as_batch(call);
    const ArrowTable results = host.run([&] {
      return ArrowTable::of_stream(
          nb::cast<nb::capsule>(function(export_stream(arguments->schema(), {&arguments, 1}))));
    });
    if (results.size() != call.rows)
      throw ValueError{fmt::format("the function gave {} values for {} rows", results.size(), call.rows)};
    for (const auto& batch : results.batches()) {
      const Column& column = batch->column(0);
      if (column.type() == call.out.type()) {
        call.out.append_range(column, 0, column.size());
        continue;
      }
      for (std::size_t row = 0; row < column.size(); ++row) {
        Dynamic value;
        add_cell(value, column, row);
        append_result(call.out, value.view());
      }
    }
  };
}

/// Python's Decimal and datetime hold any precision, with a zone or without.
bool needs_no_cast(const DataType& given, const DataType& wanted) {
  return (given.is_timestamp() && wanted.is_timestamp()) ||
         (given.id() == TypeId::decimal && wanted.id() == TypeId::decimal);
}

}  // namespace

query::ScalarFunction sql_function_of(const Host& host, nb::handle signature) {
  const Attributes given{signature};
  std::vector<Parameter> parameters;
  for (const auto& [type, takes_none] : given.get<std::vector<std::pair<std::string, bool>>>("parameters"))
    parameters.push_back({type.empty() ? std::nullopt : std::optional{parse_type(type)}, takes_none});
  const DataType result = parse_type(given.get<std::string>("returns"));
  const auto function = given.get<Object>("call");
  const query::Kernel kernel = given.get<bool>("takes_batches") ? kernel_for_each_batch(host, function)
                                                                : kernel_for_each_row(host, function, parameters);
  const auto bind = [parameters, result, kernel](query::Call& call) {
    for (std::size_t i = 0; i < call.size(); ++i) {
      const auto& wanted = parameters.at(i).type;
      if (!wanted || needs_no_cast(call.type(i), *wanted)) continue;
      call.require(query::is_assignable(call.type(i), *wanted));
      call.convert(i, *wanted);
    }
    // It may depend on anything, so it is neither folded nor moved.
    return call.with_kernel(result, kernel, query::Expression::Variation::each_call);
  };
  return {query::in_capitals(given.get<std::string>("name")), given.get<std::string>("shown_parameters"),
          "The program's own", bind};
}

}  // namespace weir::detail::python
