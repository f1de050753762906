#include "json_stops.hpp"

#include <span>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace weir::detail {
namespace {

bool scan_by_words(const char* text, std::span<std::uint64_t> bits) {
  // Multiplying by this gathers the lowest bits of a word's bytes in its top byte.
  constexpr std::uint64_t gathering = 0x0102040810204080;
  std::uint64_t seen = 0;
  for (std::uint64_t& stops : bits) {
    stops = 0;
    for (unsigned shift = 0; shift < 64; shift += 8, text += 8) {
      const std::uint64_t word = word_at(text);
      const std::uint64_t found = each_equal(word, '"') | each_equal(word, '\\') | each_equal(word, '\n');
      stops |= (found >> 7) * gathering >> 56 << shift;
      seen |= word;
    }
  }
  return (seen & top_bits) == 0;
}

#ifdef __x86_64__
[[gnu::target("avx2")]] inline std::uint64_t stops_of_32_bytes(const char* text, __m256i& seen) {
  const __m256i bytes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(text));
  seen |= bytes;
  const __m256i found = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('"')) |
                        _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\')) |
                        _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\n'));
  return static_cast<std::uint32_t>(_mm256_movemask_epi8(found));
}

[[gnu::target("avx2")]] bool scan_with_avx2(const char* text, std::span<std::uint64_t> bits) {
  __m256i seen = _mm256_setzero_si256();
  for (std::uint64_t& stops : bits) {
    stops = stops_of_32_bytes(text, seen);
    stops |= stops_of_32_bytes(text + 32, seen) << 32;
    text += 64;
  }
  return _mm256_movemask_epi8(seen) == 0;
}
#endif

}  // namespace

JsonStops::Vectors JsonStops::best_vectors() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return Vectors::avx2;
#endif
  return Vectors::none;
}

bool JsonStops::scan(std::string_view text, [[maybe_unused]] Vectors vectors) {
  const std::size_t words = (text.size() + 63) / 64;
  // `next` reads two words from any byte on.
  bits_.resize(words + 2);
#ifdef __x86_64__
  if (vectors == Vectors::avx2) return scan_with_avx2(text.data(), {bits_.data(), words});
#endif
  return scan_by_words(text.data(), {bits_.data(), words});
}

}  // namespace weir::detail
