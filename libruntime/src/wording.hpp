#pragma once

#include <string>

#include "weir/time.hpp"

namespace weir::detail {

/// Such as "1,234,567".
std::string grouped(std::uint64_t number);

/// Such as "2h 5m" or "350ms".
std::string roughly(Duration span);

}  // namespace weir::detail
