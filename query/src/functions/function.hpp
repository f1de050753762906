#pragma once

#include <map>

#include "query/src/expressions/cast.hpp"
#include "query/src/expressions/kernels.hpp"
#include "query/src/types/type_rules.hpp"

namespace weir::detail::query {

struct ScalarFunction;

/// One use of a function, while it is being typed. What takes an argument's index casts that argument in place, or
/// throws Mistake.
struct Call {
  const ScalarFunction& function;
  Exprs arguments;
  Zone zone;
  Place place;

  std::size_t size() const { return arguments.size(); }
  /// A copy, since a cast replaces the argument.
  DataType type(std::size_t index) const { return arguments[index]->type; }

  /// Says what the function takes.
  Mistake mismatch() const;
  void require(bool holds) const;
  void check_count() const;
  /// From a type of the same family: any integer to a BIGINT, any number to a DOUBLE, and so on.
  void coerce(std::size_t index, const DataType& to);
  void convert(std::size_t index, const DataType& to) { arguments[index] = cast(arguments[index], to, zone, place); }
  /// Casts some arguments, or all, to their common type.
  DataType unify(const std::vector<std::size_t>& indices);
  DataType unify();
  /// Gives an argument that was left out its usual value.
  void default_to(std::size_t index, Value value, DataType type);
  const Value& constant_at(std::size_t index) const;

  Expr with_kernel(DataType result, Kernel kernel, Expression::Variation variation = Expression::Variation::none) const;
  Expr by_values(DataType result, ValueFunction compute, OnNull on_null = OnNull::give_null) const {
    return with_kernel(std::move(result), value_kernel(std::move(compute), on_null));
  }
  /// Another function's result, with the same place.
  Expr of(const std::string& name, Exprs others) const;

  /// Takes its signature from that of `compute`, which is as for `typed_kernel`.
  template <class Compute>
  Expr typed(Compute compute, std::optional<DataType> result = {}) {
    using Parameters = boost::callable_traits::args_t<Compute>;
    coerce_all(static_cast<const Parameters*>(nullptr));
    return with_kernel(result.value_or(type_of<boost::callable_traits::return_type_t<Compute>>()),
                       typed_kernel(std::move(compute)));
  }

private:
  template <class T>
  static DataType type_of() {
    if constexpr (requires(T t) { t.has_value(); }) return type_of<typename T::value_type>();
    else if constexpr (std::convertible_to<T, std::string_view>) return DataType::string();
    else if constexpr (std::ranges::range<T>) return DataType::array(type_of<typename T::value_type>());
    else if constexpr (std::same_as<T, bool>) return DataType::boolean();
    else if constexpr (std::same_as<T, double>) return DataType::float64();
    else return sizeof(T) == 4 ? DataType::integer() : DataType::bigint();
  }

  template <class... Parameters>
  void coerce_all(const std::tuple<Parameters...>* /*types*/) {
    require(size() == sizeof...(Parameters));
    [[maybe_unused]] std::size_t index = 0;
    (coerce(index++, type_of<Parameters>()), ...);
  }
};

struct ScalarFunction {
  using Bind = std::function<Expr(Call&)>;

  std::string name;
  /// Such as "text, start[, length]". Brackets and "..." say how many arguments it takes.
  std::string parameters;
  /// Empty for what is not called by name.
  std::string help;
  Bind bind;
  std::string group;
};

/// The scalar functions and operators, by their names in capitals.
class FunctionTable {
public:
  static const FunctionTable& built_in();

  /// `names` has spaces between synonyms, or is an operator's if there is no help.
  void add(const std::string& names, std::string parameters, std::string help, ScalarFunction::Bind bind);
  /// For a function that is all said by its types: see Call::typed.
  template <class Compute>
  void add_typed(const std::string& names, std::string parameters, std::string help, Compute compute) {
    add(names, std::move(parameters), std::move(help), [compute](Call& call) { return call.typed(compute); });
  }

  const std::map<std::string, ScalarFunction>& all() const { return functions_; }

private:
  std::map<std::string, ScalarFunction> functions_;
  std::string group_;
};

/// Throws Mistake if the arguments do not fit.
Expr bind_call(const ScalarFunction& function, Exprs arguments, const Zone& zone, const Place& place);
/// The same for a built-in one that is known to be there.
Expr bind_call(const std::string& name, Exprs arguments, const Zone& zone = {}, const Place& place = {});

// Each is a file.
void add_arithmetic(FunctionTable& table);
void add_comparisons(FunctionTable& table);
void add_conditionals(FunctionTable& table);
void add_math(FunctionTable& table);
void add_text(FunctionTable& table);
void add_encodings(FunctionTable& table);
void add_patterns(FunctionTable& table);
void add_times(FunctionTable& table);
void add_time_texts(FunctionTable& table);
void add_collections(FunctionTable& table);
void add_json(FunctionTable& table);

/// `+` and `-` of a date or time and an interval, and arithmetic on intervals.
Expr time_arithmetic(Call& call, char sign);
/// As JSON_STRING writes it.
std::string json_text(const Value& value, const DataType& type);

/// Keeps what was made of the last text, since that is nearly always a constant.
template <class Made>
class LastMade {
public:
  const Made& last() const { return *made_; }
  Made& of(std::string_view text) {
    if (!made_ || text != text_) {
      made_.reset();
      made_.emplace(text_.assign(text));
    }
    return *made_;
  }

private:
  std::string text_;
  std::optional<Made> made_;
};

/// No function makes a longer text of a shorter one.
inline constexpr std::int64_t longest_made_text = 64 << 20;
/// Throws ValueError beyond that.
void check_made_length(Int128 bytes);

}  // namespace weir::detail::query
