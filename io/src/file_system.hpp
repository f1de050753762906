#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "weir/detail/function_ref.hpp"

namespace weir::detail {

class FileWriter {
public:
  virtual ~FileWriter() = default;
  virtual void append(std::string_view bytes) = 0;
  /// Makes the contents durable. Its name is durable after `FileSystem::sync_folder`. Only a file system that
  /// `appends` takes more bytes afterwards.
  virtual void finish() = 0;
};

/// Writes a file that stays out of sight until `FileSystem::commit`, which another process may call.
class DraftWriter : public FileWriter {
public:
  /// What `commit` needs. For a draft that is a hidden file, this is its path. Valid after `finish`.
  virtual std::string ticket() const = 0;
};

struct FileStatus {
  enum class Kind : std::uint8_t {
    missing,
    file,
    folder,
    pipe,  ///< Or a device. Only the local file system has these.
  };

  Kind kind = Kind::missing;
  /// Of a file.
  std::uint64_t size = 0;
  /// Stays with a file through renames, and tells it from others. Zero where there is no such thing.
  std::uint64_t identity = 0;
  /// When it was last written, in nanoseconds since 1970.
  std::int64_t modified = 0;
  /// For a path that is missing, or that cannot be reached.
  std::error_code why_missing;

  static FileStatus missing() { return {.why_missing = std::make_error_code(std::errc::no_such_file_or_directory)}; }
};

struct FolderEntry {
  std::string name;
  FileStatus status;
};

/// An open file, for one thread at a time.
class FileReader {
public:
  virtual ~FileReader() = default;

  /// Fills `target` from `offset` on, and returns how many bytes that is: fewer only at the end of the file.
  virtual std::size_t read_at(std::uint64_t offset, std::span<char> target) = 0;
  /// As it is now, with what was appended since it was opened.
  virtual std::uint64_t size() = 0;
  /// Of the file that was opened, whatever has its name now.
  virtual FileStatus status() { return {.kind = FileStatus::Kind::file, .size = size()}; }

  /// The `count` bytes after those of the last such call; fewer only at the end.
  std::string read(std::size_t count);

private:
  std::uint64_t next_ = 0;
};

/// Held for as long as it lives, or until the process ends.
class FileLock {
public:
  virtual ~FileLock() = default;
};

/// Where input files are, and where checkpoints and committed output go. Safe from any thread; failures throw.
class FileSystem {
public:
  virtual ~FileSystem() = default;

  virtual void make_folder(const std::string& path) = 0;
  virtual void sync_folder(const std::string& path) = 0;
  /// The names in a folder, sorted; none if it does not exist.
  virtual std::vector<std::string> list(const std::string& folder) = 0;
  /// The same with what `status` says of each, which a server tells in one call.
  virtual std::vector<FolderEntry> list_entries(const std::string& folder);
  /// Follows links.
  virtual FileStatus status(const std::string& path) = 0;
  /// The same text for all spellings of one path.
  virtual std::string canonical(const std::string& path) { return path; }

  virtual std::unique_ptr<FileWriter> create(const std::string& path) = 0;
  /// Null if there is no such file.
  virtual std::unique_ptr<FileReader> open(const std::string& path) = 0;
  /// Creates a whole, durable file in one step. False if the name is taken.
  virtual bool publish(const std::string& path, std::string_view bytes) = 0;
  /// False if there is no such file.
  virtual bool rename(const std::string& from, const std::string& to) = 0;
  /// Does nothing if there is no such file.
  virtual void remove(const std::string& path) = 0;
  /// Null if another holds the lock.
  virtual std::unique_ptr<FileLock> try_lock(const std::string& path) = 0;

  // Output that appears at a commit. Unless a file system has a way of its own, that is a hidden file and a rename.

  /// Whether a draft there is a file that can be read, and can grow after `finish`.
  virtual bool appends(const std::string& /*path*/) { return true; }
  virtual std::unique_ptr<DraftWriter> create_draft(const std::string& hidden, const std::string& target);
  /// False if there is no such draft, as after an earlier commit.
  virtual bool commit(const std::string& ticket, const std::string& target) { return rename(ticket, target); }
  /// Discards drafts that are no files, if their target lies anywhere under `folder` and has a name that is `stale`.
  virtual void discard_uploads(const std::string& /*folder*/, FunctionRef<bool(const std::string&)> /*stale*/) {}
};

std::shared_ptr<FileSystem> local_file_system();

std::string read_all(FileReader& reader);

/// The path without its last part.
std::string folder_of(const std::string& path);

/// Sixteen random hexadecimal digits.
std::string unique_name();

}  // namespace weir::detail
