#include "scratch_folder.hpp"

#include <unistd.h>

#include <filesystem>

#include "weir/error.hpp"

namespace weir::detail {
namespace {

void remove_if_abandoned(const std::filesystem::path& folder) {
  std::error_code ignored;
  try {
    if (std::filesystem::is_symlink(folder, ignored) || !std::filesystem::exists(folder / "owner", ignored)) return;
    if (local_file_system()->try_lock(folder / "owner")) discard_folder(folder);
  } catch (const Error&) {
    // Another job removed it first.
  }
}

}  // namespace

ScratchFolder::ScratchFolder(const std::string& parent) {
  const auto files = local_file_system();
  const std::string prefix = "weir-state-" + std::to_string(::geteuid()) + '-';
  files->make_folder(parent);
  for (const auto& name : files->list(parent)) {
    if (name.starts_with(prefix)) remove_if_abandoned(std::filesystem::path{parent} / name);
  }
  path_ = parent + '/' + prefix + "XXXXXX";
  if (::mkdtemp(path_.data()) == nullptr) throw_errno(parent, "create a folder for state");
  // The lock takes its name only once it is held, so that no other job finds it free.
  lock_ = files->try_lock(path_ + "/claim");
  files->rename(path_ + "/claim", path_ + "/owner");
}

ScratchFolder::~ScratchFolder() { discard_folder(path_); }

void discard_folder(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

}  // namespace weir::detail
