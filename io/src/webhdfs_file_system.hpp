#pragma once

#include "remote_files.hpp"

namespace weir::detail {

/// HDFS, for paths of the form webhdfs://HOST:PORT/PATH.
std::shared_ptr<FileSystem> webhdfs_file_system(WaitOutOutage wait_out);

}  // namespace weir::detail
