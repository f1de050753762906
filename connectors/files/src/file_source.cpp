#include <filesystem>
#include <set>

#include "file_reader.hpp"
#include "formats/src/format.hpp"
#include "weir/files.hpp"

namespace weir::detail {
namespace {

namespace fs = std::filesystem;

bool is_stream(const std::string& path) {
  std::error_code ignored;
  return path == "-" || fs::is_other(path, ignored);
}

/// A split is named by its path as the user gave it, so that a job and its data can move together.
void add_files(const std::string& path, std::vector<std::string>& found) {
  std::error_code error;
  if (path == "-") return found.push_back(path);
  const auto status = fs::status(path, error);
  if (!fs::exists(status)) throw Error{printable(path) + ": cannot open: " + error.message() + ". Check the path."};
  if (!fs::is_directory(status)) return found.push_back(fs::path{path}.lexically_normal());
  for (const auto& name : local_file_system()->list(path)) {
    if (!name.starts_with('.') && !name.starts_with('_')) add_files(fs::path{path} / name, found);
  }
}

}  // namespace

FileSourceBase::FileSourceBase(std::vector<std::string> paths, TextFormat format, const RecordType& type)
    : paths_{std::move(paths)}, format_{std::move(format)}, type_{type} {
  check_format(format_, type_);
}

SourceTraits FileSourceBase::traits() const {
  const bool streams = std::ranges::any_of(paths_, is_stream);
  return {.replayable = !streams, .reopenable = !streams && !follow_, .discovery = follow_};
}

std::vector<std::string> FileSourceBase::splits(const SplitRequest& request) {
  std::vector<std::string> found;
  for (const auto& path : paths_) add_files(path, found);
  // A file that the job already has under another spelling of its path must not be read again.
  const auto identity = [](const std::string& path) {
    std::error_code ignored;
    return is_stream(path) ? fs::path{path} : fs::weakly_canonical(fs::absolute(path), ignored);
  };
  std::set<std::string> names{request.known.begin(), request.known.end()};
  std::erase_if(found, [&](const std::string& path) { return names.contains(path); });
  std::set<fs::path> files;
  if (!found.empty()) std::ranges::transform(names, std::inserter(files, files.end()), identity);
  std::erase_if(found, [&](const std::string& path) { return !files.insert(identity(path)).second; });
  return found;
}

std::unique_ptr<AnyReader> FileSourceBase::open_reader(const std::string& split, const std::string& position) {
  std::error_code ignored;
  const bool only_input = paths_.size() == 1 && !fs::is_directory(paths_[0], ignored);
  return std::make_unique<TextFileReader>(split, is_stream(split) ? "" : position, format_, type_, follow_.has_value(),
                                          only_input, open_readers_);
}

}  // namespace weir::detail
