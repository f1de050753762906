#pragma once

#include "shape.hpp"

namespace weir::detail {

/// What becomes of a saved field that today's record lacks.
enum class LostFields : std::uint8_t { refuse, drop };

/// Rewrites values saved under an older shape for today's type. Fields and an enum's values follow their names.
class Migration {
public:
  /// Throws an Error that names `subject` and both types if values cannot be carried over.
  Migration(std::string_view saved_shape, const TypeInfo& type, std::string subject,
            LostFields lost_fields = LostFields::refuse);

  /// If not, the saved bytes are right as they are.
  bool changes_values() const { return changes_values_; }
  /// Takes one value from `in` and appends its new form to `out`. Throws Error for an enum's value that is gone.
  void apply(std::string_view& in, std::string& out) const { convert(in, saved_, current_, *type_, out); }

private:
  void convert(std::string_view& in, const Shape& saved, const Shape& current, const TypeInfo& type,
               std::string& out) const;
  void convert_fields(std::string_view& in, const Shape& saved, const Shape& current, const TypeInfo& type,
                      std::string& out) const;
  void convert_enum(std::string_view& in, const Shape& saved, const TypeInfo& type, std::string& out) const;

  Shape saved_;
  Shape current_;
  const TypeInfo* type_;
  std::string subject_;
  bool changes_values_;
};

}  // namespace weir::detail
