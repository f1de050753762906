#pragma once

#include "weir/detail/type_info.hpp"

namespace weir::detail {

/// What a checkpoint knows of a type: enough to walk its values, and to find its fields and enumerators by name.
struct Shape {
  Kind kind{};
  /// Of a scalar, in bytes.
  std::uint8_t width = 0;
  /// Of the field that has this shape.
  std::string name;
  /// The fields, or the one element of an optional, list or map.
  std::vector<Shape> parts;
  /// None for an enum that format 1 saved, or that has no WEIR_ENUM.
  std::vector<std::pair<std::string, std::int64_t>> enumerators;

  static Shape of(const TypeInfo& type, std::string_view name = {});
  /// These two throw Error for damaged input.
  static Shape from_bytes(std::string_view bytes);
  /// Takes what `text` wrote from the start of `in`. Format 1 has no other record of the types of data in flight.
  static Shape take_text(std::string_view& in);

  std::string bytes() const;
  /// For people, such as "{count: int64, names: [string]}". It leaves enumerators out.
  std::string text() const;
  bool repeats() const { return kind == Kind::optional || kind == Kind::list || kind == Kind::map; }
  /// Takes one encoded value from `in`.
  std::string_view take_value(std::string_view& in) const;

  friend bool operator==(const Shape&, const Shape&) = default;
};

/// The same two for a shape as a checkpoint holds it.
std::string saved_shape_of(const TypeInfo& type);
std::string shape_text(std::string_view saved_shape);

}  // namespace weir::detail
