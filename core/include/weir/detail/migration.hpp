#pragma once

#include <string>
#include <vector>

#include "weir/detail/type_info.hpp"

namespace weir::detail {

/// The encoded description of a C++ type, as a checkpoint keeps it beside the values.
std::string saved_shape_of(const TypeInfo& type);

/// A saved shape for people, such as "{count: int64, names: [string]}".
std::string shape_text(std::string_view saved_shape);

/// Rewrites values saved under an older shape for today's type, whose records may have gained or reordered fields.
class Migration {
public:
  /// Throws an Error that names `subject` and both types if values cannot be carried over whole.
  Migration(std::string_view saved_shape, const TypeInfo& type, std::string_view subject);

  /// Takes one value from `in` and appends its new form to `out`.
  void apply(std::string_view& in, std::string& out) const;

  struct Shape {
    Kind kind{};
    std::uint8_t width = 0;
    std::string name;
    std::vector<Shape> parts;
  };

private:
  Shape saved_;
  Shape current_;
  const TypeInfo* type_;
};

}  // namespace weir::detail
