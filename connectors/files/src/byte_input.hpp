#pragma once

#include <zlib.h>

#include <optional>

#include "io/src/file_system.hpp"
#include "weir/time.hpp"

namespace weir::detail {

/// The bytes of a file or pipe, unpacked if they are gzipped. It never waits for a writer unless asked to.
class ByteInput {
public:
  /// With `follow`, the end of a file is only a pause.
  ByteInput(const std::string& path, bool follow);
  ByteInput(const ByteInput&) = delete;
  ByteInput& operator=(const ByteInput&) = delete;
  ~ByteInput();

  /// Reads up to `most` bytes. Zero means that none are at hand, or that the input has `ended`.
  std::size_t read(char* target, std::size_t most);
  /// Passes over bytes; false if there are fewer.
  bool skip(std::uint64_t count);
  /// False for a file, which cannot be waited on.
  bool wait(Duration longest) const;

  bool ended() const { return ended_; }
  bool is_file() const { return is_file_; }
  std::optional<std::uint64_t> bytes_left() const;
  /// For messages.
  const std::string& name() const { return name_; }

private:
  std::size_t read_raw(char* target, std::size_t most);
  bool detect_packing();
  std::size_t inflate_into(char* target, std::size_t most);
  std::uint64_t file_size() const;

  std::string name_;
  Descriptor file_;
  bool follow_;
  bool is_file_ = false;
  std::uint64_t raw_offset_ = 0;
  bool raw_ended_ = false;
  bool ended_ = false;

  std::optional<bool> packed_;
  /// Raw bytes that were read and not yet used.
  std::string held_;
  z_stream stream_{};
  bool in_member_ = false;
};

}  // namespace weir::detail
