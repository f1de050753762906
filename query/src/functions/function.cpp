#include "function.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/split.hpp>
#include <numeric>

namespace weir::detail::query {
namespace {

bool takes_so_many(std::string_view parameters, std::size_t count) {
  const auto count_in = [](std::string_view list) {
    return list.empty() ? 0 : static_cast<std::size_t>(std::ranges::count(list, ',')) + 1;
  };
  const std::size_t most = parameters.find("...") != std::string_view::npos ? SIZE_MAX : count_in(parameters);
  return count >= count_in(parameters.substr(0, parameters.find('['))) && count <= most;
}

bool same_family(const DataType& from, const DataType& to) {
  if (from.id() == TypeId::null) return true;
  if (to.layout() == Layout::text) return from.layout() == Layout::text;
  if (is_integer(to)) return is_integer(from);
  if (is_numeric(to)) return is_numeric(from);
  return is_moment(to) ? is_moment(from) || from.holds_characters() : from.id() == to.id();
}

}  // namespace

Mistake Call::mismatch() const {
  std::vector<std::string> types;
  for (const Expr& argument : arguments)
    types.push_back(argument->type.holds_characters() ? "STRING" : argument->type.text());
  const std::string usage =
      function.help.empty() ? "" : fmt::format(" It is {}({}).", function.name, function.parameters);
  return {place, fmt::format("{} does not take ({}).{}", function.name, fmt::join(types, ", "), usage)};
}

void Call::require(bool holds) const {
  if (!holds) throw mismatch();
}

void Call::check_count() const { require(takes_so_many(function.parameters, size())); }

void Call::coerce(std::size_t index, const DataType& to) {
  require(same_family(type(index), to));
  if (type(index).layout() != Layout::text || to.layout() != Layout::text) convert(index, to);
}

DataType Call::unify(const std::vector<std::size_t>& indices) {
  DataType common = DataType::null();
  for (const std::size_t index : indices) {
    // Text that meets a date or time is read as one.
    if (is_moment(common) && type(index).holds_characters()) continue;
    const auto wider =
        common.holds_characters() && is_moment(type(index)) ? type(index) : common_type(common, type(index));
    require(wider.has_value());
    common = *wider;
  }
  for (const std::size_t index : indices) convert(index, common);
  return common;
}

DataType Call::unify() {
  std::vector<std::size_t> all(size());
  std::iota(all.begin(), all.end(), 0);
  return unify(all);
}

void Call::default_to(std::size_t index, Value value, DataType type) {
  if (size() == index) arguments.push_back(constant(std::move(value), std::move(type)));
}

const Value& Call::constant_at(std::size_t index) const {
  if (!is_constant(arguments[index]) || arguments[index]->value.is_null())
    throw Mistake{place, fmt::format("argument {} of {} must be a constant, and not NULL.", index + 1, function.name)};
  return arguments[index]->value;
}

Expr Call::with_kernel(DataType result, Kernel kernel, Expression::Variation variation) const {
  return make_expression({.kind = Expression::Kind::call,
                          .type = std::move(result),
                          .arguments = arguments,
                          .name = function.name,
                          .kernel = std::move(kernel),
                          .place = place,
                          .variation = variation});
}

Expr Call::of(const std::string& name, Exprs others) const { return bind_call(name, std::move(others), zone, place); }

const FunctionTable& FunctionTable::built_in() {
  static const FunctionTable table = [] {
    const std::pair<const char*, void (*)(FunctionTable&)> groups[]{{"Numbers", add_arithmetic},
                                                                    {"Conditions", add_comparisons},
                                                                    {"Conditions", add_conditionals},
                                                                    {"Numbers", add_math},
                                                                    {"Text", add_text},
                                                                    {"Encodings and hashes", add_encodings},
                                                                    {"Patterns and URLs", add_patterns},
                                                                    {"Dates and times", add_times},
                                                                    {"Dates and times", add_time_texts},
                                                                    {"Arrays and maps", add_collections},
                                                                    {"JSON", add_json}};
    FunctionTable made;
    for (const auto& [group, add_group] : groups) {
      made.group_ = group;
      add_group(made);
    }
    return made;
  }();
  return table;
}

void FunctionTable::add(const std::string& names, std::string parameters, std::string help, ScalarFunction::Bind bind) {
  std::vector<std::string> each{names};
  if (!help.empty()) boost::split(each, names, [](char c) { return c == ' '; });
  for (const std::string& name : each) functions_[name] = {name, parameters, help, bind, group_};
}

Expr bind_call(const ScalarFunction& function, Exprs arguments, const Zone& zone, const Place& place) {
  Call call{function, std::move(arguments), zone, place};
  call.check_count();
  try {
    return at_place(place, [&] { return function.bind(call); });
  } catch (const ValueError& error) {
    throw Mistake{place, error.cause + '.'};
  }
}

Expr bind_call(const std::string& name, Exprs arguments, const Zone& zone, const Place& place) {
  return bind_call(FunctionTable::built_in().all().at(name), std::move(arguments), zone, place);
}

void check_made_length(Int128 bytes) {
  if (bytes > longest_made_text)
    throw ValueError{
        fmt::format("the result would be longer than {} MiB, which is the limit", longest_made_text >> 20)};
}

}  // namespace weir::detail::query
