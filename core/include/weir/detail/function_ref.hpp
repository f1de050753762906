#pragma once

#include <type_traits>
#include <utility>

namespace weir::detail {

template <class Signature>
class FunctionRef;

/// A callable passed down the stack without allocation. It must not outlive the call.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
public:
  template <class F>
    requires(!std::is_same_v<F, FunctionRef>)
  FunctionRef(const F& callable)
      : callable_{&callable}, call_{[](const void* f, Args... args) -> Result {
          return (*static_cast<const F*>(f))(std::forward<Args>(args)...);
        }} {}

  Result operator()(Args... args) const { return call_(callable_, std::forward<Args>(args)...); }

private:
  const void* callable_;
  Result (*call_)(const void*, Args...);
};

}  // namespace weir::detail
