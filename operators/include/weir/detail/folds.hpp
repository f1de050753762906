#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "weir/detail/aggregate_name.hpp"
#include "weir/detail/exact_sum.hpp"
#include "weir/error.hpp"
#include "weir/record.hpp"

// What Weir asks of an aggregate, and the built-in ones.
namespace weir::detail {

/// Built-in aggregates learn the record type late, through `bind`.
template <class T, class Aggregate>
auto bind_aggregate(Aggregate aggregate) {
  if constexpr (requires { typename Aggregate::Unbound; }) return aggregate.template bind<T>();
  else return aggregate;
}

template <class Aggregate, class T>
using Bound = decltype(bind_aggregate<T>(std::declval<Aggregate>()));

template <class A, class T>
concept AggregateOf = requires(const A& aggregate, typename A::Accumulator& accumulator, const T& record) {
  aggregate.add(accumulator, record);
  aggregate.result(std::as_const(accumulator));
};

template <class A>
concept Mergeable = requires(const A& aggregate, typename A::Accumulator& accumulator) {
  aggregate.merge(accumulator, std::as_const(accumulator));
};
template <class A>
concept Commutative = Mergeable<A> && !requires { requires !A::commutative; };
/// However its records are grouped and ordered, the result is the same to the last bit.
template <class A>
concept Exact = requires { requires A::is_exact; };
template <class A>
using AggregateResult =
    std::remove_cvref_t<decltype(std::declval<const A&>().result(std::declval<const typename A::Accumulator&>()))>;

[[noreturn]] void throw_sum_overflow();

template <class V>
void add_checked(V& total, const V& value) {
  if constexpr (std::integral<V>) {
    if (__builtin_add_overflow(total, value, &total)) [[unlikely]]
      throw_sum_overflow();
  } else if constexpr (std::same_as<V, Number>) {
    total.whole = total.whole && value.whole;
    total.real += value.real;
    if (total.whole) add_checked(total.integer, value.integer);
  } else {
    total += value;
  }
}

template <class V>
struct SumOf {
  using Accumulator =
      std::conditional_t<std::integral<V>, std::conditional_t<std::same_as<V, std::uint64_t>, V, std::int64_t>, V>;
  static constexpr const char* label = "sum";
  static constexpr bool is_exact = std::integral<V> || std::same_as<V, Decimal>;
  static void add(Accumulator& total, const V& value) { add_checked<Accumulator>(total, value); }
  static void merge(Accumulator& total, const Accumulator& other) { add_checked(total, other); }
  static Accumulator result(const Accumulator& total) { return total; }
};

template <std::floating_point V>
struct SumOf<V> {
  using Accumulator = ExactSum;
  static constexpr const char* label = "sum";
  static constexpr bool is_exact = true;
  static void add(Accumulator& total, const V& value) { total.add(static_cast<double>(value)); }
  static void merge(Accumulator& total, const Accumulator& other) { total.add(other); }
  static double result(const Accumulator& total) { return total.value(); }
};

template <class V, bool Largest>
struct ExtremeOf {
  using Accumulator = std::optional<V>;
  static constexpr const char* label = Largest ? "max" : "min";
  static constexpr bool is_exact = Scalar<V> && !std::is_enum_v<V>;
  static void add(Accumulator& best, const V& value) {
    if (!best || (Largest ? *best < value : value < *best)) {
      best = value;
    } else if constexpr (std::floating_point<V>) {
      // So that the order does not matter, any number beats NaN, and -0 is below 0.
      if (std::isnan(*best) || (value == *best && std::signbit(value) != Largest)) best = value;
    }
  }
  static void merge(Accumulator& best, const Accumulator& other) {
    if (other) add(best, *other);
  }
  static V result(const Accumulator& best) { return best.value_or(V{}); }
};
template <class V>
using MinOf = ExtremeOf<V, false>;
template <class V>
using MaxOf = ExtremeOf<V, true>;

template <class V>
struct MeanOf {
  using Accumulator = std::pair<ExactSum, std::int64_t>;
  static constexpr const char* label = "mean";
  static constexpr bool is_exact = true;
  static void add(Accumulator& mean, const V& value) {
    if constexpr (std::same_as<V, Number>) mean.first.add(value.real);
    else mean.first.add(static_cast<double>(value));
    ++mean.second;
  }
  static void merge(Accumulator& mean, const Accumulator& other) {
    mean.first.add(other.first);
    mean.second += other.second;
  }
  static double result(const Accumulator& mean) { return mean.first.value() / static_cast<double>(mean.second); }
};

template <>
struct MeanOf<Decimal> {
  using Accumulator = std::pair<Decimal, std::int64_t>;
  static constexpr const char* label = "mean";
  static constexpr bool is_exact = true;
  static void add(Accumulator& mean, const Decimal& value) { merge(mean, {value, 1}); }
  static void merge(Accumulator& mean, const Accumulator& other) {
    mean.first += other.first;
    mean.second += other.second;
  }
  static Decimal result(const Accumulator& mean) { return mean_of(mean.first, mean.second); }
};

/// As in SQL: nulls are left out, and with nothing but nulls the result is null.
template <class Inner>
struct SkippingNulls {
  using Accumulator = std::optional<typename Inner::Accumulator>;
  static constexpr const char* label = Inner::label;
  static constexpr bool is_exact = Exact<Inner>;
  template <class V>
  static void add(Accumulator& accumulator, const std::optional<V>& value) {
    if (value) Inner::add(present(accumulator), *value);
  }
  static void merge(Accumulator& accumulator, const Accumulator& other) {
    if (other) Inner::merge(present(accumulator), *other);
  }
  static auto result(const Accumulator& accumulator) {
    return accumulator ? std::optional{Inner::result(*accumulator)} : std::nullopt;
  }

private:
  static auto& present(Accumulator& accumulator) { return accumulator ? *accumulator : accumulator.emplace(); }
};

template <template <class> class Fold, class Field>
struct OverField {
  using Unbound = void;
  Field field;

  template <class Inner>
  struct Applied : Inner {
    Field field;
    template <class T>
    void add(typename Inner::Accumulator& accumulator, const T& record) const {
      Inner::add(accumulator, std::invoke(field, record));
    }
    using BuiltIn = Applied;
    template <class T>
    void add_own_name(AggregateName& name) const {
      name.add<T>(Inner::label, field);
    }
  };

  template <class T>
  auto bind() const {
    static_assert(std::invocable<const Field&, const T&>,
                  "weir: this aggregate needs a field of the stream's record, or a function of it.");
    using V = std::remove_cvref_t<std::invoke_result_t<const Field&, const T&>>;
    if constexpr (Optional<V>) return Applied<SkippingNulls<Fold<typename V::value_type>>>{{}, field};
    else return Applied<Fold<V>>{{}, field};
  }
};

struct Count {
  using Accumulator = std::int64_t;
  static constexpr bool is_exact = true;
  template <class T>
  static void add(Accumulator& count, const T&) {
    ++count;
  }
  static void merge(Accumulator& count, Accumulator other) { count += other; }
  static std::int64_t result(Accumulator count) { return count; }
  using BuiltIn = Count;
  template <class T>
  void add_own_name(AggregateName& name) const {
    name.add<T>("count", std::identity{});
  }
};

template <class... Parts>
struct Together {
  using Accumulator = std::tuple<typename Parts::Accumulator...>;
  static constexpr bool commutative = (Commutative<Parts> && ...);
  static constexpr bool is_exact = (Exact<Parts> && ...);
  std::tuple<Parts...> parts;

  using BuiltIn = Together;
  template <class T>
  void add_own_name(AggregateName& name) const {
    std::apply([&](const Parts&... part) { (add_name<T>(name, part), ...); }, parts);
  }

  template <class T>
  void add(Accumulator& all, const T& record) const {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (std::get<I>(parts).add(std::get<I>(all), record), ...);
    }(std::index_sequence_for<Parts...>{});
  }
  void merge(Accumulator& all, const Accumulator& other) const
    requires(Mergeable<Parts> && ...)
  {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (std::get<I>(parts).merge(std::get<I>(all), std::get<I>(other)), ...);
    }(std::index_sequence_for<Parts...>{});
  }
  auto result(const Accumulator& all) const {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return std::tuple<AggregateResult<Parts>...>{std::get<I>(parts).result(std::get<I>(all))...};
    }(std::index_sequence_for<Parts...>{});
  }
};

template <class... Parts>
struct Several {
  using Unbound = void;
  std::tuple<Parts...> parts;

  template <class T>
  auto bind() const {
    return std::apply([](const Parts&... part) { return Together<Bound<Parts, T>...>{{bind_aggregate<T>(part)...}}; },
                      parts);
  }
};

template <class T, class Fn>
struct Reduce {
  using Accumulator = std::optional<T>;
  static constexpr bool commutative = false;
  Fn combine;

  void add(Accumulator& reduced, const T& record) const {
    reduced = reduced ? T(std::invoke(combine, std::as_const(*reduced), record)) : record;
  }
  void merge(Accumulator& reduced, const Accumulator& other) const {
    if (other) add(reduced, *other);
  }
  T result(const Accumulator& reduced) const { return reduced.value_or(T{}); }
  using BuiltIn = Reduce;
  template <class>
  void add_own_name(AggregateName& name) const {
    name.add_users_own("reduce");
  }
};

/// Keeps a window's records, or at least the last `most` of them.
template <class T>
struct KeepRecords {
  using Accumulator = std::vector<T>;
  static constexpr bool commutative = false;
  std::size_t most = SIZE_MAX;

  void add(Accumulator& records, const T& record) const {
    // Many at a time, because erasing moves the rest.
    const std::size_t surplus = records.size() - std::min(records.size(), most);
    if (surplus > most / 4) records.erase(records.begin(), records.begin() + static_cast<std::ptrdiff_t>(surplus));
    records.push_back(record);
  }
  void merge(Accumulator& records, const Accumulator& other) const {
    records.insert(records.end(), other.begin(), other.end());
  }
  const Accumulator& result(const Accumulator& records) const { return records; }
  using BuiltIn = KeepRecords;
  template <class>
  void add_own_name(AggregateName& name) const {
    name.add_users_own("all records");
  }
};

template <class By>
struct Top {
  using Unbound = void;
  std::size_t count;
  By by;

  template <class T>
  struct Applied {
    using Accumulator = std::vector<T>;
    Top top;

    void add(Accumulator& best, const T& record) const {
      const auto place = std::upper_bound(best.begin(), best.end(), record, [&](const T& a, const T& b) {
        return std::invoke(top.by, b) < std::invoke(top.by, a);
      });
      if (static_cast<std::size_t>(place - best.begin()) >= top.count) return;
      best.insert(place, record);
      if (best.size() > top.count) best.pop_back();
    }
    void merge(Accumulator& best, const Accumulator& other) const {
      for (const T& record : other) add(best, record);
    }
    Accumulator result(const Accumulator& best) const { return best; }
    using BuiltIn = Applied;
    template <class>
    void add_own_name(AggregateName& name) const {
      name.add<T>("top " + std::to_string(top.count), top.by);
    }
  };

  template <class T>
  Applied<T> bind() const {
    return {*this};
  }
};

}  // namespace weir::detail
