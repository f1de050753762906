#pragma once

#include <string>
#include <string_view>

namespace weir::detail {

/// The text or, if it has more than `most` bytes, whole characters of its start and three dots.
std::string excerpt(std::string_view text, std::size_t most);

}  // namespace weir::detail
