#pragma once

#include <span>
#include <string>

#include "weir/detail/function_ref.hpp"

namespace weir::detail {

/// Gives `print` a line of JSON for each entry of an operator's keyed state in a checkpoint or savepoint, or only for
/// those of `keys`. Throws Error if there is no such operator.
void dump_state(const std::string& path, const std::string& operator_name, std::span<const std::string> keys,
                FunctionRef<void(std::string_view)> print);

}  // namespace weir::detail
