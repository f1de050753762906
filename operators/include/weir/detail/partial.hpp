#pragma once

#include "weir/record.hpp"

namespace weir::detail {

/// Some records of one key and slice, pre-aggregated by their sender. Its time in a batch is the slice's name.
template <class K, class Accumulator>
struct Partial {
  K key{};
  std::uint32_t records = 0;
  Accumulator total{};
  WEIR_FIELDS(Partial, key, records, total)
};

}  // namespace weir::detail
