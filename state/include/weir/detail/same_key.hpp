#pragma once

#include <utility>

#include "weir/detail/key.hpp"
#include "weir/detail/text_words.hpp"

namespace weir::detail {

inline bool is_short(std::string_view text) { return text.size() >= 4 && text.size() <= 16; }

/// The first and last bytes of a short text, which between them are all of it.
template <class Word>
[[gnu::always_inline]] inline std::pair<std::uint64_t, std::uint64_t> ends_as(std::string_view text) {
  return {word_at<Word>(text.data()), word_at<Word>(text.data() + text.size() - sizeof(Word))};
}

[[gnu::always_inline]] inline std::pair<std::uint64_t, std::uint64_t> ends_of(std::string_view text) {
  return text.size() >= 8 ? ends_as<std::uint64_t>(text) : ends_as<std::uint32_t>(text);
}

/// `a == b`, without a library call for the short texts that most keys are.
template <class K>
[[gnu::always_inline]] inline bool same_key(const K& a, const K& b) {
  if constexpr (Text<K>) {
    if (a.size() != b.size()) return false;
    if (is_short(a)) [[likely]]
      return ends_of(a) == ends_of({b.data(), a.size()});
  }
  return a == b;
}

}  // namespace weir::detail
