#pragma once

#include "core/src/schema.hpp"

namespace weir::detail {

/// The same sort of type, with these in place of its fields. It is nullable.
inline DataType with_parts(const DataType& type, std::vector<Field> parts) {
  switch (type.id()) {
    case TypeId::row: return DataType::row(std::move(parts));
    case TypeId::array: return DataType::array(parts[0].type);
    case TypeId::multiset: return DataType::multiset(parts[0].type);
    case TypeId::map: return DataType::map(parts[0].type, parts[1].type);
    default: return type.or_null();
  }
}

}  // namespace weir::detail
