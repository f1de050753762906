#pragma once

#include <string>
#include <string_view>

namespace weir::detail {

/// Replaces each `${env:NAME}` with that variable, and remembers its value for `masked`.
/// Throws UsageError if one is not set.
std::string with_environment(std::string_view text);

/// Puts `${env:NAME}` back for each remembered value. A short one is replaced only where it stands in quotes, as "4"
/// would otherwise be cut out of every count.
std::string masked(std::string_view text);

}  // namespace weir::detail
