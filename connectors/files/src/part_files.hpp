#pragma once

#include "lake_spec.hpp"

namespace weir::detail {

/// A file of output that is not committed yet. Checkpoints hold these fields.
struct PartFile {
  enum class Stage : std::uint8_t {
    /// Its writer goes on with it. A restart cuts it to `bytes`, and commits that.
    open,
    closed,
    /// It is closed, and is to be joined with others.
    piece,
  };

  Stage stage = Stage::open;
  /// Its hidden file, or the ticket of its upload.
  std::string draft;
  std::string target;
  std::uint64_t bytes = 0;
  WrittenHead head;
  /// On the wall clock.
  Millis opened = 0;
  /// When its partition is due for its mark.
  Millis due = max_time;
};
WEIR_RECORD(PartFile, stage, draft, target, bytes, head, opened, due);

/// One sink's folder, as an instance reaches it, and the names of that sink's files.
///
/// A file is named part-RUN-EPOCH-CHECKPOINT-INSTANCE, where CHECKPOINT is the first that can hold a record of it. A
/// draft lies in the folder itself, and its name starts with a dot.
class PartFolder {
public:
  /// `sink` is the name of the operator that writes. The context outlives this object.
  PartFolder(std::string path, InstanceContext& context, std::string_view sink);

  FileSystem& files() const { return *files_; }
  const std::string& path() const { return path_; }
  const std::string& prefix() const { return prefix_; }

  /// Without an extension.
  std::string name_for(std::uint64_t checkpoint) const;
  /// One that this attempt has not used.
  std::string next_draft(std::string_view suffix);

  /// Removes the drafts of earlier attempts, but for those that are `kept`.
  void remove_old_drafts(std::span<const PartFile> kept) const;
  /// Throws Error if a file is there that the attempt would write again.
  void check_nothing_is_ahead() const;
  /// For a draft that a checkpoint holds, and that is nowhere. Throws Error at the first restart, and then only warns,
  /// since that restart may have committed it and a reader taken it.
  void report_lost(const std::string& draft) const;
  [[noreturn]] void refuse_newer_file(const std::string& file) const;

private:
  CheckpointId id_in(const std::string& name) const;
  void check_folder(const std::string& folder, std::size_t& folders_left) const;

  std::string path_;
  InstanceContext& context_;
  std::shared_ptr<FileSystem> files_;
  std::string prefix_;
  std::uint64_t drafts_ = 0;
};

std::string draft_is_gone(const std::string& draft);

}  // namespace weir::detail
