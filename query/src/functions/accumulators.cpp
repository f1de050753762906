#include "aggregate.hpp"
#include "core/src/cell_codec.hpp"
#include "query/src/types/decimals.hpp"
#include "weir/detail/codec.hpp"

namespace weir::detail::query {
namespace {

const DataType& counter_type() {
  static const DataType type = DataType::bigint().not_null();
  return type;
}

class CountAccumulator : public Accumulator {
public:
  std::vector<Field> fields() const override { return {{"count", counter_type()}}; }

  void add(const Additions& additions) override {
    const RowLayout::Cell count = cell(0);
    for (std::size_t i = 0; i < additions.rows.size(); ++i)
      count.in<std::int64_t>(additions.states[i]) += adds_row(additions.kinds[additions.rows[i]]) ? 1 : -1;
  }

  void merge(std::byte* state, const std::byte* other) override {
    at<std::int64_t>(state, 0) += at<std::int64_t>(other, 0);
  }
  void emit(const std::byte* state, Column& out) const override { out.append(at<std::int64_t>(state, 0)); }
};

class CountOfPartials final : public CountAccumulator {
public:
  void add(const Additions& additions) override {
    const auto partials = additions.values->values<std::int64_t>();
    const RowLayout::Cell count = cell(0);
    for (std::size_t i = 0; i < additions.rows.size(); ++i)
      count.in<std::int64_t>(additions.states[i]) += partials[additions.rows[i]];
  }
};

/// A decimal sum that has overflowed stays NULL, which a count of `overflowed` stands for.
template <class T>
class SumAccumulator final : public Accumulator {
public:
  explicit SumAccumulator(DataType type) : type_{std::move(type)} {}

  std::vector<Field> fields() const override { return {{"sum", type_.not_null()}, {"count", counter_type()}}; }

  void add(const Additions& additions) override {
    const auto values = additions.values->values<T>();
    const RowLayout::Cell sums = cell(0);
    const RowLayout::Cell counts = cell(1);
    for (std::size_t i = 0; i < additions.rows.size(); ++i) {
      const std::uint32_t row = additions.rows[i];
      add_to(sums.in<T>(additions.states[i]), counts.in<std::int64_t>(additions.states[i]), values[row],
             adds_row(additions.kinds[row]));
    }
  }

  void merge(std::byte* state, const std::byte* other) override {
    const std::int64_t count = at<std::int64_t>(other, 1);
    if (count == overflowed) at<std::int64_t>(state, 1) = overflowed;
    else if (count > 0) add_to(at<T>(state, 0), at<std::int64_t>(state, 1), at<T>(other, 0), /*adds=*/true);
  }

  void emit(const std::byte* state, Column& out) const override {
    if (at<std::int64_t>(state, 1) > 0) out.append(at<T>(state, 0));
    else out.append_null();
  }

private:
  static constexpr std::int64_t overflowed = min_time;

  [[gnu::always_inline]] void add_to(T& sum, std::int64_t& count, T value, bool adds) {
    if (std::same_as<T, Int128> && count == overflowed) return;
    count += adds ? 1 : -1;
    if constexpr (std::floating_point<T>) {
      sum = count == 0 ? 0 : adds ? sum + value : sum - value;
    } else {
      const bool wrapped = adds ? __builtin_add_overflow(sum, value, &sum) : __builtin_sub_overflow(sum, value, &sum);
      if constexpr (std::same_as<T, Int128>) {
        if (!wrapped && sum < power_of_ten(38) && sum > -power_of_ten(38)) return;
        count = overflowed;
        note_loss("a sum of decimals overflowed to NULL");
      } else if (wrapped) [[unlikely]] {
        note_loss("a sum of integers wrapped around");
      }
    }
  }

  DataType type_;
};

/// Keeps one of the values. `Rule::prefers(new, kept)` says whether a new one takes its place.
template <class T, class Prefers>
class KeepOne final : public Accumulator {
public:
  KeepOne(DataType type, Prefers prefers) : type_{std::move(type)}, prefers_{prefers}, scratch_{type_} {}

  std::vector<Field> fields() const override { return {{"value", type_}}; }

  void add(const Additions& additions) override {
    const RowLayout::Cell kept = cell(0);
    const Column& values = *additions.values;
    if constexpr (std::is_integral_v<T>) {
      if (values.width() == sizeof(T)) return add_integers(additions, values.values<T>().data());
    }
    for (std::size_t i = 0; i < additions.rows.size(); ++i) {
      std::byte* const state = additions.states[i];
      const std::uint32_t row = additions.rows[i];
      if constexpr (std::same_as<T, Value>) {
        scratch_.truncate(0);
        emit(state, scratch_);
        if (kept.is_null(state) || prefers_(value_at(values, row), value_at(scratch_, 0)))
          layout_->assign(state, first_field_, values, row);
      } else {
        using Held = std::conditional_t<std::same_as<T, std::string_view>, std::string, T>;
        const T value = read_as<T>({&values}, row);
        if (kept.is_null(state) || prefers_(value, T{kept.in<Held>(state)})) kept.in<Held>(state) = value;
        kept.set_null(state, false);
      }
    }
  }

  void merge([[maybe_unused]] std::byte* state, [[maybe_unused]] const std::byte* other) override {
    if constexpr (!std::same_as<T, Value> && !std::same_as<T, std::string_view>) {
      if (cell(0).is_null(other)) return;
      if (cell(0).is_null(state) || prefers_(at<T>(other, 0), at<T>(state, 0))) at<T>(state, 0) = at<T>(other, 0);
      cell(0).set_null(state, false);
    }
  }

  void emit(const std::byte* state, Column& out) const override {
    if (cell(0).is_null(state)) return out.append_null();
    if constexpr (std::same_as<T, Value>) layout_->append_to(out, state, first_field_);
    else if constexpr (std::same_as<T, std::string_view>) out.append_text(at<std::string>(state, 0));
    else out.append(at<T>(state, 0));
  }

private:
  /// Without a branch, which the processor would often guess wrong.
  void add_integers(const Additions& additions, const T* values) const {
    const RowLayout::Cell kept = cell(0);
    const Prefers prefers = prefers_;
    const auto rows = additions.rows;
    const auto states = additions.states;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      std::byte* const state = states[i];
      const T value = values[rows[i]];
      const T before = kept.is_null(state) ? value : kept.in<T>(state);
      kept.in<T>(state) = prefers(value, before) ? value : before;
      kept.set_null(state, false);
    }
  }

  DataType type_;
  Prefers prefers_;
  Column scratch_;
};

/// The values are encoded one after another, each behind its length.
class ListingAccumulator final : public Accumulator {
public:
  ListingAccumulator(DataType type, FromValues compute, std::size_t most)
      : compute_{std::move(compute)}, most_{most}, decoded_{std::move(type)} {}

  std::vector<Field> fields() const override {
    return {{"values", DataType::bytes().not_null()}, {"count", counter_type()}};
  }

  void add(const Additions& additions) override {
    for (std::size_t i = 0; i < additions.rows.size(); ++i) {
      auto& list = at<std::string>(additions.states[i], 0);
      auto& count = at<std::int64_t>(additions.states[i], 1);
      encode_cell(value_.erase(), *additions.values, additions.rows[i]);
      if (adds_row(additions.kinds[additions.rows[i]])) {
        put_string(list, value_);
        if (static_cast<std::size_t>(++count) > most_) count -= erase_first(list, std::nullopt);
      } else if (most_ == SIZE_MAX) {
        count -= erase_first(list, value_);
      }
    }
  }

  void emit(const std::byte* state, Column& out) const override {
    Value::List values;
    decoded_.truncate(0);
    for (std::string_view rest = at<std::string>(state, 0); !rest.empty();) {
      take_length(rest);
      decode_cell(rest, decoded_);
      values.push_back(value_at(decoded_, values.size()));
    }
    append_value(out, compute_(std::move(values)));
  }

private:
  /// Returns how many it erased.
  static int erase_first(std::string& list, std::optional<std::string_view> wanted) {
    for (std::string_view rest = list; !rest.empty();) {
      const std::size_t start = list.size() - rest.size();
      const std::string_view value = take_bytes(rest, take_length(rest));
      if (wanted && value != wanted) continue;
      list.erase(start, list.size() - rest.size() - start);
      return 1;
    }
    return 0;
  }

  FromValues compute_;
  std::size_t most_;
  mutable Column decoded_;
  std::string value_;
};

class RankAccumulator final : public Accumulator {
public:
  explicit RankAccumulator(bool dense) : dense_{dense} {}

  std::vector<Field> fields() const override {
    return {{"rank", counter_type()}, {"count", counter_type()}, {"order", DataType::bytes().not_null()}};
  }

  void add(const Additions& additions) override {
    for (std::size_t i = 0; i < additions.rows.size(); ++i) {
      std::byte* const state = additions.states[i];
      const std::int64_t count = ++at<std::int64_t>(state, 1);
      encode_key_cell(order_.erase(), *additions.values, additions.rows[i]);
      if (order_ == at<std::string>(state, 2)) continue;
      at<std::string>(state, 2) = order_;
      at<std::int64_t>(state, 0) = dense_ ? at<std::int64_t>(state, 0) + 1 : count;
    }
  }

  void emit(const std::byte* state, Column& out) const override { out.append(at<std::int64_t>(state, 0)); }

private:
  bool dense_;
  std::string order_;
};

template <class Prefers>
std::unique_ptr<Accumulator> keep_one(const DataType& type, Prefers prefers) {
  if (type.id() == TypeId::float64) return std::make_unique<KeepOne<double, Prefers>>(type, prefers);
  if (type.layout() == Layout::text) return std::make_unique<KeepOne<std::string_view, Prefers>>(type, prefers);
  if (type.width() == 16) return std::make_unique<KeepOne<Int128, Prefers>>(type, prefers);
  if (type.width() == 8) return std::make_unique<KeepOne<std::int64_t, Prefers>>(type, prefers);
  if (type.width() == 4 && !is_floating(type)) return std::make_unique<KeepOne<std::int32_t, Prefers>>(type, prefers);
  return std::make_unique<KeepOne<Value, Prefers>>(type, prefers);
}

}  // namespace

Aggregate count_aggregate() {
  return {.name = "COUNT",
          .type = DataType::bigint(),
          .make = [](bool) { return std::make_unique<CountAccumulator>(); },
          .merges = true,
          .make_for_partials = [](bool) { return std::make_unique<CountOfPartials>(); }};
}

Aggregate sum_aggregate(const DataType& type) {
  const DataType result = is_decimal(type) ? DataType::decimal(DataType::most_decimal_digits, type.scale()) : type;
  const auto make = [result](bool) -> std::unique_ptr<Accumulator> {
    switch (result.id()) {
      case TypeId::tinyint: return std::make_unique<SumAccumulator<std::int8_t>>(result);
      case TypeId::smallint: return std::make_unique<SumAccumulator<std::int16_t>>(result);
      case TypeId::integer: return std::make_unique<SumAccumulator<std::int32_t>>(result);
      case TypeId::bigint: return std::make_unique<SumAccumulator<std::int64_t>>(result);
      case TypeId::float32: return std::make_unique<SumAccumulator<float>>(result);
      case TypeId::float64: return std::make_unique<SumAccumulator<double>>(result);
      default: return std::make_unique<SumAccumulator<Int128>>(result);
    }
  };
  Aggregate sum{.name = "SUM", .type = result, .make = make, .merges = true};
  // A partial sum that overflowed would pass for one of no rows. That takes 10^10 rows of 28 digits.
  if (is_decimal(type) ? type.precision() <= 28 : !is_floating(type)) sum.make_for_partials = make;
  return sum;
}

Aggregate extreme_aggregate(const DataType& type, int direction) {
  const auto better = [direction](const auto& value, const auto& kept) {
    return direction > 0 ? kept < value : value < kept;
  };
  const bool plain = type.layout() == Layout::fixed && type.width() >= 4 && type.id() != TypeId::float32;
  Aggregate extreme{.name = direction > 0 ? "MAX" : "MIN",
                    .type = type,
                    .make = [type, better](bool) { return keep_one(type, better); },
                    .extreme = direction,
                    .merges = plain};
  // With a NaN, the order of the rows matters.
  if (plain && !is_floating(type)) extreme.make_for_partials = extreme.make;
  return extreme;
}

Aggregate end_aggregate(const DataType& type, bool last) {
  const auto pick = [last](const Value::List& values) {
    return values.empty() ? Value{} : last ? values.back() : values.front();
  };
  Aggregate aggregate = listing_aggregate(last ? "LAST_VALUE" : "FIRST_VALUE", type, type, pick);
  aggregate.keeps_values = false;
  aggregate.make = [type, last, listing = aggregate.make](bool retracts) {
    return retracts ? listing(retracts) : keep_one(type, [last](const auto&, const auto&) { return last; });
  };
  return aggregate;
}

Aggregate single_value_aggregate(const DataType& type) {
  Aggregate aggregate = listing_aggregate("SINGLE_VALUE", type, type, [](const Value::List& values) {
    if (values.size() > 1) throw ValueError{"a subquery that stands for one value has several rows"};
    return values.empty() ? Value{} : values[0];
  });
  aggregate.takes_nulls = true;
  return aggregate;
}

Aggregate rank_aggregate(bool dense) {
  return {dense ? "DENSE_RANK" : "RANK", DataType::bigint(),
          [dense](bool) { return std::make_unique<RankAccumulator>(dense); }};
}

Aggregate listing_aggregate(std::string name, DataType argument, DataType result, FromValues compute,
                            std::size_t most) {
  const auto make = [argument = std::move(argument), compute = std::move(compute), most](bool) {
    return std::make_unique<ListingAccumulator>(argument, compute, most);
  };
  return {.name = std::move(name), .type = std::move(result), .make = make, .keeps_values = most == SIZE_MAX};
}

}  // namespace weir::detail::query
