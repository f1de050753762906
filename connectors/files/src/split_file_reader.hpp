#pragma once

#include <atomic>

#include "file_position.hpp"
#include "formats/src/file_head.hpp"
#include "weir/source.hpp"

namespace weir::detail {

struct FileSplit {
  std::string path;
  FilePosition position;
  RecordType type;
  /// The source's, which outlives its readers.
  const TextFormat& spelling;
  /// Whether the source reads no other file.
  bool only_input = false;
  /// How many readers the source's instances have open, this one included.
  std::shared_ptr<std::atomic<int>> open_readers;
  /// May be empty.
  Decoder::HasExactName has_exact_name;
  ReadFileHead read_head;
};

/// The file does not hold what had been read of it.
class FileChanged : public Error {
public:
  using Error::Error;
};

/// Reads one file or pipe, and says what a TrackedFile needs to know of it.
class SplitFileReader : public AnyReader {
public:
  explicit SplitFileReader(FileSplit split);
  SplitFileReader(const SplitFileReader&) = delete;
  SplitFileReader& operator=(const SplitFileReader&) = delete;
  ~SplitFileReader() override { --*split_.open_readers; }

  std::string position() const final { return to_bytes(file_position()); }
  /// The backlog without what has been read ahead.
  virtual std::optional<std::uint64_t> unfetched() const { return backlog(); }
  virtual FilePosition file_position() const = 0;
  /// It has not yet got to its position, and so has not checked that this is the right file.
  bool resuming() const { return resuming_; }
  bool has_records() const { return split_.position.has_records(); }
  /// Once it has caught up: whether the file ends with something that is not whole.
  virtual bool holds_unfinished_end() const = 0;
  /// Why the bytes so far, if they were all, could not be read. Empty unless that was tried.
  const std::string& fault_of_head() const { return fault_of_head_; }
  /// While set, an unfinished line is read if it is a good record.
  virtual void take_unfinished_line(bool /*take*/) {}

protected:
  /// With more files open than this, each reads ahead as little as it can.
  static constexpr int few_readers = 8;

  /// Whether to decode on the parser threads. Once every core has a reader, each is quicker with its own cache.
  bool has_cores_to_spare(std::size_t instances) const;
  /// `place` is that of the position.
  static FileChanged changed_since_checkpoint(const std::string& place);

  FileSplit split_;
  bool resuming_;
  std::string fault_of_head_;
};

}  // namespace weir::detail
