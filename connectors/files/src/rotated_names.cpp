#include "rotated_names.hpp"

#include "formats/src/text.hpp"
#include "io/src/unpacking.hpp"

namespace weir::detail {
namespace {

constexpr std::string_view name_separators = ".-_~";

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool adds_to(std::string_view name, std::string_view start) {
  return name.size() > start.size() && name.starts_with(start) && name_separators.find(name[start.size()]) != npos;
}

}  // namespace

bool is_named_after(std::string_view path, std::string_view original) {
  const auto name = file_name(path);
  const auto base = without_compression_suffix(file_name(original));
  if (name == file_name(original)) return false;
  if (name == base || adds_to(name, base)) return true;
  const auto dot = base.rfind('.');
  return dot != npos && adds_to(name, base.substr(0, dot)) &&
         without_compression_suffix(name).ends_with(base.substr(dot));
}

std::string_view without_upload_suffix(std::string_view path) {
  for (const std::string_view suffix : {".part", ".partial", ".filepart", ".crdownload", ".tmp"}) {
    if (path.ends_with(suffix)) return path.substr(0, path.size() - suffix.size());
  }
  return path;
}

bool has_same_file_name(std::string_view a, std::string_view b) { return file_name(a) == file_name(b); }

std::vector<std::string_view> possible_originals(std::string_view path) {
  std::vector<std::string_view> originals;
  const std::size_t name_start = path.size() - file_name(path).size();
  for (auto at = path.find_first_of(name_separators, name_start + 1); at != npos;
       at = path.find_first_of(name_separators, at + 1))
    originals.push_back(path.substr(0, at));
  return originals;
}

bool is_rotation_of(std::string_view path, std::string_view original) {
  const auto name = without_compression_suffix(path);
  return adds_to(name, original) && name.find_first_not_of("0123456789.-_T", original.size()) == npos;
}

}  // namespace weir::detail
