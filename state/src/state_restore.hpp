#pragma once

#include "snapshot.hpp"
#include "store.hpp"
#include "weir/detail/instance_state.hpp"

namespace weir::detail {

struct RestoredFiles {
  /// The store now holds just what `files` do: nothing was rescaled, migrated or dropped.
  bool unchanged = false;
  std::vector<StateFile> files;
  /// Of a ChangeChain.
  std::uint64_t base_bytes = 0;
  std::uint64_t change_bytes = 0;
};

/// Where the files of a snapshot are.
struct SavedFiles {
  FileSystem& files;
  const std::string& folder;
};

/// Fills the empty `store` with the key groups of `state`. A store's own files are taken in as they are, if nothing in
/// them must change. Otherwise they are opened in another of `stores`, and go entry by entry as changes do.
RestoredFiles restore_store(const InstanceState& state, SavedFiles saved, Store& store, StoreProvider& stores);

}  // namespace weir::detail
