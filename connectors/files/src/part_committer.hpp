#pragma once

#include <set>

#include "part_files.hpp"

namespace weir::detail {

/// What a committer keeps from one checkpoint to the next.
struct CommitterState {
  /// Open files, and pieces that wait for more.
  std::vector<PartFile>* unfinished = nullptr;
  /// Each partition that has files and no mark yet, and when that is due. Null if there are no marks.
  std::vector<std::pair<std::string, Millis>>* unmarked = nullptr;
};

/// Turns the files that writers hand over into transactions, and commits those: it joins pieces, puts drafts in their
/// places, and then marks the partitions that are complete. Each step can be repeated after a crash.
class PartCommitter {
public:
  /// All outlive it.
  PartCommitter(const LakeSpec& spec, PartFolder& folder, const OperatorContext& context, CommitterState state);

  void take(std::vector<PartFile> files);
  /// Empty if there is nothing to commit.
  std::string prepare();
  void commit(std::string_view transaction);
  /// On instance 0, whose state is that of all.
  void recover(std::span<const std::string> prepared);

private:
  /// Checkpoints hold these two.
  struct Move {
    std::string draft;
    std::string target;
    /// What the draft was joined from.
    std::vector<std::string> pieces;
    WEIR_FIELDS(Move, draft, target, pieces)
  };
  struct Transaction {
    std::vector<Move> moves;
    std::vector<std::string> marks;
    WEIR_FIELDS(Transaction, moves, marks)

    /// Takes release 1.0's too.
    static Transaction parse(std::string_view bytes);
  };

  void join_pieces();
  Move join(std::span<const PartFile> pieces);
  std::vector<std::string> due_marks();
  bool move_into_place(const Move& move);
  void commit_open_file(const PartFile& file);
  void copy(const std::string& path, std::uint64_t from, std::uint64_t to, FileWriter& out) const;

  const LakeSpec& spec_;
  PartFolder& folder_;
  FileSystem& files_;
  const OperatorContext& context_;
  CommitterState state_;
  OutputFormat format_;
  std::vector<Move> moves_;
  /// The targets of what this object has prepared, and so is certainly not committed yet.
  std::set<std::string> uncommitted_;
};

}  // namespace weir::detail
