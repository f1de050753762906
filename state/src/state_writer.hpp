#pragma once

#include "state_file.hpp"
#include "weir/detail/instance_state.hpp"

namespace weir::detail {

/// Names one of the state files in a checkpoint folder.
struct StateFileName {
  std::uint64_t epoch = 0;
  std::uint64_t task = 0;
  std::uint64_t sequence = 0;

  std::string text() const;
  static std::optional<StateFileName> parse(const std::string& name);
};

/// The background half of an instance's keyed state: it feeds the store and keeps the chain of checkpoint files.
/// Its calls block, and must come one at a time, in the order in which the actor took its changes.
///
/// A chain is one full file and the changes since. It starts anew when those outweigh the full file, so writing
/// follows what changed. It also does when they grow old, if that costs little more, so that erased entries leave.
class StateWriter {
public:
  /// `folder` is empty without checkpoints.
  StateWriter(Store& store, FileSystem& files, std::string folder, std::uint64_t epoch, std::uint64_t task);

  /// Fills the store with the key groups of `state` from the snapshot's files in `folder`.
  void restore(const InstanceState& state, FileSystem& files, const std::string& folder);

  /// Calls `stored` once lookups can see the changes, and then adds them to the chain.
  void write(const Changes& changes, FunctionRef<void()> stored);

  /// The files that hold all that was written so far. After a failure the next call starts a new chain.
  std::vector<StateFile> checkpoint();
  /// Makes the next checkpoint write every entry, and need no earlier file.
  void start_new_chain() { chain_whole_ = false; }
  /// The same as one file in another folder.
  std::vector<StateFile> write_full(FileSystem& files, const std::string& folder);

  /// Files of this task with a lower sequence are garbage unless a checkpoint lists them.
  std::uint64_t next_sequence() const { return name_.sequence; }
  /// Bytes written to the chain since the last call.
  std::uint64_t take_written_bytes() { return std::exchange(written_bytes_, 0); }

private:
  std::string next_name();
  void merge_newest_files();
  void erase_space(Changes::DroppedSpace dropped, FunctionRef<void(std::span<const Change>)> erased);

  Store& store_;
  FileSystem& files_;
  std::string folder_;
  StateFileName name_;
  std::vector<StateFile> chain_;
  /// For each file after the first: through how many merges its changes have been.
  std::vector<int> merges_;
  bool chain_whole_ = true;
  std::uint64_t base_bytes_ = 0;
  std::uint64_t change_bytes_ = 0;
  std::uint64_t checkpoints_with_changes_ = 0;
  std::uint64_t written_bytes_ = 0;
  std::uint64_t full_bytes_ = 0;
};

}  // namespace weir::detail
