#pragma once

#include <functional>
#include <map>
#include <set>

#include "io/src/file_system.hpp"

namespace weir::detail {

/// A disk in memory, for one thread, that knows what was synced and can fail or lose the rest.
class MemoryFileSystem final : public FileSystem {
public:
  /// Called before each change to the disk; it may throw.
  std::function<void()> before_write = [] {};

  /// A power cut: each unsynced name and each unsynced tail of a file is kept only if `survives()` says so.
  void lose_unsynced(const std::function<bool()>& survives);
  /// Every file's path.
  std::set<std::string> paths() const;
  /// Removes all other files, and syncs what is left.
  void keep_only(const std::set<std::string>& paths);

  void make_folder(const std::string&) override {}
  void sync_folder(const std::string& path) override;
  std::vector<std::string> list(const std::string& folder) override;
  FileStatus status(const std::string& path) override;
  std::unique_ptr<FileWriter> create(const std::string& path) override;
  std::unique_ptr<FileReader> open(const std::string& path) override;
  bool publish(const std::string& path, std::string_view bytes) override;
  bool rename(const std::string& from, const std::string& to) override;
  void remove(const std::string& path) override;
  std::unique_ptr<FileLock> try_lock(const std::string& path) override;

private:
  struct File {
    std::string bytes;
    std::size_t synced = 0;
    std::uint64_t identity = 0;
  };
  using Names = std::map<std::string, std::shared_ptr<File>>;

  /// A name that went, came or both, in one atomic step.
  struct NameChange {
    std::string removed;
    std::string added;
    std::shared_ptr<File> file;
  };
  class Handle;

  static FileStatus status_of(File& file);
  static void apply(const NameChange& change, Names& names);
  void change(NameChange change);

  Names names_;
  Names durable_;
  std::map<std::string, std::vector<NameChange>> unsynced_;
  std::map<std::string, std::weak_ptr<File>> locks_;
};

}  // namespace weir::detail
