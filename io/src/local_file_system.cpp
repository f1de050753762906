#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "descriptor.hpp"
#include "file_system.hpp"
#include "weir/detail/key.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

Descriptor open_or_throw(const std::string& path, int flags, std::string_view action) {
  Descriptor file{::open(path.c_str(), flags | O_CLOEXEC, 0666)};
  if (!file) throw_errno(path, action);
  return file;
}

FileStatus status_at(int folder, const char* path, int flags) {
  struct statx found {};
  if (::statx(folder, path, flags, STATX_BASIC_STATS | STATX_BTIME, &found) != 0)
    return {.why_missing = {errno, std::generic_category()}};
  if (!S_ISREG(found.stx_mode))
    return {.kind = S_ISDIR(found.stx_mode) ? FileStatus::Kind::folder : FileStatus::Kind::pipe};
  const auto nanos_of = [](statx_timestamp time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; };
  // Inode numbers are used again at once, so the time of birth is part of it. Device numbers change with a reboot.
  const std::int64_t born = (found.stx_mask & STATX_BTIME) != 0 ? nanos_of(found.stx_btime) : 0;
  return {.kind = FileStatus::Kind::file,
          .size = found.stx_size,
          .identity = hash_key(std::pair{std::uint64_t{found.stx_ino}, born}),
          .modified = nanos_of(found.stx_mtime)};
}

/// Gives a file a name unless that is taken, in one step. A plain rename would replace the other file.
bool claim_name(const std::string& draft, const std::string& path) {
  if (::link(draft.c_str(), path.c_str()) == 0) return true;
  if (errno == EPERM || errno == EOPNOTSUPP || errno == ENOSYS) {
    if (::renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, path.c_str(), RENAME_NOREPLACE) == 0) return true;
    if (errno == EINVAL || errno == ENOSYS) {
      throw Error{printable(folder_of(path)) +
                  ": this file system has neither hard links nor a rename that refuses to "
                  "replace, and checkpoints need one of them. Use a folder on another, or s3://."};
    }
  }
  if (errno != EEXIST) throw_errno(path, "create");
  return false;
}

class LocalFile final : public FileWriter, public FileReader, public FileLock {
public:
  LocalFile(Descriptor file, std::string path) : file_{std::move(file)}, path_{std::move(path)} {}

  void append(std::string_view bytes) override { write_fully(file_.get(), bytes, path_); }

  void finish() override {
    if (::fdatasync(file_.get()) != 0) throw_errno(path_, "sync");
  }

  std::size_t read_at(std::uint64_t offset, std::span<char> target) override {
    return read_fully_at(file_, offset, target, path_);
  }

  std::uint64_t size() override { return file_size(file_, path_); }

  FileStatus status() override { return status_at(file_.get(), "", AT_EMPTY_PATH); }

private:
  Descriptor file_;
  std::string path_;
};

class LocalFileSystem final : public FileSystem {
public:
  void make_folder(const std::string& path) override {
    std::error_code ignored;
    if (std::filesystem::is_directory(path, ignored)) return;
    const auto parent = folder_of(path);
    if (parent != path && !std::filesystem::exists(parent, ignored)) make_folder(parent);
    if (::mkdir(path.c_str(), 0777) != 0 && (errno != EEXIST || !std::filesystem::is_directory(path, ignored)))
      throw_errno(path, "create the folder");
    sync_folder(parent);
  }

  void sync_folder(const std::string& path) override {
    if (::fsync(open_or_throw(path, O_RDONLY | O_DIRECTORY, "open the folder").get()) != 0) throw_errno(path, "sync");
  }

  std::vector<std::string> list(const std::string& folder) override {
    std::vector<std::string> names;
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator{folder, error})
      names.push_back(entry.path().filename());
    if (error && error != std::errc::no_such_file_or_directory) {
      errno = error.value();
      throw_errno(folder, "list the folder");
    }
    std::ranges::sort(names);
    return names;
  }

  FileStatus status(const std::string& path) override { return status_at(AT_FDCWD, path.c_str(), 0); }

  std::string canonical(const std::string& path) override {
    std::error_code ignored;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path), ignored);
  }

  std::unique_ptr<FileWriter> create(const std::string& path) override {
    return std::make_unique<LocalFile>(open_or_throw(path, O_WRONLY | O_CREAT | O_TRUNC, "create"), path);
  }

  std::unique_ptr<FileReader> open(const std::string& path) override {
    Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    if (file) return std::make_unique<LocalFile>(std::move(file), path);
    if (errno == ENOENT || errno == ENOTDIR) return nullptr;
    throw_errno(path, "open");
  }

  bool publish(const std::string& path, std::string_view bytes) override {
    const auto draft = fmt::format("{}/.draft-{}", folder_of(path), unique_name());
    try {
      const auto file = create(draft);
      file->append(bytes);
      file->finish();
      const bool created = claim_name(draft, path);
      remove(draft);
      sync_folder(folder_of(path));
      return created;
    } catch (const Error&) {
      ::unlink(draft.c_str());
      throw;
    }
  }

  bool rename(const std::string& from, const std::string& to) override {
    if (::rename(from.c_str(), to.c_str()) == 0) return true;
    if (errno == ENOENT) return false;
    throw_errno(from, "rename");
  }

  void remove(const std::string& path) override {
    if (::unlink(path.c_str()) != 0 && errno != ENOENT) throw_errno(path, "remove");
  }

  std::unique_ptr<FileLock> try_lock(const std::string& path) override {
    auto file = open_or_throw(path, O_RDWR | O_CREAT, "create");
    if (::flock(file.get(), LOCK_EX | LOCK_NB) == 0) return std::make_unique<LocalFile>(std::move(file), path);
    if (errno == EWOULDBLOCK) return nullptr;
    throw_errno(path, "lock");
  }
};

}  // namespace

std::shared_ptr<FileSystem> local_file_system() {
  static const auto files = std::make_shared<LocalFileSystem>();
  return files;
}

}  // namespace weir::detail
