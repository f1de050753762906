#pragma once

#include "query/src/plan/relation.hpp"
#include "weir/detail/time_rules.hpp"

namespace weir::detail::query {

/// Which of a table's watermarks a job needs.
enum class Watermarks : std::uint8_t {
  none,
  /// Only those ahead of a row that they could make late, and the last of each batch. No step can tell the difference,
  /// and runs of rows are not cut short.
  telling,
  /// For CURRENT_WATERMARK, and for what depends on the very moment at which a timer fires.
  all,
};

/// For a scan of a table that has an event time.
TimeRules time_rules_of(const Scan& scan, Watermarks watermarks);

}  // namespace weir::detail::query
