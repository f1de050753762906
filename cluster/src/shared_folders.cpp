#include "shared_folders.hpp"

#include <fmt/format.h>

#include "io/src/paths.hpp"

namespace weir::detail {
namespace {

std::uint64_t hash_of_start(FileReader& file, std::uint64_t size) {
  return hash_bytes(file.read(std::min<std::uint64_t>(size, 4096)));
}

bool sees(FileSystem& files, const InputSample& sample) {
  const FileStatus status = files.status(sample.path);
  // It may have grown since.
  if (status.kind != FileStatus::Kind::file || status.size < sample.size) return false;
  const auto file = files.open(sample.path);
  return file && hash_of_start(*file, sample.size) == sample.hash_of_start;
}

bool writes_to_local_folder(const Vertex& vertex) {
  return !vertex.output_folder.empty() && !is_remote(vertex.output_folder);
}

std::string marker_in(const std::string& folder, const std::string& run) { return folder + "/.shared-" + run; }

}  // namespace

std::vector<InputSample> sample_inputs(const Plan& plan, FileSystem& files) {
  constexpr std::size_t files_per_instance = 4;
  std::vector<InputSample> samples;
  for (std::size_t vertex = 0; vertex < plan.stages().size(); ++vertex) {
    const Plan::Stage& stage = plan.stages()[vertex];
    if (plan.graph().vertices[vertex].owner != std::vector<std::string>{"files"}) continue;
    std::vector<std::size_t> taken(stage.parallelism);
    for (std::size_t index = 0; index < stage.splits.size(); ++index) {
      const SavedSplit& split = stage.splits[index];
      const auto instance = static_cast<std::uint32_t>(index % stage.parallelism);
      const std::uint32_t node = plan.node_of(stage.first + instance);
      if (node == 0 || split.ended || is_remote(split.name) || taken[instance] == files_per_instance) continue;
      const FileStatus status = files.status(split.name);
      const auto file = status.kind == FileStatus::Kind::file ? files.open(split.name) : nullptr;
      if (!file) continue;
      ++taken[instance];
      samples.push_back({node, split.name, status.size, hash_of_start(*file, status.size)});
    }
  }
  return samples;
}

std::vector<std::string> mark_outputs(const Plan& plan, FileSystem& files, const std::string& run) {
  std::vector<std::string> markers;
  for (std::size_t index = 0; index < plan.stages().size(); ++index) {
    const Vertex& vertex = plan.graph().vertices[index];
    if (!writes_to_local_folder(vertex) || plan.layout()[index].parallelism == 1) continue;
    files.make_folder(vertex.output_folder);
    files.create(markers.emplace_back(marker_in(vertex.output_folder, run)))->finish();
  }
  return markers;
}

std::optional<std::string> find_unshared(const Graph& graph, std::span<const StageLayout> layout,
                                         std::span<const InputSample> inputs, const std::string& run,
                                         std::uint32_t node, const std::string& address, FileSystem& files) {
  constexpr auto remedy = "Mount it under the same path on every node, or use s3:// or webhdfs://.";
  for (const InputSample& sample : inputs) {
    if (sample.node != node || sees(files, sample)) continue;
    return fmt::format("the input is not shared: node {} lacks the coordinator's {}, or has another file there. {}",
                       address, printable(sample.path), remedy);
  }
  for (std::size_t index = 0; index < layout.size(); ++index) {
    const Vertex& vertex = graph.vertices.at(index);
    if (!writes_to_local_folder(vertex) || layout[index].parallelism <= node) continue;
    if (files.open(marker_in(vertex.output_folder, run))) continue;
    return fmt::format("the output folder is not shared: node {} does not see the coordinator's files in {}. {}",
                       address, printable(vertex.output_folder), remedy);
  }
  return std::nullopt;
}

}  // namespace weir::detail
