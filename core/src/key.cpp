#include "weir/detail/key.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace weir::detail {

std::uint64_t hash_bytes(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace weir::detail
