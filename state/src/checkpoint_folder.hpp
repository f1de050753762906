#pragma once

#include <deque>
#include <map>

#include "io/src/file_system.hpp"
#include "snapshot.hpp"
#include "weir/error.hpp"

namespace weir::detail {

/// A manifest and the folder that holds its files.
struct StoredCheckpoint {
  std::shared_ptr<FileSystem> files;
  std::string folder;
  Manifest manifest;
  /// The sinks are known to have committed all that it holds.
  bool committed = false;
};

/// A checkpoint was not published, because a state file of an earlier one that it builds on has been deleted.
class StateFileGone : public TransientError {
public:
  using TransientError::TransientError;
};

/// Reads a savepoint, a checkpoint folder's newest checkpoint, or a manifest named directly.
StoredCheckpoint read_checkpoint(const std::shared_ptr<FileSystem>& files, const std::string& path);

/// A checkpoint folder's newest checkpoint, if it has any. It takes no lock, and writes nothing.
std::optional<StoredCheckpoint> newest_checkpoint_in(const std::shared_ptr<FileSystem>& files,
                                                     const std::string& folder);

/// Whether `folder`, as this process sees it, has this checkpoint or a later one of its run.
bool holds_checkpoint(FileSystem& files, const std::string& folder, const Manifest& manifest);

/// Makes a savepoint complete, once its state files are in `folder`.
void publish_savepoint(FileSystem& files, const std::string& folder, const Manifest& manifest);

/// Notes beside a savepoint's or checkpoint's manifest that its output is committed, so that a restore may have other
/// sinks. Without the note such a restore is only refused, so it need not be durable.
void note_committed(FileSystem& files, const std::string& folder, CheckpointId id);

/// A job's checkpoint folder, as the coordinator uses it. Its calls block, and come one at a time.
class CheckpointFolder {
public:
  /// Takes the folder's lock, and throws if another job has it. An elected coordinator does not `lock`, because a
  /// frozen predecessor would hold it for ever; epochs keep that one from committing.
  CheckpointFolder(std::shared_ptr<FileSystem> files, std::string path, std::size_t kept, bool lock = true);

  /// The newest checkpoint, as far as that can be told while another job may be running.
  std::optional<StoredCheckpoint> peek() const;
  /// Claims a new epoch, which stops any older one from committing, and returns the newest checkpoint. Throws if the
  /// folder has lost what this object published, since to go back would repeat output.
  std::optional<StoredCheckpoint> claim_epoch();

  /// Records what this epoch starts from, copying the files of a savepoint in.
  /// From here on, whatever an older epoch still publishes is outranked.
  void start_from(StoredCheckpoint& start);

  /// Makes a checkpoint complete. Output may be committed only if this returns.
  void publish(const Manifest& manifest);

  /// Removes what no kept checkpoint needs. `next_sequences` has, per task, the first file that it may yet list.
  void collect_garbage(const std::map<std::uint64_t, std::uint64_t>& next_sequences);

  /// Whether the claim found that the job had started before.
  bool resumes() const { return !kept_.empty(); }

private:
  struct Kept {
    CheckpointId id;
    std::vector<StateFile> files;
  };

  std::shared_ptr<FileSystem> files_;
  std::string path_;
  std::size_t most_kept_;
  std::unique_ptr<FileLock> lock_;
  std::uint64_t epoch_ = 0;
  std::deque<Kept> kept_;
  std::optional<CheckpointId> published_;
};

}  // namespace weir::detail
