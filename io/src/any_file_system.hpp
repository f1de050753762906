#pragma once

#include "file_system.hpp"

namespace weir::detail {

inline bool is_in_s3(std::string_view path) { return path.starts_with("s3://"); }

/// Sends paths that start with s3:// to S3, and all others to `local_file_system()`.
/// S3 is set up from the AWS environment variables when it is first used. It can neither lock nor rename.
std::shared_ptr<FileSystem> any_file_system();

}  // namespace weir::detail
