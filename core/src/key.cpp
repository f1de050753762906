#include "weir/detail/key.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace weir::detail {

std::uint64_t hash_bytes(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

void append_key_order(std::string& out, std::uint64_t number) {
  for (int shift = 56; shift >= 0; shift -= 8) out += static_cast<char>(number >> shift);
}

void append_key_order(std::string& out, std::string_view text) {
  for (const char byte : text) {
    out += byte;
    if (byte == '\0') out += '\1';
  }
  out.append(2, '\0');
}

}  // namespace weir::detail
