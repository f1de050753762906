#include "memory_file_system.hpp"

#include <atomic>

namespace weir::detail {

class MemoryFileSystem::Handle final : public FileWriter, public FileReader, public FileLock {
public:
  Handle(MemoryFileSystem& disk, std::shared_ptr<File> file, std::string path)
      : disk_{disk}, file_{std::move(file)}, path_{std::move(path)} {}

  void append(std::string_view bytes) override {
    disk_.before_write();
    file_->bytes += bytes;
  }

  void finish() override {
    disk_.before_write();
    file_->synced = file_->bytes.size();
  }

  std::size_t read_at(std::uint64_t offset, std::span<char> target) override {
    return offset < size() ? file_->bytes.copy(target.data(), target.size(), offset) : 0;
  }

  std::uint64_t size() override { return file_->bytes.size(); }

  FileStatus status() override { return status_of(*file_); }

private:
  MemoryFileSystem& disk_;
  std::shared_ptr<File> file_;
  std::string path_;
};

FileStatus MemoryFileSystem::status_of(File& file) {
  static std::atomic<std::uint64_t> files_seen;
  if (file.identity == 0) file.identity = ++files_seen;
  return {.kind = FileStatus::Kind::file, .size = file.bytes.size(), .identity = file.identity};
}

void MemoryFileSystem::apply(const NameChange& change, Names& names) {
  names.erase(change.removed);
  if (change.file) names[change.added] = change.file;
}

void MemoryFileSystem::change(NameChange change) {
  before_write();
  apply(change, names_);
  unsynced_[folder_of(change.file ? change.added : change.removed)].push_back(std::move(change));
}

void MemoryFileSystem::lose_unsynced(const std::function<bool()>& survives) {
  for (const auto& [folder, changes] : unsynced_) {
    for (const auto& change : changes) {
      if (survives()) apply(change, durable_);
    }
  }
  unsynced_.clear();
  names_ = durable_;
  for (auto& [name, file] : names_) {
    // Names hold random parts. To ask about synced files too would let their order change what a seed does.
    if (file->synced < file->bytes.size() && !survives())
      file->bytes.resize(file->synced + (file->bytes.size() - file->synced) / 2);
    file->synced = file->bytes.size();
  }
}

std::set<std::string> MemoryFileSystem::paths() const {
  std::set<std::string> paths;
  for (const auto& [path, file] : names_) paths.insert(path);
  return paths;
}

void MemoryFileSystem::keep_only(const std::set<std::string>& paths) {
  std::erase_if(names_, [&](const auto& entry) { return !paths.contains(entry.first); });
  for (const auto& [path, file] : names_) file->synced = file->bytes.size();
  durable_ = names_;
  unsynced_.clear();
}

void MemoryFileSystem::sync_folder(const std::string& path) {
  before_write();
  for (const auto& change : unsynced_[path]) apply(change, durable_);
  unsynced_.erase(path);
}

std::vector<std::string> MemoryFileSystem::list(const std::string& folder) {
  const auto prefix = folder + '/';
  std::set<std::string> names;
  for (auto at = names_.lower_bound(prefix); at != names_.end() && at->first.starts_with(prefix); ++at) {
    const auto rest = at->first.substr(prefix.size());
    names.insert(rest.substr(0, rest.find('/')));
  }
  return {names.begin(), names.end()};
}

FileStatus MemoryFileSystem::status(const std::string& path) {
  if (const auto found = names_.find(path); found != names_.end()) return status_of(*found->second);
  return list(path).empty() ? FileStatus::missing() : FileStatus{.kind = FileStatus::Kind::folder};
}

std::unique_ptr<FileWriter> MemoryFileSystem::create(const std::string& path) {
  auto file = std::make_shared<File>();
  change({"", path, file});
  return std::make_unique<Handle>(*this, file, path);
}

std::unique_ptr<FileReader> MemoryFileSystem::open(const std::string& path) {
  const auto found = names_.find(path);
  return found == names_.end() ? nullptr : std::make_unique<Handle>(*this, found->second, path);
}

bool MemoryFileSystem::publish(const std::string& path, std::string_view bytes) {
  if (names_.contains(path)) return false;
  change({"", path, std::make_shared<File>(File{std::string{bytes}, bytes.size()})});
  sync_folder(folder_of(path));
  return true;
}

bool MemoryFileSystem::rename(const std::string& from, const std::string& to) {
  if (!names_.contains(from)) return false;
  change({from, to, names_[from]});
  return true;
}

void MemoryFileSystem::remove(const std::string& path) {
  if (names_.contains(path)) change({path, "", nullptr});
}

std::unique_ptr<FileLock> MemoryFileSystem::try_lock(const std::string& path) {
  if (!locks_[path].expired()) return nullptr;
  auto token = std::make_shared<File>();
  locks_[path] = token;
  return std::make_unique<Handle>(*this, token, path);
}

}  // namespace weir::detail
