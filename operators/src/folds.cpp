#include "weir/detail/folds.hpp"

namespace weir::detail {

void throw_sum_overflow() {
  throw Error{"a sum of whole numbers does not fit in 64 bits. Sum them as fractions, or in a larger unit."};
}

}  // namespace weir::detail
