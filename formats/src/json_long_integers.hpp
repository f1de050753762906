#pragma once

#include <string>
#include <string_view>

namespace weir::detail {

/// `json` with quotes around each integer that does not fit in 64 bits. Such a text is valid, but simdjson refuses it.
std::string quote_long_integers(std::string_view json);

/// Sets `quoted` to valid `json` with quotes around each number that has a point or an exponent.
void quote_fractions(std::string_view json, std::string& quoted);

}  // namespace weir::detail
