#pragma once

#include "weir/windowed_stream.hpp"

namespace weir {

/// A record of one of two streams: just one side is set.
template <class L, class R>
struct Either {
  std::optional<L> left;
  std::optional<R> right;
  WEIR_FIELDS(Either, left, right)
};

namespace detail {

template <class L, class R>
struct KeepBothSides {
  using Accumulator = std::pair<std::vector<L>, std::vector<R>>;
  static constexpr bool commutative = false;

  static void add(Accumulator& sides, const Either<L, R>& record) {
    if (record.left) sides.first.push_back(*record.left);
    if (record.right) sides.second.push_back(*record.right);
  }
  static void merge(Accumulator& sides, const Accumulator& other) {
    KeepRecords<L>{}.merge(sides.first, other.first);
    KeepRecords<R>{}.merge(sides.second, other.second);
  }
  static const Accumulator& result(const Accumulator& sides) { return sides; }
};

}  // namespace detail

/// Two keyed streams in one set of windows. Their late records come as `Either<L, R>`.
template <class K, class L, class R, class Windowed>
class WindowedPair {
public:
  explicit WindowedPair(Windowed windowed) : windowed_{std::move(windowed)} {}

  /// As WindowedStream::allow_lateness. A late firing repeats the window's earlier pairs.
  [[nodiscard]] WindowedPair allow_lateness(Duration lateness) const {
    return WindowedPair{windowed_.allow_lateness(lateness)};
  }

  /// Calls `fn(lefts, rights, WindowContext<Key, Out>&)` for each firing, even if one side is empty.
  template <class Out, std::invocable<const std::vector<L>&, const std::vector<R>&, WindowContext<K, Out>&> Fn>
  [[nodiscard]] WindowStream<Out, Either<L, R>> cogroup(Fn fn) const {
    return windowed_.template process<Out>(
        detail::KeepBothSides<L, R>{}, [fn = std::move(fn)](const auto& sides, WindowContext<K, Out>& context) mutable {
          fn(sides.first, sides.second, context);
        });
  }

  /// Emits `fn(left, right)` for each pair in a window: four million at most for one key and firing.
  template <std::invocable<const L&, const R&> Fn>
  [[nodiscard]] auto join(Fn fn) const {
    using Out = std::remove_cvref_t<std::invoke_result_t<Fn&, const L&, const R&>>;
    return cogroup<Out>([fn = std::move(fn)](const std::vector<L>& lefts, const std::vector<R>& rights,
                                             WindowContext<K, Out>& context) mutable {
      for (const L& left : lefts) {
        for (const R& right : rights) context.emit(fn(left, right));
      }
    });
  }

private:
  Windowed windowed_;
};

/// Two streams that one operator takes together. A key function is None for a side without keys.
template <class L, class LeftKey, class R, class RightKey>
class ConnectedStreams {
  static constexpr bool left_keyed = !std::same_as<LeftKey, None>;
  static constexpr bool right_keyed = !std::same_as<RightKey, None>;
  using K = detail::ResultOf<std::conditional_t<left_keyed, LeftKey, detail::NoKey>, L>;

public:
  ConnectedStreams(detail::KeyedInput<L, LeftKey> left, detail::KeyedInput<R, RightKey> right)
      : left_{std::move(left)}, right_{std::move(right)} {
    if constexpr (right_keyed)
      static_assert(std::same_as<K, detail::ResultOf<RightKey, R>>,
                    "weir: the two streams' keys must have the same type.");
    left_.cursor.require_same_job(right_.cursor);
  }

  /// Runs a process function with `on_left` and `on_right`. A side without timestamps does not hold the watermark back.
  template <class Out, class Fn>
  [[nodiscard]] Stream<Out> process(Fn fn) const {
    using Left = detail::ProcessInput<L, LeftKey>;
    using Right = detail::ProcessInput<R, RightKey>;
    return Stream<Out>{add(detail::vertex_for<detail::ProcessOperator<Out, Fn, K, Left, Right>, Out>(
        "process", std::move(fn), std::tuple{Left{left_.key_of}, Right{right_.key_of}}))};
  }

  /// Puts both streams into the same windows, for `join` or `cogroup`.
  template <detail::WindowPath Path>
  [[nodiscard]] auto window(detail::WindowKind<Path> kind) const
    requires(left_keyed && right_keyed)
  {
    using Both = Either<L, R>;
    const auto lefts = Stream<L>{left_.cursor}.map([](const L& left) { return Both{left, {}}; });
    const auto rights = Stream<R>{right_.cursor}.map([](const R& right) { return Both{{}, right}; });
    const auto key_of = [left_key = left_.key_of, right_key = right_.key_of](const Both& both) -> K {
      return both.left ? K(std::invoke(left_key, *both.left)) : K(std::invoke(right_key, both.right.value()));
    };
    auto windowed = lefts.union_with(rights).key_by(key_of).window(std::move(kind));
    return WindowedPair<K, L, R, decltype(windowed)>{std::move(windowed)};
  }

private:
  template <class, class>
  friend class KeyedStream;

  detail::Cursor add(detail::Vertex vertex) const {
    right_.cursor.feed(vertex, 1, right_.partitioner);
    return left_.then(std::move(vertex));
  }

  detail::KeyedInput<L, LeftKey> left_;
  detail::KeyedInput<R, RightKey> right_;
};

template <class T>
template <class U>
auto Stream<T>::connect(const Stream<U>& right) const {
  return ConnectedStreams<T, None, U, None>{{cursor_}, {detail::Access::cursor(right)}};
}

}  // namespace weir
