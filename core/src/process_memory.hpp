#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace weir::detail {

/// What this process has in memory now, as the system counts it.
std::uint64_t resident_bytes();

/// The lowest limit on memory among this process's control group and those above it, in version 1 or 2.
std::optional<std::uint64_t> control_group_memory(const std::string& membership_file = "/proc/self/cgroup",
                                                  const std::string& mount = "/sys/fs/cgroup");

/// Rounded up, as a flag takes it: "48MiB".
std::string size_text(std::uint64_t bytes);

}  // namespace weir::detail
