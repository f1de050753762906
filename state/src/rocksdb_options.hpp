#pragma once

#include <rocksdb/options.h>

namespace weir::detail {

/// For databases that are to share `memory_bytes`: all that are opened with copies of the result do.
rocksdb::Options scratch_database_options(std::size_t memory_bytes);

}  // namespace weir::detail
