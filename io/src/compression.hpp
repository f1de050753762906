#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace weir::detail {

enum class Codec : std::uint8_t {
  none,
  gzip,
  /// What gzip wraps, as Avro has it.
  deflate,
  zstd,
  /// One block with the CRC-32 of its content after it, as Avro has it.
  snappy,
};

/// Appends `bytes` as one member or frame. Those of gzip and zstd can follow each other in a file.
void compress(std::string& out, std::string_view bytes, Codec codec);

/// Unpacks gzip, deflate or zstd as it comes.
class Decompressor {
public:
  struct Step {
    std::size_t read = 0;
    std::size_t written = 0;
    /// A member or frame has ended, and all of it is written.
    bool at_boundary = false;
    bool damaged = false;
  };

  static std::unique_ptr<Decompressor> of(Codec codec);
  virtual ~Decompressor() = default;
  virtual Step step(std::string_view packed, std::span<char> target) = 0;
};

/// Replaces what `out` holds. False if the bytes are damaged, or would be more than `most`.
[[nodiscard]] bool decompress(std::string& out, std::string_view packed, Codec codec, std::size_t most);

}  // namespace weir::detail
