#include "kernels.hpp"

namespace weir::detail::query {

Kernel value_kernel(ValueFunction function, OnNull on_null) {
  return [function = std::move(function), on_null](KernelCall& call) {
    Value::List arguments(call.arguments.size());
    for (std::size_t row = 0; row < call.rows; ++row) {
      for (std::size_t i = 0; i < arguments.size(); ++i) {
        if (row == 0 || call.arguments[i].mask != 0) arguments[i] = call.arguments[i][row];
      }
      const bool skipped = on_null == OnNull::give_null && std::ranges::any_of(arguments, &Value::is_null);
      append_value(call.out, skipped ? Value{} : function(arguments));
    }
  };
}

}  // namespace weir::detail::query
