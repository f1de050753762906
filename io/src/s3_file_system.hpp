#pragma once

#include "file_system.hpp"

namespace weir::detail {

/// Files as objects, for paths of the form s3://BUCKET/KEY. Throws a UsageError if the AWS variables will not do.
std::shared_ptr<FileSystem> s3_file_system();

}  // namespace weir::detail
