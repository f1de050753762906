#pragma once

#include <filesystem>

#include "io/src/file_system.hpp"

struct TemporaryFolder {
  TemporaryFolder() { std::filesystem::create_directory(path); }
  ~TemporaryFolder() { std::filesystem::remove_all(path); }

  std::string path = std::filesystem::temp_directory_path() / ("weir-test-" + weir::detail::unique_name());
};
