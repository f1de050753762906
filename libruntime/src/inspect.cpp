#include "weir/inspect.hpp"

#include <filesystem>
#include <set>

#include "connectors/files/src/file_position.hpp"
#include "core/src/migration.hpp"
#include "io/src/any_file_system.hpp"
#include "operators/src/saved_split.hpp"
#include "state/src/checkpoint_folder.hpp"
#include "state/src/state_file.hpp"
#include "weir/error.hpp"

namespace weir {
namespace {

using namespace detail;

/// The names and checksums of state files that have been found whole.
using Checked = std::set<std::pair<std::string, std::uint64_t>>;

std::string position_of(const OperatorSnapshot& source, const SavedSplit& split) {
  const std::string kind = source.owner.empty() ? "" : source.owner.front();
  if (kind == "files") return std::to_string(FilePosition::from_bytes(split.position).line);
  if (kind == "Kafka") return split.position.substr(0, split.position.find(' '));
  // Format 1 does not say whose it is, and only a text can be shown.
  return printable(split.position) == split.position ? split.position : "";
}

SavedOperator describe(const StoredCheckpoint& stored, const OperatorSnapshot& snapshot, Checked& checked) {
  SavedOperator op{snapshot.name, snapshot.signature, snapshot.instances.size()};
  op.watermark = known_time(std::ranges::min_element(snapshot.instances, {}, &InstanceSnapshot::watermark)->watermark);
  for (const auto& table : snapshot.instances.front().tables) {
    if (table.part_of.empty())
      op.states.push_back({table.name, shape_text(table.key) + " -> " + shape_text(table.value)});
  }
  for (const auto& instance : snapshot.instances) {
    op.records.merge(instance.records);
    for (const auto& file : instance.files) {
      if (!checked.contains({file.name, file.checksum})) check_state_file(*stored.files, stored.folder, file);
      checked.emplace(file.name, file.checksum);
      op.file_bytes += file.bytes;
    }
    for (const auto& list : instance.lists) {
      auto state = std::ranges::find(op.states, list.name, &SavedState::name);
      if (state == op.states.end()) state = op.states.insert(state, {list.name, shape_text(list.shape)});
      state->items = state->items.value_or(0) + list.items.size();
    }
  }
  if (!snapshot.wiring.empty()) return op;
  for (const auto& split : saved_splits(snapshot))
    op.splits.push_back({.name = split.name,
                         .records = split.records,
                         .watermark = known_time(split.time.watermark),
                         .ended = split.ended,
                         .position = position_of(snapshot, split)});
  return op;
}

SavedJob describe(const StoredCheckpoint& stored, Checked& checked) {
  const auto& manifest = stored.manifest;
  SavedJob job{manifest.job,       manifest.format_version, manifest.id,         manifest.taken,
               manifest.savepoint, manifest.finished,       manifest.unaligned()};
  for (const auto& op : manifest.operators) job.operators.push_back(describe(stored, op, checked));
  return job;
}

}  // namespace

SavedJob inspect(const std::string& path) {
  constexpr int most_tries = 20;
  const auto files = any_file_system();
  const auto listing = [&] {
    std::error_code ignored;
    return is_remote(path) || std::filesystem::is_directory(path, ignored) ? files->list(path)
                                                                           : std::vector<std::string>{};
  };
  // Checkpoints share most files, so each try is quicker than the last, and catches up with a running job.
  Checked checked;
  for (int tries = 1;; ++tries) {
    const auto names = listing();
    try {
      return describe(read_checkpoint(files, path), checked);
    } catch (const Error&) {
      // A running job deletes a checkpoint when the next is complete, which is not damage.
      if (listing() == names) throw;
      if (tries == most_tries)
        throw Error{printable(path) +
                    ": a running job replaces its checkpoints faster than they can be read. Try again."};
    }
  }
}

}  // namespace weir
