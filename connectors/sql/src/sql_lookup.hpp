#pragma once

#include "connectors/common/src/lookup.hpp"

namespace weir::detail {

/// Makes each instance's way to find rows with these columns. `key` lists those that it is given.
std::function<std::unique_ptr<Lookup>()> sql_lookups(const std::string& address, std::string table, SchemaPtr schema,
                                                     std::vector<std::size_t> key);

}  // namespace weir::detail
