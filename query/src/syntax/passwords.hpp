#pragma once

#include <string>
#include <string_view>

namespace weir::detail::query {

/// Part of a script with stars for the passwords in its options and addresses. It keeps its length, and need not be
/// valid SQL, since it is shown beside mistakes too.
std::string without_passwords(std::string_view script);

}  // namespace weir::detail::query
