#pragma once

#include <vector>

#include "weir/detail/text_words.hpp"

namespace weir::detail {

/// A bit for each byte of a text at which a JSON string may end: a quote, a backslash or a line feed. With it, finding
/// a string's end takes no loop whose length the processor would have to guess.
class JsonStops {
public:
  /// Which instructions look at the text.
  enum class Vectors : std::uint8_t { none, avx2 };
  static Vectors best_vectors();

  /// The text is followed by `text_padding` bytes. True only if it is all ASCII.
  bool scan(std::string_view text, Vectors vectors = best_vectors());

  /// The first stop at or after `from`. There must be one.
  [[gnu::always_inline]] std::size_t next(std::size_t from) const {
    const char* const bytes = reinterpret_cast<const char*>(bits_.data());
    for (;; from = from / 8 * 8 + 128) {
      const std::uint64_t near = word_at(bytes + from / 8) >> from % 8;
      const std::uint64_t far = word_at(bytes + from / 8 + 8);
      if ((near | far) == 0) [[unlikely]]
        continue;
      const std::uint64_t in_far = 0 - static_cast<std::uint64_t>(near == 0);
      return from + ((64 - from % 8) & in_far) + static_cast<std::size_t>(std::countr_zero(near | (far & in_far)));
    }
  }

private:
  std::vector<std::uint64_t> bits_;
};

}  // namespace weir::detail
