#include "user_functions.hpp"

#include <fmt/format.h>

#include "struct_values.hpp"

namespace weir::detail::query {
namespace {

std::string parameters_of(const std::vector<FieldInfo>& fields) {
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const FieldInfo& field : fields) {
    const std::string type = sql_type_of(*field.type).text();
    names.push_back(type.substr(0, type.find_first_of("(<")));
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

void fit_arguments(Call& call, const std::vector<FieldInfo>& fields) {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const DataType wanted = sql_type_of(*fields[i].type);
    call.require(is_assignable(call.type(i), wanted));
    call.convert(i, wanted);
  }
}

/// False if a parameter that is not optional would get NULL.
bool can_take(const std::vector<FieldInfo>& fields, const Value::List& values) {
  return std::ranges::equal(fields, values, [](const FieldInfo& field, const Value& value) {
    return field.type->kind == Kind::optional || !value.is_null();
  });
}

void fill_arguments(const std::vector<FieldInfo>& fields, const Value::List& values, void* target) {
  for (std::size_t i = 0; i < fields.size(); ++i)
    from_sql_value(values[i], *fields[i].type, static_cast<char*>(target) + fields[i].offset);
}

/// Each row is a list of the arguments.
void add_rows(const ErasedAggregate& aggregate, std::string& state, Value::List rows) {
  const std::vector<FieldInfo> fields = own_fields(*aggregate.record);
  std::erase_if(rows, [&](const Value& row) { return !can_take(fields, row.items()); });
  aggregate.add(state, rows.size(),
                [&](std::size_t row, void* record) { fill_arguments(fields, rows[row].items(), record); });
}

Value result_of(const ErasedAggregate& aggregate, std::string_view state) {
  Value result;
  aggregate.result(state, [&](const void* value) { result = to_sql_value(*aggregate.result_type, value); });
  return result;
}

/// Keeps the user's accumulator encoded, and decodes it once for all of a run's rows.
class UserAccumulator final : public Accumulator {
public:
  explicit UserAccumulator(ErasedAggregate aggregate) : aggregate_{std::move(aggregate)} {}

  std::vector<Field> fields() const override { return {{"accumulator", DataType::bytes().not_null()}}; }

  void add(const Additions& additions) override {
    std::map<std::byte*, Value::List> by_group;
    for (std::size_t i = 0; i < additions.rows.size(); ++i)
      by_group[additions.states[i]].push_back(value_at(*additions.values, additions.rows[i]));
    for (auto& [state, rows] : by_group) add_rows(aggregate_, at<std::string>(state, 0), std::move(rows));
  }

  void emit(const std::byte* state, Column& out) const override {
    append_value(out, result_of(aggregate_, at<std::string>(state, 0)));
  }

private:
  ErasedAggregate aggregate_;
};

}  // namespace

ScalarFunction scalar_function_of(const std::string& name, const ErasedFunction& function) {
  const auto bind = [function](Call& call) {
    fit_arguments(call, function.arguments->fields);
    const auto compute = [function](const Value::List& values) {
      Value result;
      if (can_take(function.arguments->fields, values)) {
        function.call([&](void* arguments) { fill_arguments(function.arguments->fields, values, arguments); },
                      [&](const void* value) { result = to_sql_value(*function.result_type, value); });
      }
      return result;
    };
    // It may depend on anything, so it is neither folded nor moved.
    return call.with_kernel(sql_type_of(*function.result_type), value_kernel(compute, OnNull::call),
                            Expression::Variation::each_call);
  };
  return {name, parameters_of(function.arguments->fields), "The program's own", bind};
}

AggregateFunction aggregate_function_of(const std::string& name, const ErasedAggregate& aggregate) {
  const auto bind = [name, aggregate](AggregateUse& use) {
    fit_arguments(use.call, own_fields(*aggregate.record));
    const Expr row = use.call.of("ROW", use.call.arguments);
    // It cannot take a row back, so where rows are taken back it starts anew from those that remain.
    const auto from_all_rows = [aggregate](Value::List rows) {
      std::string state;
      add_rows(aggregate, state, std::move(rows));
      return result_of(aggregate, state);
    };
    Aggregate made = listing_aggregate(fmt::format("{} {:x}", name, hash_bytes(aggregate.accumulator_shape) & 0xffff),
                                       row->type, sql_type_of(*aggregate.result_type), from_all_rows);
    made.keeps_values = false;
    made.make = [aggregate, listing = made.make](bool retracts) -> std::unique_ptr<Accumulator> {
      return retracts ? listing(retracts) : std::make_unique<UserAccumulator>(aggregate);
    };
    return use.compute(std::move(made), row);
  };
  return {{name, parameters_of(own_fields(*aggregate.record)), "The program's own"}, bind};
}

}  // namespace weir::detail::query
