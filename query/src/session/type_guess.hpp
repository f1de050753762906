#pragma once

#include "core/src/schema.hpp"
#include "formats/src/value_parser.hpp"
#include "query/src/formats/json_scanner.hpp"

namespace weir::detail::query {

/// Finds the narrowest type that holds all values that it is shown.
class TypeGuess {
public:
  /// A cell of CSV.
  void see_cell(std::string_view text, const ValueParser& parser);
  /// The next JSON value. Throws NotJson.
  void see_json(JsonScanner& json, const ValueParser& parser, std::size_t depth = 0);

  /// STRING if it has seen nothing but NULLs.
  DataType type() const;
  /// Those of the objects that it has seen, in the order in which they came.
  std::vector<Field> fields() const;
  /// If a flag might have made it a number or time: why it is not. Else empty.
  const std::string& doubt() const { return doubt_; }

private:
  enum class Sort : std::uint8_t { unknown, boolean, number, date, timestamp, object, list, text };

  void become(Sort sort);
  void see_number(std::string_view plain);
  void see_time(std::string_view text, const ValueParser& parser);
  void give_up(const ValueError& error);

  Sort sort_ = Sort::unknown;
  /// Of a number: whether all have `decimals_` digits after the point, and the most before it.
  bool fixed_scale_ = true;
  std::optional<std::size_t> decimals_;
  std::size_t whole_digits_ = 0;
  bool beyond_64_bits_ = false;
  int time_precision_ = 3;
  /// An object's members, or a list's items.
  std::vector<TypeGuess> parts_;
  std::vector<std::string> names_;
  std::map<std::string, std::size_t, std::less<>> places_;
  std::string doubt_;
};

}  // namespace weir::detail::query
