#pragma once

#include <list>

#include "file_inputs.hpp"
#include "io/src/growing_file.hpp"
#include "operators/src/source_extension.hpp"

namespace weir::detail {

class TrackedFile;

/// What the files of one FileTracker share.
struct TrackingContext {
  const FileInputs& inputs;
  const Clock& clock;
  /// Those that have a descriptor, the one that last had a record last.
  std::list<TrackedFile*> open;
  /// No further look will be taken.
  bool draining = false;
};

/// One file's content, under whatever name it has by now. It reads, and FileTracker tells it where.
///
/// It is open only while it has lately grown. Closed, it is a position and a name, and costs no time until a look finds
/// that its stamp has changed.
class TrackedFile final : public FollowedReader {
public:
  TrackedFile(TrackingContext& context, std::string path, FilePosition position);
  ~TrackedFile() override;

  ReadStatus read_records(ReadCall& call) override;
  std::string position() const override { return to_bytes(file_position()); }
  bool wait(Duration longest) override { return reader_ && reader_->wait(longest); }
  std::optional<std::uint64_t> backlog() const override;
  std::string where(std::size_t index) const override { return reader_ ? reader_->where(index) : ""; }
  Standing standing() const override;

  const std::string& path() const { return path_; }
  FilePosition file_position() const;
  bool is_pipe() const { return pipe_; }
  bool is_open() const { return reader_ != nullptr; }
  bool has_records() const { return reader_ ? reader_->has_records() : position_.has_records(); }
  const FileStamp& stamp() const { return position_.stamp; }
  /// Its name before it was last renamed, if it was.
  const std::string& former_path() const { return former_path_; }

  /// Whether `file`, which has its identity, still holds what was read.
  bool is_still(const ListedFile& file);
  /// It is `file` now: the same one, or a copy that takes its place.
  void found(const ListedFile& file, bool compressed);
  void found(const ListedFile& file) { found(file, position_.compressed); }
  /// No file has it now. If it is open, it goes on reading what it has.
  void lost();
  /// Its file has other content now.
  void overwritten();
  void retire() { position_.retired = true; }
  /// Another file has its name. It warns once each time that it goes missing.
  void warn_of_replacement();
  /// Warns if it had more than was read.
  void forget();

  bool missing() const { return missing_; }
  bool gone() const { return gone_; }
  /// For how many looks it has been missing, with nothing to wait for.
  int looks_missing = 0;

private:
  bool open();
  void close();
  ReadStatus read_file(ReadCall& call);
  void warn_of_unread_end() const;
  ReadStatus read_last_line(ReadCall& call);

  TrackingContext& context_;
  std::string path_;
  std::string former_path_;
  /// While it is open, the reader has how far it is.
  FilePosition position_;
  bool pipe_;
  std::unique_ptr<SplitFileReader> reader_;
  /// The reader's input, unless that is a pipe.
  GrowingFile* file_ = nullptr;
  std::list<TrackedFile*>::iterator among_open_;
  /// A look has found something to read.
  bool awake_;
  /// The last read got to the end, though perhaps of an unfinished line.
  bool at_end_;
  bool missing_ = false;
  bool warned_of_replacement_ = false;
  bool gone_ = false;
};

}  // namespace weir::detail
