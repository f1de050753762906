#pragma once

#include "core/src/shape.hpp"

namespace weir::detail {

/// Takes one value from `in`, as a checkpoint holds it, and gives it as JSON. It needs no C++ type for it.
std::string saved_json(const Shape& shape, std::string_view& in);

}  // namespace weir::detail
