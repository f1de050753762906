#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace weir::detail {

/// Owns a file descriptor.
class Descriptor {
public:
  explicit Descriptor(int descriptor) : descriptor_{descriptor} {}
  Descriptor(Descriptor&& other) noexcept : descriptor_{other.descriptor_} { other.descriptor_ = -1; }
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor();
  int get() const { return descriptor_; }
  explicit operator bool() const { return descriptor_ >= 0; }

private:
  int descriptor_;
};

/// Writes all of `bytes` to a descriptor; `name` is for the error.
void write_fully(int descriptor, std::string_view bytes, std::string_view name);

/// Fills `target` from `offset` on, and returns how many bytes that is: fewer only at the end of the file.
std::size_t read_fully_at(const Descriptor& file, std::uint64_t offset, std::span<char> target, std::string_view name);

/// Of an open file; `name` is for the error.
std::uint64_t file_size(const Descriptor& file, std::string_view name);

/// If standard input, output or error is closed, keeps its number from going to a file, which would then get our
/// output.
void occupy_standard_descriptors();

}  // namespace weir::detail
