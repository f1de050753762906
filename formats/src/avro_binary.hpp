#pragma once

#include <string>
#include <string_view>

#include "formats/src/value_error.hpp"

// Avro's encoding of numbers and strings.

namespace weir::detail {

/// Throws ValueError with a predicate.
class AvroBytes {
public:
  explicit AvroBytes(std::string_view bytes) : rest_{bytes} {}

  std::size_t size() const { return rest_.size(); }
  /// Whether the last throw was for want of more bytes.
  bool ran_out() const { return ran_out_; }

  [[gnu::always_inline]] std::int64_t take_long() {
    std::uint64_t zigzag = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<std::uint8_t>(take(1)[0]);
      zigzag |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return static_cast<std::int64_t>(zigzag >> 1 ^ (0 - (zigzag & 1)));
    }
    throw ValueError{"has a number of more than 64 bits"};
  }

  std::uint64_t take_count() {
    const std::int64_t count = take_long();
    if (count < 0) throw ValueError{"has a negative length"};
    return count;
  }

  /// How many items the next block of an array or map has.
  std::uint64_t take_block_count() {
    const std::int64_t count = take_long();
    if (count >= 0) return count;
    take_count();
    return 0 - static_cast<std::uint64_t>(count);
  }

  std::string_view take_bytes() { return take(take_count()); }

  [[gnu::always_inline]] std::string_view take(std::size_t count) {
    if (count > rest_.size()) [[unlikely]]
      run_out();
    const std::string_view taken{rest_.data(), count};
    rest_.remove_prefix(count);
    return taken;
  }

private:
  [[noreturn, gnu::noinline]] void run_out() {
    ran_out_ = true;
    throw ValueError{"ends too early"};
  }

  std::string_view rest_;
  bool ran_out_ = false;
};

inline void put_avro_long(std::string& out, std::int64_t value) {
  std::uint64_t zigzag = static_cast<std::uint64_t>(value) << 1 ^ static_cast<std::uint64_t>(value >> 63);
  for (; zigzag >= 0x80; zigzag >>= 7) out += static_cast<char>(zigzag | 0x80);
  out += static_cast<char>(zigzag);
}

inline void put_avro_bytes(std::string& out, std::string_view bytes) {
  put_avro_long(out, std::ssize(bytes));
  out += bytes;
}

}  // namespace weir::detail
