#pragma once

#include "io/src/file_system.hpp"

namespace weir::detail {

/// A private folder that is removed with its owner, or by the next job if the owner was killed.
class ScratchFolder {
public:
  explicit ScratchFolder(const std::string& parent);
  ~ScratchFolder();

  const std::string& path() const { return path_; }

private:
  std::string path_;
  std::unique_ptr<FileLock> lock_;
};

/// Removes a folder with all that is in it, as far as it can.
void discard_folder(const std::string& path);

}  // namespace weir::detail
