#pragma once

#include <map>

#include "core/src/dynamic.hpp"
#include "core/src/schema.hpp"

namespace weir::detail {

/// Finds the SQL type that holds all the values which it is shown.
class TypeFinder {
public:
  /// Returns whether the type may have changed. Throws ValueError with a predicate if no type holds this and the
  /// earlier ones, and may then have changed too.
  bool see(DynamicView value);
  /// `unknown` stands where it has seen nothing but None.
  DataType type(const DataType& unknown = DataType::string()) const;

private:
  bool see_fields(DynamicView map);
  void see_digits(DynamicView number);

  DynamicType sort_ = DynamicType::none;
  int scale_ = 0;
  bool has_micros_ = false;
  /// A list's items, or a dict's fields.
  std::vector<TypeFinder> parts_;
  std::vector<std::string> names_;
  std::map<std::string, std::size_t, std::less<>> places_;
};

/// What holds values of both types, if anything does. Tuples and sets count as lists, and both booleans as `yes`.
std::optional<DynamicType> common_sort(DynamicType so_far, DynamicType next);

}  // namespace weir::detail
