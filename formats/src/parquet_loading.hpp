#pragma once

#include <exception>

#include "formats/src/parquet_module.hpp"
#include "weir/detail/function_ref.hpp"

namespace weir::detail {

/// Loads it on the first call. Throws UsageError, which says what to install, if there is none.
const ParquetModule& parquet_module();

/// Carries what Weir's file systems throw past Arrow's code, which would turn it into text.
class ParquetCalls {
public:
  /// For a callback: false if `action` throws.
  bool call_back(FunctionRef<void()> action) noexcept;
  /// Calls the module. It throws what a callback threw, or else ValueError with Arrow's words.
  void call(FunctionRef<void()> action);

private:
  std::exception_ptr thrown_;
};

}  // namespace weir::detail
