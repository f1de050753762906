#pragma once

#include "io/src/remote_files.hpp"
#include "row_file_reader.hpp"

namespace weir::detail {

/// A file or a pipe that is there now.
struct ListedFile {
  std::string path;
  FileStatus status;
};

/// The one format of a source's files, for a caller that brings its own.
struct OwnFormat {
  /// For text.
  ReadFileHead read_head;
  /// In its place.
  std::optional<RowFileFormat> rows;
  FileConstants constants = partition_constants;
};

/// The paths that a source was given, and how the files under them are read.
class FileInputs {
public:
  /// Without `own`, each file is in whichever of Weir's formats its head shows.
  FileInputs(std::shared_ptr<FileSystem> files, std::vector<std::string> paths, TextFormat spelling, RecordType type,
             OwnFormat own = {});

  FileSystem& files() const { return *files_; }
  /// From now on, an outage of a server that holds the files is waited out in this way.
  void wait_out_outages(WaitOutOutage wait_out);
  const std::vector<std::string>& paths() const { return paths_; }
  Fingerprinter fingerprinter() const { return {*files_, spelling_.encoding}; }

  /// Each file under the paths whose name does not start with . or _, by its path as the user gave it. A path that is
  /// missing gives none.
  std::vector<ListedFile> list() const;
  /// The files beside the paths that are single files, among which those are rotated.
  std::vector<ListedFile> list_neighbours() const;
  /// Whether `list` would give this path, if there were such a file.
  bool covers(const std::string& path) const;

  // This object outlives these readers.
  /// Of text. `stored` gives the bytes of the file or pipe at `path`.
  std::unique_ptr<SplitFileReader> make_reader(std::unique_ptr<ByteStream> stored, const std::string& path,
                                               const FilePosition& position) const;
  /// Of a file in any format, which may grow.
  std::unique_ptr<SplitFileReader> make_following_reader(std::unique_ptr<GrowingFile> file,
                                                         const FilePosition& position) const;
  /// Of a file or pipe in any format, up to its end.
  std::unique_ptr<SplitFileReader> open_reader(const std::string& path, FilePosition position) const;

private:
  void add_files(const std::string& path, const FileStatus& status, std::vector<ListedFile>& found) const;
  FileSplit split_at(const std::string& path, const FilePosition& position) const;
  /// Nothing if it is to be read as text.
  std::optional<RowFileFormat> rows_in(FileReader& file) const;
  bool has_exact_name(const std::string& path, const std::string& name) const;

  std::shared_ptr<FileSystem> files_;
  std::vector<std::string> paths_;
  TextFormat spelling_;
  RecordType type_;
  OwnFormat own_;
  ReadFileHead read_head_;
  /// Shared by all instances' copies.
  std::shared_ptr<std::atomic<int>> open_readers_ = std::make_shared<std::atomic<int>>(0);
};

}  // namespace weir::detail
