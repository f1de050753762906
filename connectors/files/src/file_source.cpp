#include "file_source.hpp"

#include <filesystem>
#include <set>

#include "io/src/gzip.hpp"
#include "weir/files.hpp"

namespace weir::detail {

PathSource::PathSource(std::shared_ptr<FileSystem> files, std::vector<std::string> paths, TextFormat spelling,
                       RecordType type)
    : files_{std::move(files)}, paths_{std::move(paths)}, spelling_{std::move(spelling)}, type_{std::move(type)} {
  check_format(spelling_, type_);
}

SourceTraits PathSource::traits() const {
  const bool read_once = std::ranges::any_of(paths_, [&](const auto& path) { return is_read_once(*files_, path); });
  return {.replayable = !read_once, .reopenable = !read_once && !follow_, .discovery = follow_};
}

void PathSource::add_files(const std::string& path, std::vector<std::string>& found) const {
  if (path == "-") return found.push_back(path);
  const auto status = files_->status(path);
  if (status.kind == FileStatus::Kind::missing)
    throw Error{printable(path) + ": cannot open: " + status.why_missing.message() + ". Check the path."};
  if (status.kind != FileStatus::Kind::folder) return found.push_back(std::filesystem::path{path}.lexically_normal());
  for (const auto& name : files_->list(path)) {
    if (!name.starts_with('.') && !name.starts_with('_')) add_files(std::filesystem::path{path} / name, found);
  }
}

std::vector<std::string> PathSource::splits(const SplitRequest& request) {
  std::vector<std::string> found;
  for (const auto& path : paths_) add_files(path, found);
  const std::set<std::string> known{request.known.begin(), request.known.end()};
  std::erase_if(found, [&](const std::string& path) { return known.contains(path); });
  if (found.empty()) return found;

  // A file that the job already has under another spelling of its path must not be read again.
  const auto identity = [&](const std::string& path) {
    return is_read_once(*files_, path) ? path : files_->canonical(path);
  };
  std::set<std::string> taken;
  for (const auto& path : known) taken.insert(identity(path));
  std::erase_if(found, [&](const std::string& path) { return !taken.insert(identity(path)).second; });
  return found;
}

std::unique_ptr<AnyReader> PathSource::open_reader(const std::string& split, const std::string& position) {
  const bool only_input = paths_.size() == 1 && files_->status(paths_[0]).kind != FileStatus::Kind::folder;
  auto bytes = unpack_if_gzipped(open_stream(*files_, split, follow_ ? AtEndOfFile::follow : AtEndOfFile::end));
  return std::make_unique<FileSplitReader>(std::move(bytes),
                                           FileSplit{.path = split,
                                                     .position = is_read_once(*files_, split) ? "" : position,
                                                     .type = type_,
                                                     .spelling = spelling_,
                                                     .only_input = only_input,
                                                     .open_readers = open_readers_});
}

BuiltInSource make_file_source(const std::vector<std::string>& paths, const TextFormat& format,
                               const RecordType& type) {
  return BuiltInSource::of(PathSource{local_file_system(), paths, format, type});
}

void follow_files(BuiltInSource& file_source, Duration interval) {
  static_cast<PathSource&>(file_source.held()).follow(interval);
}

}  // namespace weir::detail
