#include "part_committer.hpp"

#include <map>

namespace weir::detail {

PartCommitter::Transaction PartCommitter::Transaction::parse(std::string_view bytes) {
  if (bytes.starts_with('\0')) return from_bytes<Transaction>(bytes.substr(1));
  auto [draft, target] = from_bytes<std::pair<std::string, std::string>>(bytes);
  return {.moves = {{std::move(draft), std::move(target)}}};
}

PartCommitter::PartCommitter(const LakeSpec& spec, PartFolder& folder, const OperatorContext& context,
                             CommitterState state)
    : spec_{spec},
      folder_{folder},
      files_{folder.files()},
      context_{context},
      state_{state},
      format_{spec.make_format()} {
  if (context.instance > 0) state_.unfinished->clear();
}

void PartCommitter::take(std::vector<PartFile> files) {
  std::set<std::string_view> targets;
  for (const PartFile& file : files) targets.insert(file.target);
  std::erase_if(*state_.unfinished, [&](const PartFile& earlier) { return targets.contains(earlier.target); });
  for (PartFile& file : files) {
    if (state_.unmarked != nullptr) state_.unmarked->emplace_back(folder_of(file.target), file.due);
    if (file.stage == PartFile::Stage::closed) moves_.push_back({file.draft, file.target});
    else state_.unfinished->push_back(std::move(file));
  }
}

std::string PartCommitter::prepare() {
  join_pieces();
  const Transaction transaction{std::exchange(moves_, {}), due_marks()};
  for (const Move& move : transaction.moves) uncommitted_.insert(move.target);
  return transaction.moves.empty() && transaction.marks.empty() ? "" : '\0' + to_bytes(transaction);
}

void PartCommitter::join_pieces() {
  const Millis now = context_.clock.wall();
  std::map<std::pair<std::string, std::uint64_t>, std::vector<PartFile>> joinable;
  for (PartFile& file : std::exchange(*state_.unfinished, {})) {
    if (file.stage == PartFile::Stage::open) state_.unfinished->push_back(std::move(file));
    // The job may have written another format before its restart.
    else if (!file.target.ends_with(format_.extension)) moves_.push_back(join({&file, 1}));
    else joinable[{folder_of(file.target), file.head.hash}].push_back(std::move(file));
  }
  for (const auto& [kind, pieces] : joinable) {
    for (auto first = pieces.begin(); first != pieces.end();) {
      auto last = first + 1;
      std::uint64_t bytes = first->bytes;
      for (; last != pieces.end() && bytes + last->bytes <= spec_.roll_bytes; ++last) bytes += last->bytes;
      const bool is_complete =
          spec_.success && spec_.success->domain == TimeDomain::event && spec_.has_come(first->due, context_);
      const bool may_wait = last == pieces.end() && bytes < spec_.roll_bytes / 2 && spec_.roll_after > 0 &&
                            now - first->opened < spec_.roll_after && !context_.closing && !context_.ending &&
                            !is_complete;
      if (may_wait) state_.unfinished->insert(state_.unfinished->end(), first, last);
      else moves_.push_back(join({first, last}));
      first = last;
    }
  }
}

PartCommitter::Move PartCommitter::join(std::span<const PartFile> pieces) {
  // The newest name, so that a restart from an older checkpoint sees that the file is ahead of it.
  Move move{pieces[0].draft, std::ranges::max_element(pieces, {}, &PartFile::target)->target};
  if (pieces.size() == 1 && files_.appends(move.target)) return move;
  for (const PartFile& piece : pieces) move.pieces.push_back(piece.draft);
  const auto joined = files_.create_draft(folder_.next_draft(".joined"), move.target);
  if (pieces.size() > 1 && format_.join) {
    format_.join(move.pieces, files_, [&](std::string_view bytes) { joined->append(bytes); });
  } else {
    for (const PartFile& piece : pieces)
      copy(piece.draft, &piece == pieces.data() ? 0 : piece.head.bytes, piece.bytes, *joined);
  }
  joined->finish();
  files_.sync_folder(folder_.path());
  move.draft = joined->ticket();
  return move;
}

void PartCommitter::copy(const std::string& path, std::uint64_t from, std::uint64_t to, FileWriter& out) const {
  const auto file = files_.open(path);
  for (std::string bytes; from < to; from += bytes.size()) {
    bytes.resize(std::min<std::uint64_t>(to - from, 1 << 20));
    if (!file) throw Error{draft_is_gone(path) + '.'};
    if (file->read_at(from, bytes) < bytes.size())
      throw Error{printable(path) +
                  " was cut short before it was committed. Put it back, or delete it to go on without it."};
    out.append(bytes);
  }
}

std::vector<std::string> PartCommitter::due_marks() {
  if (state_.unmarked == nullptr || !spec_.success) return {};
  std::set<std::string> busy;
  for (const PartFile& file : *state_.unfinished) busy.insert(folder_of(file.target));
  // The first entry of a partition stands.
  const std::map<std::string, Millis> partitions{state_.unmarked->begin(), state_.unmarked->end()};
  state_.unmarked->clear();
  std::vector<std::string> marks;
  for (const auto& [partition, due] : partitions) {
    // After a savepoint the job may write elsewhere, and another job there.
    if (!(partition + '/').starts_with(folder_.path() + '/')) continue;
    if (spec_.has_come(due, context_) && !busy.contains(partition))
      marks.push_back(partition + '/' + spec_.success->file_name);
    else state_.unmarked->emplace_back(partition, due);
  }
  return marks;
}

/// False if there is no draft: it was committed before, and its reader may have taken it since.
bool PartCommitter::move_into_place(const Move& move) {
  if (const std::string partition = folder_of(move.target); partition.starts_with(folder_.path() + '/'))
    files_.make_folder(partition);
  const bool moved = files_.commit(move.draft, move.target);
  const bool never_committed = uncommitted_.erase(move.target) > 0;
  if (!moved && never_committed && files_.status(move.target).kind == FileStatus::Kind::missing) {
    throw Error{draft_is_gone(files_.appends(move.target) ? move.draft : "the upload of " + move.target) +
                ". Its rows are lost, and a rerun goes on without them. To make them again, start from a savepoint or "
                "afresh."};
  }
  return moved;
}

void PartCommitter::commit(std::string_view transaction) {
  const auto [moves, marks] = Transaction::parse(transaction);
  std::set<std::string> folders;
  for (const Move& move : moves) {
    // What was committed before a crash may not have been synced.
    if (move_into_place(move) || move.target.starts_with(folder_.path() + '/')) folders.insert(folder_of(move.target));
  }
  for (const std::string& folder : folders) files_.sync_folder(folder);
  for (const Move& move : moves) {
    for (const std::string& piece : move.pieces) files_.remove(piece);
  }
  for (const std::string& mark : marks) {
    files_.make_folder(folder_of(mark));
    if (files_.status(mark).kind == FileStatus::Kind::missing) files_.create(mark)->finish();
    files_.sync_folder(folder_of(mark));
  }
}

/// Its writer may still be alive, so the part that the checkpoint holds is copied.
void PartCommitter::commit_open_file(const PartFile& file) {
  const std::string cut = file.draft + ".cut";
  if (files_.status(file.draft).kind != FileStatus::Kind::missing) {
    files_.remove(cut);
    const auto out = files_.create(cut);
    copy(file.draft, 0, file.bytes, *out);
    out->finish();
    files_.sync_folder(folder_of(cut));
    files_.remove(file.draft);
    files_.sync_folder(folder_of(cut));
  }
  files_.make_folder(folder_of(file.target));
  if (!files_.rename(cut, file.target)) {
    const FileStatus committed = files_.status(file.target);
    if (committed.kind == FileStatus::Kind::missing) folder_.report_lost(file.draft);
    if (committed.size > file.bytes) folder_.refuse_newer_file(file.target);
  }
  files_.sync_folder(folder_of(file.target));
}

void PartCommitter::recover(std::span<const std::string> prepared) {
  for (const std::string& transaction : prepared) commit(transaction);
  folder_.check_nothing_is_ahead();
  std::vector<std::string> lost;
  for (PartFile& file : std::exchange(*state_.unfinished, {})) {
    if (file.stage == PartFile::Stage::open) commit_open_file(file);
    else if (files_.status(file.draft).kind != FileStatus::Kind::missing) state_.unfinished->push_back(std::move(file));
    else if (files_.status(file.target).kind != FileStatus::Kind::missing) folder_.refuse_newer_file(file.target);
    else lost.push_back(file.draft);
  }
  for (const std::string& draft : lost) folder_.report_lost(draft);
  folder_.remove_old_drafts(*state_.unfinished);
}

}  // namespace weir::detail
