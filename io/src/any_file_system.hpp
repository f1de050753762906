#pragma once

#include "paths.hpp"
#include "remote_files.hpp"

namespace weir::detail {

/// Sends each path to S3, to HDFS or to `local_file_system()`, by its scheme. A server's client is set up from the
/// environment when it is first used.
std::shared_ptr<FileSystem> any_file_system(WaitOutOutage wait_out = nullptr);

/// Throws UsageError, which says what to write, if no file system has the path's scheme.
void check_scheme(const std::string& path);

}  // namespace weir::detail
