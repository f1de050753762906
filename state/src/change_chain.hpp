#pragma once

#include "state_file.hpp"

namespace weir::detail {

/// The checkpoint files of an instance whose state fits in memory: one full file, and the changes since.
///
/// It starts anew when those outweigh the full file, so writing follows what changed. It also does when they grow old,
/// if that costs little more, so that erased entries leave.
class ChangeChain {
public:
  /// It takes its files' names from `names`.
  ChangeChain(FileSystem& files, std::string folder, StateFileName& names)
      : files_{files}, folder_{std::move(folder)}, names_{names} {}

  /// Goes on from a restored chain, whose entries take so many bytes in its first file and in the rest.
  void resume(std::vector<StateFile> chain, std::uint64_t base_bytes, std::uint64_t change_bytes);
  /// Adds changes that the store has taken. A failure costs only the chain: the next checkpoint is a full one.
  void add(const Changes& changes);
  /// The files that hold all that is in `store`.
  std::vector<StateFile> checkpoint(Store& store);
  /// Makes the next checkpoint write every entry, and need no earlier file.
  void start_anew() { whole_ = false; }
  /// Bytes written since the last call.
  std::uint64_t take_written_bytes() { return std::exchange(written_bytes_, 0); }

private:
  void finish_file(StateFileWriter& file);
  void merge_newest_files();
  void write_base(Store& store);

  FileSystem& files_;
  std::string folder_;
  StateFileName& names_;
  std::vector<StateFile> chain_;
  /// For each file after the first: through how many merges its changes have been.
  std::vector<int> merges_;
  bool whole_ = true;
  std::uint64_t base_bytes_ = 0;
  std::uint64_t change_bytes_ = 0;
  std::uint64_t checkpoints_with_changes_ = 0;
  std::uint64_t written_bytes_ = 0;
};

/// What a change counts for in a chain.
inline std::uint64_t bytes_of(const Change& change) { return change.key.size() + change.value.value_or("").size(); }

}  // namespace weir::detail
