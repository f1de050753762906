#pragma once

#include <atomic>
#include <map>

#include "change_chain.hpp"
#include "state_restore.hpp"

namespace weir::detail {

/// The background half of an instance's keyed state: it feeds the store and writes the files of checkpoints. Its calls
/// block. They come one at a time, in the order in which the actor took its changes; only `finish` may run beside them.
///
/// While the state fits in memory a checkpoint is a ChangeChain. Once it has spilled, most changes are evictions that a
/// chain would write twice, and a restore could not load it anyway. From then on a checkpoint is the store's own
/// snapshot, of which only the new files are copied.
class StateWriter {
public:
  struct Request {
    /// The checkpoint must need no file of an earlier one.
    bool full = false;
    /// Where a savepoint is wanted too, or empty.
    std::string savepoint;
  };

  struct Written {
    std::vector<StateFile> checkpoint;
    std::vector<StateFile> savepoint;
    /// Files of this task with a lower sequence are garbage unless a checkpoint lists them.
    std::uint64_t next_sequence = 0;
    /// Into the checkpoint folder.
    std::uint64_t bytes = 0;
    std::string error;
  };

  /// The state at a barrier. Later writes do not change it.
  struct Cut {
    Request request;
    /// Null if all is written already.
    std::shared_ptr<StoreSnapshot> snapshot;
    /// The first of the names that are set aside for its files.
    StateFileName names;
    Written written;
  };

  /// `folder` is empty without checkpoints.
  StateWriter(Store& store, FileSystem& files, std::string folder, std::uint64_t epoch, std::uint64_t task);

  /// Makes the next checkpoint build on the files that the store was restored from.
  void resume(const RestoredFiles& restored, bool spilled);
  /// `spilled` says whether some state is only in the store. `stored` is called once lookups can see the changes.
  void write(Changes changes, bool spilled, FunctionRef<void()> stored);

  Cut cut(Request request);
  /// Writes the files that `cut` has left, which may take long. Cuts come here in their order.
  Written finish(Cut cut, const std::atomic<bool>& cancelled);

private:
  void apply(Changes& changes, FunctionRef<void()> stored);
  void erase_space(Changes::DroppedSpace dropped);
  void copy_new_files(Cut& cut, FunctionRef<void()> check_cancelled);

  Store& store_;
  FileSystem& files_;
  std::string folder_;
  StateFileName names_;
  ChangeChain chain_;
  bool spilled_ = false;
  /// The store's immutable files that the last checkpoint has, by their names in the store. Those are no identities:
  /// after a restore RocksDB gives a name again that an abandoned attempt had used. So this lives for one attempt.
  std::map<std::string, StateFile> copied_;
};

}  // namespace weir::detail
