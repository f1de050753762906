#pragma once

#include "remote_files.hpp"

namespace weir::detail {

/// Files as objects, for paths of the form s3://BUCKET/KEY. Throws a UsageError if there are no credentials.
std::shared_ptr<FileSystem> s3_file_system(WaitOutOutage wait_out);

}  // namespace weir::detail
