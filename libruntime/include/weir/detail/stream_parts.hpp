#pragma once

#include "weir/detail/vertices.hpp"
#include "weir/sink.hpp"

namespace weir::detail {

/// A function of a record of type T that returns something: a lambda, or a pointer to a field.
template <class Fn, class T>
concept FunctionOf = std::invocable<Fn&, const T&> && !std::is_void_v<std::invoke_result_t<Fn&, const T&>>;

/// A constraint would have the compiler list candidates and the standard library's concepts, in place of one sentence.
template <class Fn, class T>
constexpr void require_function() {
  constexpr bool valid = FunctionOf<Fn, T>;
  static_assert(valid, "weir: this function must take the stream's record as const T&, and return a value.");
}

// These are for overloads that only a mistake reaches.

/// No type is one, so an overload whose parameters start with a pack of these is chosen only if none is given.
template <class>
concept ForgottenOut = false;

template <class Fn>
constexpr void require_output_type() {
  static_assert(std::is_void_v<Fn>,
                "weir: process needs the type that its function emits, as in process<Out>(function).");
}

template <class Fn>
constexpr void require_join_function() {
  static_assert(std::is_void_v<Fn>,
                "weir: a join's function must take (const Left&, const Right&), in the order of the streams.");
}

template <class LeftKey, class RightKey>
constexpr void require_same_key() {
  static_assert(std::same_as<LeftKey, RightKey>, "weir: the two streams' keys must have the same type.");
}

struct NoKey {
  template <class T>
  None operator()(const T&) const {
    return {};
  }
};

template <class T, class Fn>
class CallbackSink final : public Sink<T> {
public:
  explicit CallbackSink(Fn fn) : fn_{std::move(fn)} {}
  void write(std::span<const T> records) override {
    for (const T& record : records) fn_(record);
  }

private:
  Fn fn_;
};

template <class KeyFn>
struct KeyedInput : Input {
  /// None for an input without keys.
  KeyFn key_of{};
};

}  // namespace weir::detail
