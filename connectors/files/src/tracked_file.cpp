#include "tracked_file.hpp"

#include <fmt/format.h>

namespace weir::detail {
namespace {

constexpr std::size_t most_open_files = 64;
/// A file that has not been written for so long has stopped growing: it is closed, and its last line needs no line
/// break.
constexpr Millis settled_after = 10'000;

}  // namespace

TrackedFile::TrackedFile(TrackingContext& context, std::string path, FilePosition position)
    : context_{context},
      path_{std::move(path)},
      position_{position},
      pipe_{is_read_once(context.inputs.files(), path_)},
      awake_{pipe_},
      at_end_{position_.caught_up} {
  if (pipe_) position_ = {};
}

TrackedFile::~TrackedFile() {
  if (file_ != nullptr) context_.open.erase(among_open_);
}

FilePosition TrackedFile::file_position() const {
  FilePosition position = position_;
  if (!reader_ || pipe_) return position;
  const FilePosition reached = reader_->file_position();
  position.read = reached.read;
  position.line = reached.line;
  position.lead_length = reached.lead_length;
  position.lead = reached.lead;
  return position;
}

FollowedReader::Standing TrackedFile::standing() const {
  const bool expects_no_more = (position_.retired || missing_) && (at_end_ || (missing_ && !reader_));
  return {.name = path_,
          .asleep = !reader_ && !awake_,
          .holds_watermark = !expects_no_more,
          .missing = missing_,
          .gone = gone_};
}

std::optional<std::uint64_t> TrackedFile::backlog() const {
  if (reader_) return reader_->unfetched();
  if (pipe_) return std::nullopt;
  if (position_.caught_up || missing_) return 0;
  return position_.stamp.size - (position_.compressed ? 0 : std::min(position_.stamp.size, position_.read.length));
}

bool TrackedFile::is_still(const ListedFile& file) {
  if (file_ != nullptr && !reader_->resuming()) return file_->intact();
  return FileStamp::of(file.status) == position_.stamp ||
         context_.inputs.fingerprinter().holds(file.path, file_position().read);
}

void TrackedFile::found(const ListedFile& file, bool compressed) {
  const auto stamp = FileStamp::of(file.status);
  if (stamp.identity != position_.stamp.identity || !has_records()) close();
  if (stamp != position_.stamp) position_.caught_up = false;
  // Until it has been read, a file that has grown holds the watermark again.
  if (stamp != position_.stamp) at_end_ = false;
  if (file.path != path_) former_path_ = std::exchange(path_, file.path);
  if (file_ != nullptr) file_->rename(path_);
  position_.stamp = stamp;
  position_.compressed = compressed;
  position_.overwritten = false;
  missing_ = false;
  warned_of_replacement_ = false;
  looks_missing = 0;
  awake_ = !position_.caught_up;
}

void TrackedFile::lost() {
  // It may have grown just before it went.
  if (!missing_ && file_ != nullptr) at_end_ = false;
  missing_ = true;
  awake_ = false;
  if (file_ != nullptr && (!file_->intact() || reader_->resuming())) close();
}

void TrackedFile::overwritten() {
  close();
  lost();
  position_.overwritten = true;
  position_.stamp.identity = 0;
}

void TrackedFile::warn_of_replacement() {
  if (warned_of_replacement_) return;
  warned_of_replacement_ = true;
  log(LogLevel::warning,
      fmt::format("{} was {}, and no copy of it is in sight. It is read from its start, so rows that it had before "
                  "count twice. Rows that were added just before that may be lost.",
                  printable(path_), position_.overwritten ? "emptied or rewritten" : "replaced by another file"));
}

void TrackedFile::forget() {
  close();
  gone_ = true;
  const bool all_read = position_.caught_up || (!position_.compressed && position_.read.length >= position_.stamp.size);
  if (!missing_ || all_read) return;
  log(LogLevel::warning,
      fmt::format("{} was {} before it had been read to its end, so what followed line {} is lost.", printable(path_),
                  position_.overwritten ? "overwritten" : "removed", position_.line - 1));
}

/// False if the file is no longer where the last look found it. The next one will tell.
bool TrackedFile::open() {
  FileSystem& files = context_.inputs.files();
  if (pipe_) {
    reader_ = context_.inputs.make_reader(open_stream(files, path_, AtEndOfFile::follow), path_, {});
    return true;
  }
  if (context_.open.size() == most_open_files) context_.open.front()->close();
  auto file = files.open(path_);
  if (!file || file->status().identity != position_.stamp.identity) return false;
  auto growing = std::make_unique<GrowingFile>(std::move(file), path_);
  GrowingFile* const input = growing.get();
  reader_ = context_.inputs.make_following_reader(std::move(growing), position_);
  file_ = input;
  among_open_ = context_.open.insert(context_.open.end(), this);
  return true;
}

void TrackedFile::close() {
  if (file_ == nullptr) return;
  position_ = file_position();
  reader_.reset();
  file_ = nullptr;
  context_.open.erase(among_open_);
  awake_ = !at_end_ && !missing_;
}

ReadStatus TrackedFile::read_records(ReadCall& call) {
  if (!reader_ && !(awake_ && open())) {
    awake_ = false;
    return ReadStatus::caught_up;
  }
  if (pipe_) return reader_->read_records(call);
  try {
    return read_file(call);
  } catch (const FileChanged&) {
    close();
    // So that the next look compares the content.
    position_.stamp.modified = -1;
    awake_ = false;
    return ReadStatus::caught_up;
  }
}

ReadStatus TrackedFile::read_file(ReadCall& call) {
  const FileStatus before = file_->status();
  // The last look judged only so much of a file without records, which may yet turn out to be a copy of another.
  const bool only_as_judged = !has_records() || context_.draining;
  file_->set_limit(only_as_judged && !missing_ ? position_.stamp.size : GrowingFile::no_limit);
  ReadStatus status = reader_->read_records(call);

  const bool unchanged = file_->offset() == before.size && (has_records() || FileStamp::of(before) == position_.stamp);
  const bool settled = context_.clock.wall() - before.modified / nanos_per_milli >= settled_after;
  const bool finished = unchanged && (settled || context_.draining);
  if (status == ReadStatus::caught_up && finished && reader_->holds_unfinished_end()) status = read_last_line(call);
  at_end_ = status == ReadStatus::caught_up;
  if (!at_end_) {
    position_.caught_up = false;
    context_.open.splice(context_.open.end(), context_.open, among_open_);
    return status;
  }

  const bool unfinished = reader_->holds_unfinished_end();
  if (unfinished && (finished || context_.draining)) warn_of_unread_end();
  const bool intact = file_->intact() && !reader_->resuming();
  if (intact && unchanged) position_.stamp = FileStamp::of(before);
  position_.caught_up = intact && unchanged && (finished || !unfinished);
  if (finished || !intact || !has_records()) close();
  return status;
}

void TrackedFile::warn_of_unread_end() const {
  if (const auto& fault = reader_->fault_of_head(); !fault.empty())
    return warn_once(fmt::format("{} stays unread unless more of it comes: {}.", printable(path_), fault));
  const auto* end = position_.compressed ? "packed data that is cut short, or in a line" : "an unfinished line";
  warn_once(fmt::format("{} ends in {} that is not a good record. It stays unread unless the rest of it comes.",
                        printable(path_), end));
}

ReadStatus TrackedFile::read_last_line(ReadCall& call) {
  file_->set_limit(file_->offset());
  reader_->take_unfinished_line(true);
  const ReadStatus status = reader_->read_records(call);
  reader_->take_unfinished_line(false);
  return status;
}

}  // namespace weir::detail
