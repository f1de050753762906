#pragma once

#include "connectors/common/src/lookup.hpp"

namespace weir::detail {

/// Makes each instance's way to find the hashes that `redis_sink` writes. `key` lists the columns of a row that it is
/// given, and `parts` which of those name a hash, in order.
std::function<std::unique_ptr<Lookup>()> redis_lookups(const std::string& address, std::string prefix,
                                                       std::vector<std::size_t> key, std::vector<std::size_t> parts);

}  // namespace weir::detail
