#pragma once

#include <string>

namespace weir::detail {

/// Text that cannot be read. Each caller that knows more of the place puts that in front of the cause, so it grows
/// from a predicate (`is not a number: "x"`) to a whole clause (`"amount" is not a number: "x"`).
struct ValueError {
  std::string cause;
  /// The rows after it would be misread, so it cannot just be set aside.
  bool spoils_the_rest = false;
};

}  // namespace weir::detail
