#pragma once

#include <string>
#include <vector>

// What files' names say of each other.
namespace weir::detail {

/// Whether `path` is named as copies of `original` are: for app.log, app.log.1, app.log-20240304.gz or app.1.log, in
/// any folder.
bool is_named_after(std::string_view path, std::string_view original);

/// Without .part, .crdownload or another ending that a file has while it is being uploaded.
std::string_view without_upload_suffix(std::string_view path);

bool has_same_file_name(std::string_view a, std::string_view b);

/// The paths in its own folder that `path` may be named after, by adding to their end.
std::vector<std::string_view> possible_originals(std::string_view path);

/// Whether `path` adds only a number or a date to `original`, and perhaps .gz.
bool is_rotation_of(std::string_view path, std::string_view original);

}  // namespace weir::detail
