#pragma once

#include "weir/error.hpp"

namespace weir::detail {

/// A function in Python or SQL has failed on the values that it was given, as a C++ one does by any exception that is
/// not Weir's. Its record can be set aside.
class FunctionError : public Error {
public:
  using Error::Error;
};

}  // namespace weir::detail
