#pragma once

namespace weir::detail {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

}  // namespace weir::detail
