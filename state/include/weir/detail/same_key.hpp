#pragma once

#include <cstring>
#include <utility>

#include "weir/detail/key.hpp"

namespace weir::detail {

inline bool is_short(std::string_view text) { return text.size() >= 4 && text.size() <= 16; }

/// The first and last bytes of a short text, which between them are all of it.
template <class Word>
[[gnu::always_inline]] inline std::pair<std::uint64_t, std::uint64_t> ends_as(std::string_view text) {
  Word head = 0;
  Word tail = 0;
  std::memcpy(&head, text.data(), sizeof head);
  std::memcpy(&tail, text.data() + text.size() - sizeof tail, sizeof tail);
  return {head, tail};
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
