#pragma once

#include <map>

#include "services.hpp"

namespace weir::detail {

/// The tasks' snapshots of one checkpoint, as the manifests that make it complete.
struct Publication {
  Manifest checkpoint;
  /// Set if it is a savepoint too.
  std::optional<Manifest> savepoint;
  std::string savepoint_folder;
  /// For each task, the first state file that it may yet list.
  std::map<std::uint64_t, std::uint64_t> next_sequences;

  /// `head` is a manifest with no operators. The snapshots are moved out of `saved`, which has one for every task.
  static Publication of(const Plan& plan, Manifest head, const Barrier& barrier,
                        std::map<ActorId, message::Saved>& saved);

  /// Writes the manifests, and then removes the files that are no longer needed. It blocks.
  /// Returns a Published message, with an error if the next checkpoint may do better, or else a Failed one.
  Message write(CheckpointFolder* folder, FileSystem& files) const;
};

}  // namespace weir::detail
