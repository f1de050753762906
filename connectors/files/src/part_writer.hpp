#pragma once

#include <list>
#include <unordered_map>

#include "folder_chooser.hpp"
#include "part_files.hpp"

namespace weir::detail {

/// Writes one instance's records into drafts, one for each partition, and ends those by their size and age.
class PartWriter {
public:
  /// All three outlive it.
  PartWriter(const LakeSpec& spec, PartFolder& folder, InstanceContext& context);

  void write(Batch& records, std::size_t from, std::size_t to);
  /// Makes all so far durable. Returns the files that have ended since the last call, and those that are open.
  std::vector<PartFile> hand_over();
  /// The files that are opened from now on belong to later checkpoints.
  void passed(CheckpointId id);
  /// Removes what no checkpoint can hold.
  void abort();

private:
  struct Draft {
    /// Its partition's, after the sink's folder.
    std::string folder;
    PartFile file;
    std::unique_ptr<FileEncoder> encoder;
    /// Null until the encoder first writes.
    std::unique_ptr<DraftWriter> writer;
    std::string hidden_path;
    std::list<Draft*>::iterator among_writing;
    /// As of the last checkpoint that saw more of it.
    std::uint64_t durable_bytes = 0;
    Millis grown_at = 0;
  };

  Draft& draft_in(const std::string& folder);
  void start_file(Draft& draft);
  void add(Draft& draft, Batch& records, std::size_t from, std::size_t to);
  void append(Draft& draft, std::string_view bytes);
  void create(Draft& draft);
  void end_file(Draft& draft);
  bool goes_on(const Draft& draft, Millis now) const;
  void keep_within_memory();
  void refuse(const std::string& cause, std::string record);

  const LakeSpec& spec_;
  PartFolder& folder_;
  InstanceContext& context_;
  OutputFormat format_;
  FolderChooser chooser_;
  /// Whether a draft is a file that can be looked at, and whether one can outlast a checkpoint.
  bool drafts_are_files_;
  bool can_go_on_;

  std::unordered_map<std::string, Draft> drafts_;
  /// Those that have a writer, the one that last wrote last.
  std::list<Draft*> writing_;
  std::vector<PartFile> ended_;
  std::size_t records_since_look_ = 0;
  std::uint64_t next_checkpoint_;
  /// How many files were named for it.
  std::uint64_t named_ = 0;
};

}  // namespace weir::detail
