#pragma once

#include <optional>

#include "io/src/byte_stream.hpp"
#include "weir/record.hpp"

namespace weir::detail {

/// So many bytes at each end of what was read make its fingerprint.
inline constexpr std::size_t fingerprinted_bytes = 1024;

/// A file as it stood at one moment. While this is the same, so is the file.
struct FileStamp {
  std::uint64_t identity = 0;
  std::uint64_t size = 0;
  std::int64_t modified = 0;

  static FileStamp of(const FileStatus& status) { return {status.identity, status.size, status.modified}; }
  friend bool operator==(const FileStamp&, const FileStamp&) = default;
};
WEIR_RECORD(FileStamp, identity, size, modified);

/// Some bytes from the start of a file's text, as far as their hashes tell.
struct Fingerprint {
  std::uint64_t length = 0;
  /// Of the first and the last `fingerprinted_bytes`. Format 1 has no `tail`.
  std::uint64_t head = 0;
  std::optional<std::uint64_t> tail;

  bool matches(const Fingerprint& other) const {
    return length == other.length && head == other.head && (!tail || !other.tail || tail == other.tail);
  }
};
WEIR_RECORD(Fingerprint, length, head, tail);

/// How far a file has been read, and how to know it again under any name. Checkpoints hold these fields.
struct FilePosition {
  /// Its length is the offset of the next record.
  Fingerprint read;
  std::uint64_t line = 1;
  /// Where the first record ends, and the hash of the `fingerprinted_bytes` before that. Any copy that holds a record
  /// has the same. Zero until there has been a record.
  std::uint64_t lead_length = 0;
  std::uint64_t lead = 0;
  /// The file when it was last known to hold what was read.
  FileStamp stamp;
  /// There was no more to read in it then.
  bool caught_up = false;
  bool compressed = false;
  /// It has been rotated, so no more records are expected.
  bool retired = false;
  /// The file is still there, but has been emptied or rewritten.
  bool overwritten = false;
  /// When a look first found it, on the wall clock.
  Millis first_seen = 0;

  bool has_records() const { return lead_length > 0; }

  /// Takes format 1's too, and an empty text for a file's start.
  static FilePosition from_bytes(std::string_view bytes);
};
WEIR_RECORD(FilePosition, read, line, lead_length, lead, stamp, caught_up, compressed, retired, overwritten,
            first_seen);

/// Reads files' text, which is what they hold once unpacked and converted, to tell what they are.
class Fingerprinter {
public:
  Fingerprinter(FileSystem& files, std::string encoding) : files_{files}, encoding_{std::move(encoding)} {}

  struct Start {
    std::string text;
    bool compressed = false;
  };

  /// A file that is gone, or cannot be unpacked any further, ends there. Its reader is the one to say so.
  Start start_of(const std::string& path, std::size_t length) const;
  /// Of the first `length` bytes, or of all if there are fewer.
  Fingerprint take(const std::string& path, std::uint64_t length) const;
  /// As if all before that line had been read. Throws Error if the file has fewer.
  FilePosition position_of_line(const std::string& path, std::uint64_t line) const;
  bool holds(const std::string& path, const Fingerprint& read) const { return take(path, read.length).matches(read); }

private:
  FileSystem& files_;
  std::string encoding_;
};

/// A file's text from its stored bytes.
std::unique_ptr<ByteStream> text_of(std::unique_ptr<ByteStream> stored, const std::string& encoding);

/// Appends `bytes` to `last`, and keeps only the last `fingerprinted_bytes` of both.
void keep_last_bytes(std::string& last, std::string_view bytes);

}  // namespace weir::detail
