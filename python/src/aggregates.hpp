#pragma once

#include "formats/src/dynamic_formats.hpp"
#include "host.hpp"
#include "weir/detail/aggregate_name.hpp"
#include "weir/detail/exact_sum.hpp"

// The two aggregates of DynamicRows, as <weir/aggregates.hpp> describes them. Each gives a Dynamic.
namespace weir::detail::python {

/// weir.sum and the others, alone or in `all_of`. It never enters Python.
class BuiltInAggregate {
public:
  /// What one of them keeps.
  struct Tally {
    /// Of records for a count, and else of values that are not None.
    std::int64_t count = 0;
    std::int64_t whole_sum = 0;
    bool has_floats = false;
    bool has_decimals = false;
    ExactSum float_sum;
    /// An extreme; or the top records; or the sum of decimals and of what `whole_sum` could not hold.
    Dynamic kept;
    WEIR_FIELDS(Tally, count, whole_sum, has_floats, has_decimals, float_sum, kept)
  };
  struct Accumulator {
    /// Apart, so that a single aggregate allocates nothing.
    Tally first;
    std::vector<Tally> others;
    WEIR_FIELDS(Accumulator, first, others)
  };

  static constexpr bool is_exact = true;
  using BuiltIn = BuiltInAggregate;

  /// From a weir._aggregates.Folds.
  explicit BuiltInAggregate(nb::handle folds);

  void add(Accumulator& totals, const DynamicRow& row) const {
    if (folds_.size() > 1 || !folds_[0].add_if_plain_sum(totals.first, row.value)) add_to_each(totals, row);
  }
  void merge(Accumulator& totals, const Accumulator& other) const;
  Dynamic result(const Accumulator& totals) const;
  static bool calls_python() { return false; }

  template <class>
  void add_own_name(AggregateName& name) const {
    for (const Fold& fold : folds_) name.parts.push_back(fold.name);
    if (sees_through_function_) name.sight = AggregateName::Sight::through_function;
  }

private:
  /// As in weir._aggregates.
  enum class FoldKind : std::uint8_t { count, sum, min, max, mean, top };

  struct Fold {
    FoldKind kind{};
    /// Such as "sum of amount".
    std::string name;
    /// Which item of the row's value it takes. Unset means the value itself.
    std::optional<std::size_t> input;
    /// For the top records.
    std::size_t count = 0;

    /// The commonest case, for the window's loop to inline. It must be the only fold.
    bool add_if_plain_sum(Tally& tally, const Dynamic& value) const {
      if (kind != FoldKind::sum || value.type() != DynamicType::integer) return false;
      std::int64_t sum = 0;
      if (__builtin_add_overflow(tally.whole_sum, from_bytes<std::int64_t>({&value.bytes[1], sizeof sum}), &sum))
        return false;
      tally.whole_sum = sum;
      ++tally.count;
      return true;
    }

    void add(Tally& tally, const DynamicRow& row) const;
    void merge(Tally& tally, const Tally& other) const;
    void add_result(Dynamic& out, const Tally& tally) const;

    void add_number(Tally& tally, DynamicView value) const;
    void add_candidate(Tally& tally, DynamicView value) const;
    void add_to_top(Tally& tally, DynamicView rank, DynamicView record) const;
    void require_comparable(DynamicView a, DynamicView b) const;
  };

  void add_to_each(Accumulator& totals, const DynamicRow& row) const;

  std::vector<Fold> folds_;
  bool gives_tuple_ = false;
  bool sees_through_function_ = false;
};

/// A `reduce`, a user's own aggregate, or the keeping of all records.
class OwnAggregate {
public:
  /// Each call of Python unpacks and packs the accumulator. So records wait beside a large one until they are as large,
  /// and a set that grows costs no more for each record than a number does.
  struct Accumulator {
    /// Empty before the first record.
    Dynamic folded;
    std::vector<Dynamic> waiting;
    std::uint64_t waiting_bytes = 0;
    WEIR_FIELDS(Accumulator, folded, waiting, waiting_bytes)
  };

  static constexpr bool commutative = false;
  using BuiltIn = OwnAggregate;

  /// From a weir._aggregates.Callbacks. With `read_after_each_record`, nothing waits.
  OwnAggregate(Host host, nb::handle callbacks, bool read_after_each_record);

  void add(Accumulator& total, const DynamicRow& row) const;
  void merge(Accumulator& total, const Accumulator& other) const;
  Dynamic result(const Accumulator& total) const;
  bool calls_python() const { return static_cast<bool>(add_); }

  template <class>
  void add_own_name(AggregateName& name) const {
    name.add_users_own(name_);
  }

private:
  /// These need the GIL. The second gives nothing if there has been no record.
  nb::object with_record(nb::object accumulator, const Dynamic& record) const;
  nb::object up_to_date(const Accumulator& total) const;

  Host host_;
  std::string name_;
  /// Without `add_`, the result is the list of records. Without `create_`, the first record is the accumulator.
  Object create_, add_, merge_, result_;
  std::size_t largest_folded_at_once_;
};

}  // namespace weir::detail::python
