#pragma once

#include "actors/src/plan.hpp"
#include "io/src/file_system.hpp"

// Whether a worker sees the coordinator's files under the same paths. Otherwise it would read other rows, or leave its
// output where no commit finds it. Paths on a server are the same for all, and are not checked.
namespace weir::detail {

/// An input file as the coordinator sees it.
struct InputSample {
  /// The one that is to read it.
  std::uint32_t node = 0;
  std::string path;
  std::uint64_t size = 0;
  std::uint64_t hash_of_start = 0;
};
WEIR_RECORD(InputSample, node, path, size, hash_of_start);

/// A few of the files that each worker is to read. Input may be read-only, so it cannot be marked.
std::vector<InputSample> sample_inputs(const Plan& plan, FileSystem& files);

/// Leaves a hidden file in each output folder that a worker writes to, and returns their paths.
std::vector<std::string> mark_outputs(const Plan& plan, FileSystem& files, const std::string& run);

/// On a worker: the first folder that is not shared, as a message with its remedy.
std::optional<std::string> find_unshared(const Graph& graph, std::span<const StageLayout> layout,
                                         std::span<const InputSample> inputs, const std::string& run,
                                         std::uint32_t node, const std::string& address, FileSystem& files);

}  // namespace weir::detail
