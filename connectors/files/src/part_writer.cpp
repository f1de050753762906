#include "part_writer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/src/paths.hpp"

namespace weir::detail {
namespace {

/// Each has a descriptor, or some megabytes on their way to a server.
constexpr std::size_t most_local_writers = 128;
constexpr std::size_t most_remote_writers = 32;
constexpr std::size_t most_drafts = 10'000;

}  // namespace

PartWriter::PartWriter(const LakeSpec& spec, PartFolder& folder, InstanceContext& context)
    : spec_{spec},
      folder_{folder},
      context_{context},
      format_{spec.make_format()},
      chooser_{spec},
      drafts_are_files_{folder.files().appends(folder.path())},
      can_go_on_{drafts_are_files_ && !format_.join && !spec.compact},
      next_checkpoint_{context.start().number + 1} {}

void PartWriter::refuse(const std::string& cause, std::string record) {
  context_.reject({folder_.path(), cause, std::move(record)});
}

void PartWriter::write(Batch& records, std::size_t from, std::size_t to) {
  if (!chooser_.has_partitions()) return add(draft_in({}), records, from, to);
  Draft* draft = nullptr;
  std::size_t run_start = from;
  for (std::size_t index = from; index < to; ++index) {
    Draft* next = nullptr;
    try {
      const std::string& folder = chooser_.folder_of(records, index);
      next = draft != nullptr && draft->folder == folder ? draft : &draft_in(folder);
    } catch (const ValueError& error) {
      refuse(error.cause, record_as_text(spec_.type, records, index));
    }
    if (next == draft) continue;
    if (draft != nullptr) add(*draft, records, run_start, index);
    draft = next;
    run_start = index;
  }
  if (draft != nullptr) add(*draft, records, run_start, to);
  constexpr std::size_t records_per_look = 1024;
  records_since_look_ += to - from;
  if (records_since_look_ >= std::max(records_per_look, drafts_.size())) keep_within_memory();
}

PartWriter::Draft& PartWriter::draft_in(const std::string& folder) {
  if (const auto found = drafts_.find(folder); found != drafts_.end()) return found->second;
  const Millis due = chooser_.due_time(context_.internals().clock.wall());
  return drafts_.emplace(folder, Draft{.folder = folder, .file = {.due = due}}).first->second;
}

void PartWriter::start_file(Draft& draft) {
  draft.file = {.opened = context_.internals().clock.wall(), .due = draft.file.due};
  draft.durable_bytes = 0;
  draft.encoder = format_.open({.write = [this, &draft](std::string_view bytes) { append(draft, bytes); },
                                .refuse = std::bind_front(&PartWriter::refuse, this),
                                .series = folder_.prefix()});
}

void PartWriter::add(Draft& draft, Batch& records, std::size_t from, std::size_t to) {
  // Small files are looked at more often, to end near their size.
  const std::size_t step = std::clamp<std::uint64_t>(spec_.roll_bytes / 1024, 1, 4096);
  while (from < to) {
    if (!draft.encoder) start_file(draft);
    const std::size_t end = std::min(to, from + step);
    const bool taken = draft.encoder->add(records, from, end);
    if (taken) from = end;
    if (taken && draft.file.bytes + draft.encoder->held_bytes() < spec_.roll_bytes) continue;
    draft.encoder->flush();
    // What is held shrinks when it is packed, so the last tenth would come in ever smaller steps.
    if (!taken || draft.file.bytes >= spec_.roll_bytes - spec_.roll_bytes / 10) end_file(draft);
  }
}

void PartWriter::append(Draft& draft, std::string_view bytes) {
  if (bytes.empty()) return;
  if (!draft.writer) create(draft);
  writing_.splice(writing_.end(), writing_, draft.among_writing);
  draft.writer->append(bytes);
  draft.file.bytes += bytes.size();
}

void PartWriter::create(Draft& draft) {
  if (writing_.size() >= (is_remote(folder_.path()) ? most_remote_writers : most_local_writers))
    end_file(*writing_.front());
  draft.file.target = fmt::format("{}{}/{}{}{}", folder_.path(), draft.folder, folder_.name_for(next_checkpoint_),
                                  named_ > 0 ? fmt::format("_{:05}", named_) : "", format_.extension);
  ++named_;
  draft.hidden_path = folder_.next_draft(".pending");
  // A piece is read again, which an upload cannot be.
  draft.writer = spec_.compact ? folder_.files().FileSystem::create_draft(draft.hidden_path, draft.file.target)
                               : folder_.files().create_draft(draft.hidden_path, draft.file.target);
  draft.among_writing = writing_.insert(writing_.end(), &draft);
}

void PartWriter::end_file(Draft& draft) {
  if (!draft.encoder) return;
  draft.encoder->finish();
  if (draft.writer) {
    draft.writer->finish();
    draft.file.stage = spec_.compact ? PartFile::Stage::piece : PartFile::Stage::closed;
    draft.file.draft = draft.writer->ticket();
    draft.file.head = draft.encoder->head();
    ended_.push_back(draft.file);
    draft.writer.reset();
    writing_.erase(draft.among_writing);
  }
  draft.encoder.reset();
}

void PartWriter::keep_within_memory() {
  records_since_look_ = 0;
  if (drafts_.size() > most_drafts) {
    for (auto& [folder, draft] : drafts_) end_file(draft);
    return drafts_.clear();
  }
  const auto held_by = [](const Draft* draft) { return draft->encoder ? draft->encoder->held_bytes() : 0; };
  std::vector<Draft*> all;
  std::size_t held = 0;
  for (auto& [folder, draft] : drafts_) held += held_by(all.emplace_back(&draft));
  const std::size_t most = std::clamp<std::size_t>(context_.internals().queue_bytes, 8 << 20, 256 << 20);
  if (held <= most) return;
  std::ranges::sort(all, std::greater{}, held_by);
  for (Draft* const draft : all) {
    if (held <= most / 2) break;
    held -= std::min(held, held_by(draft));
    if (draft->encoder) draft->encoder->flush();
  }
}

bool PartWriter::goes_on(const Draft& draft, Millis now) const {
  const OperatorContext& context = context_.internals();
  if (!can_go_on_ || !draft.encoder || context.closing || context.ending) return false;
  const bool is_idle = draft.file.bytes == draft.durable_bytes && draft.encoder->held_bytes() == 0 &&
                       now - draft.grown_at >= spec_.roll_when_idle;
  const bool is_complete =
      spec_.success && spec_.success->domain == TimeDomain::event && spec_.has_come(draft.file.due, context);
  return spec_.roll_after > 0 && now - draft.file.opened < spec_.roll_after && !is_idle && !is_complete;
}

std::vector<PartFile> PartWriter::hand_over() {
  const Millis now = context_.internals().clock.wall();
  for (auto& [folder, draft] : drafts_) {
    if (goes_on(draft, now)) draft.encoder->flush();
    else end_file(draft);
  }
  std::erase_if(drafts_, [](const auto& entry) { return !entry.second.encoder; });
  std::vector<PartFile> files = std::exchange(ended_, {});
  for (Draft* const draft : writing_) {
    if (std::exchange(draft->durable_bytes, draft->file.bytes) < draft->file.bytes) {
      draft->writer->finish();
      draft->grown_at = now;
    }
    draft->file.draft = draft->hidden_path;
    files.push_back(draft->file);
  }
  if (files.empty() || !drafts_are_files_) return files;
  folder_.files().sync_folder(folder_.path());
  for (const PartFile& file : files) {
    // No checkpoint holds its last rows yet, so the job can make them again.
    if (folder_.files().status(file.draft).kind == FileStatus::Kind::missing)
      throw TransientError{draft_is_gone(file.draft)};
  }
  return files;
}

void PartWriter::passed(CheckpointId id) {
  next_checkpoint_ = id.number + 1;
  named_ = 0;
}

void PartWriter::abort() {
  // A server may be away. The next attempt removes what is left there.
  if (is_remote(folder_.path())) return;
  for (const Draft* const draft : writing_) {
    if (draft->durable_bytes == 0) folder_.files().remove(draft->hidden_path);
  }
}

}  // namespace weir::detail
