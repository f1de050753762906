#pragma once

#include <string>
#include <string_view>

// Paths that are either local or an address such as s3://BUCKET/KEY.
namespace weir::detail {

/// Such as "s3". Empty for a local path.
std::string_view scheme_of(std::string_view path);
inline bool is_remote(std::string_view path) { return !scheme_of(path).empty(); }

/// Without doubled slashes and, if it is local, without needless dots.
std::string plain_spelling(const std::string& path);
/// The same, but absolute and with no slash at its end.
std::string absolute_path(const std::string& path);

}  // namespace weir::detail
