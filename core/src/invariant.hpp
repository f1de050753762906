#pragma once

#include <source_location>
#include <string_view>

namespace weir::detail {

[[noreturn]] void throw_broken_invariant(std::string_view rule, std::source_location place);

/// Fails the job, in release builds too, where going on could lose or repeat a record. `rule` says what should hold.
/// It is for Weir's own assumptions, not for users' input, and is called per batch or barrier, never per record.
inline void invariant(bool holds, std::string_view rule, std::source_location place = std::source_location::current()) {
  if (!holds) [[unlikely]] {
    throw_broken_invariant(rule, place);
  }
}

}  // namespace weir::detail
