#include "file_system.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "weir/error.hpp"

namespace weir::detail {
namespace {

Descriptor open_or_throw(const std::string& path, int flags, std::string_view action) {
  Descriptor file{::open(path.c_str(), flags | O_CLOEXEC, 0666)};
  if (!file) throw_errno(path, action);
  return file;
}

class LocalFile final : public FileWriter, public FileReader, public FileLock {
public:
  LocalFile(Descriptor file, std::string path) : file_{std::move(file)}, path_{std::move(path)} {}

  void append(std::string_view bytes) override { write_fully(file_.get(), bytes, path_); }

  void finish() override {
    if (::fdatasync(file_.get()) != 0) throw_errno(path_, "sync");
  }

  std::string read(std::size_t count) override {
    std::string bytes(count, '\0');
    std::size_t filled = 0;
    while (filled < count) {
      const auto got = ::read(file_.get(), bytes.data() + filled, count - filled);
      if (got == 0) break;
      if (got > 0) filled += static_cast<std::size_t>(got);
      else if (errno != EINTR) throw_errno(path_, "read");
    }
    bytes.resize(filled);
    return bytes;
  }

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
      // Unlike rename, link never replaces a file.
      const bool created = ::link(draft.c_str(), path.c_str()) == 0;
      if (!created && errno != EEXIST) throw_errno(path, "create");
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

std::string read_all(FileReader& reader) {
  std::string bytes;
  for (std::string piece; !(piece = reader.read(1 << 16)).empty();) bytes += piece;
  return bytes;
}

std::string folder_of(const std::string& path) {
  const auto slash = path.rfind('/', path.find_last_not_of('/'));
  if (slash == std::string::npos) return ".";
  return slash == 0 ? "/" : path.substr(0, slash);
}

std::string unique_name() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

void write_fully(int descriptor, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const auto written = ::write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) bytes.remove_prefix(static_cast<std::size_t>(written));
    else if (errno != EINTR) throw_errno(name, "write");
  }
}

Descriptor::~Descriptor() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

}  // namespace weir::detail
