#include "paths.hpp"

#include <filesystem>

namespace weir::detail {

std::string_view scheme_of(std::string_view path) {
  const auto end = path.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789");
  return end != std::string_view::npos && path.substr(end).starts_with("://") ? path.substr(0, end) : "";
}

std::string plain_spelling(const std::string& path) {
  if (!is_remote(path)) return std::filesystem::path{path}.lexically_normal();
  std::string plain = path;
  const std::size_t host = scheme_of(path).size() + 3;
  for (auto at = plain.find("//", host); at != std::string::npos; at = plain.find("//", at)) plain.erase(at, 1);
  if (plain.size() > host && plain.ends_with('/')) plain.pop_back();
  return plain;
}

std::string absolute_path(const std::string& path) {
  if (is_remote(path)) return plain_spelling(path);
  return (std::filesystem::absolute(path) / "").lexically_normal().parent_path();
}

}  // namespace weir::detail
