#pragma once

#include "file_reader.hpp"

namespace weir::detail {

/// A file or a pipe that is there now.
struct ListedFile {
  std::string path;
  FileStatus status;
};

/// The paths that a source was given, and how the files under them are read.
class FileInputs {
public:
  /// Without `read_head`, each file is in whichever of Weir's formats its head shows.
  FileInputs(std::shared_ptr<FileSystem> files, std::vector<std::string> paths, TextFormat spelling, RecordType type,
             ReadFileHead read_head = nullptr);

  FileSystem& files() const { return *files_; }
  const std::vector<std::string>& paths() const { return paths_; }
  Fingerprinter fingerprinter() const { return {*files_, spelling_.encoding}; }

  /// Each file under the paths whose name does not start with . or _, by its path as the user gave it. A path that is
  /// missing gives none.
  std::vector<ListedFile> list() const;
  /// The files beside the paths that are single files, among which those are rotated.
  std::vector<ListedFile> list_neighbours() const;
  /// Whether `list` would give this path, if there were such a file.
  bool covers(const std::string& path) const;

  /// `stored` gives the bytes of the file at `path`. This object outlives the reader.
  std::unique_ptr<FileSplitReader> make_reader(std::unique_ptr<ByteStream> stored, const std::string& path,
                                               const FilePosition& position) const;

private:
  void add_files(const std::string& path, std::vector<ListedFile>& found) const;
  bool has_exact_name(const std::string& path, const std::string& name) const;

  std::shared_ptr<FileSystem> files_;
  std::vector<std::string> paths_;
  TextFormat spelling_;
  RecordType type_;
  ReadFileHead read_head_;
  /// Shared by all instances' copies.
  std::shared_ptr<std::atomic<int>> open_readers_ = std::make_shared<std::atomic<int>>(0);
};

}  // namespace weir::detail
