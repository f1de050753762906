#pragma once

#include "io/src/file_system.hpp"
#include "weir/time.hpp"

namespace weir::detail {

/// The bytes of a file or a pipe, from first to last. It never waits for a writer unless asked to.
class ByteStream {
public:
  ByteStream() = default;
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  virtual ~ByteStream() = default;

  /// Returns how many bytes it read. Zero means that none are at hand, or that the stream has `ended`.
  virtual std::size_t read(std::span<char> target) = 0;
  /// Whether a read has found that no more will come.
  virtual bool ended() const = 0;
  /// Passes over bytes; false if there are fewer.
  virtual bool skip(std::uint64_t count);
  /// Blocks until there may be something to read. False for a file, which cannot be waited on.
  virtual bool wait(Duration longest) = 0;

  virtual bool is_file() const = 0;
  /// Whether `skip` is quick. It is not for bytes that must be unpacked or converted.
  virtual bool seeks() const { return false; }
  /// How many bytes of the file, as it is stored, are not yet read. Unset for a pipe.
  virtual std::optional<std::uint64_t> bytes_left() = 0;
  /// For messages.
  virtual const std::string& name() const = 0;
};

/// What the end of a file means. The end of a pipe is always the end.
enum class AtEndOfFile : std::uint8_t {
  end,
  /// It is a pause, and more may be appended. Reading then throws if the file is cut short.
  follow,
};

/// Whether the path is a pipe, a device or "-", whose bytes cannot be read again.
bool is_read_once(FileSystem& files, const std::string& path);

/// Opens a file, a pipe, or "-" for standard input. Throws Error if there is none.
std::unique_ptr<ByteStream> open_stream(FileSystem& files, const std::string& path, AtEndOfFile at_end);
/// The same for a look at its start. What is read of a pipe is kept, and the next `open_stream` gives it again.
std::unique_ptr<ByteStream> peek_at_stream(FileSystem& files, const std::string& path);

}  // namespace weir::detail
