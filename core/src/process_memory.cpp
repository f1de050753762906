#include "process_memory.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace weir::detail {

std::uint64_t resident_bytes() {
  std::uint64_t mapped_pages = 0;
  std::uint64_t resident_pages = 0;
  std::ifstream{"/proc/self/statm"} >> mapped_pages >> resident_pages;
  return resident_pages * static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
}

std::optional<std::uint64_t> control_group_memory(const std::string& membership_file, const std::string& mount) {
  // Version 1 spells "no limit" as a number just under 2^63, and version 2 as "max".
  constexpr std::uint64_t no_limit = std::uint64_t{1} << 62;
  std::uint64_t lowest = no_limit;
  std::ifstream membership{membership_file};
  for (std::string number, controllers, path; std::getline(membership, number, ':') &&
                                              std::getline(membership, controllers, ':') &&
                                              std::getline(membership, path);) {
    const bool version_1 = controllers == "memory";
    if (!version_1 && !controllers.empty()) continue;
    // In a container the mount may begin somewhere down the path. Its root then has the limit.
    for (auto group = std::filesystem::path{path}.relative_path();; group = group.parent_path()) {
      const auto folder = std::filesystem::path{mount} / controllers / group;
      std::ifstream file{folder / (version_1 ? "memory.limit_in_bytes" : "memory.max")};
      if (std::uint64_t limit = 0; file >> limit) lowest = std::min(lowest, limit);
      if (group.empty()) break;
    }
  }
  return lowest < no_limit ? std::optional{lowest} : std::nullopt;
}

std::string size_text(std::uint64_t bytes) {
  constexpr std::uint64_t mebibytes_per_gibibyte = 1024;
  const std::uint64_t mebibytes = (bytes >> 20) + (bytes % (1 << 20) > 0 ? 1 : 0);
  if (mebibytes == 0 || mebibytes % mebibytes_per_gibibyte != 0) return std::to_string(mebibytes) + "MiB";
  return std::to_string(mebibytes / mebibytes_per_gibibyte) + "GiB";
}

}  // namespace weir::detail
