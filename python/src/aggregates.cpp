#include "aggregates.hpp"

#include <fmt/format.h>

#include <cmath>

#include "formats/src/dynamic_text.hpp"
#include "module.hpp"
#include "weir/error.hpp"

namespace weir::detail::python {
namespace {

using Tally = BuiltInAggregate::Tally;

Decimal decimal_sum_of(const Tally& tally) {
  return tally.kept.bytes.empty() ? Decimal{} : from_bytes<Decimal>(tally.kept.view().text());
}

void add_to_decimal_sum(Tally& tally, const Decimal& value) {
  const std::string sum = to_bytes(decimal_sum_of(tally) + value);
  tally.kept.bytes.clear();
  tally.kept.add_text(sum, DynamicType::bytes);
}

void add_to_whole_sum(Tally& tally, std::int64_t value) {
  std::int64_t sum = 0;
  if (__builtin_add_overflow(tally.whole_sum, value, &sum)) add_to_decimal_sum(tally, value);
  else tally.whole_sum = sum;
}

/// Rounded once, unless decimals are among the values.
double sum_as_float(const Tally& tally) {
  ExactSum sum = tally.float_sum;
  const std::int64_t low_bits = tally.whole_sum & 0xffff'ffff;
  sum.add(static_cast<double>(tally.whole_sum - low_bits));
  sum.add(static_cast<double>(low_bits));
  if (!tally.kept.bytes.empty()) sum.add(decimal_sum_of(tally).to_double());
  return sum.value();
}

void add_sum(Dynamic& out, const Tally& tally) {
  if (tally.has_floats) return out.add_real(sum_as_float(tally));
  if (tally.kept.bytes.empty()) return out.add_integer(tally.whole_sum);
  const std::string digits = (decimal_sum_of(tally) + tally.whole_sum).to_string();
  if (tally.has_decimals) out.add_text(digits, DynamicType::decimal);
  else out.add_whole_number(digits);
}

void add_mean(Dynamic& out, const Tally& tally) {
  if (tally.has_floats || !tally.has_decimals)
    return out.add_real(sum_as_float(tally) / static_cast<double>(tally.count));
  out.add_text(mean_of(decimal_sum_of(tally) + tally.whole_sum, tally.count).to_string(), DynamicType::decimal);
}

bool is_nan(DynamicView value) { return value.type() == DynamicType::real && std::isnan(value.real()); }

/// Ties are broken by the bytes, so that no result depends on the order of the records.
int compare_fully(DynamicView a, DynamicView b) {
  const int order = compare(a, b);
  return order != 0 ? order : a.encoded().compare(b.encoded());
}

}  // namespace

BuiltInAggregate::BuiltInAggregate(nb::handle folds) {
  Attributes{folds}.read("gives_tuple", gives_tuple_).read("sees_through_function", sees_through_function_);
  for (const nb::handle each : folds.attr("each")) {
    Fold& fold = folds_.emplace_back();
    Attributes{each}.read("kind", fold.kind).read("name", fold.name).read("input", fold.input).read("size", fold.count);
  }
}

void BuiltInAggregate::add_to_each(Accumulator& totals, const DynamicRow& row) const {
  folds_[0].add(totals.first, row);
  if (folds_.size() == 1) return;
  totals.others.resize(folds_.size() - 1);
  for (std::size_t i = 1; i < folds_.size(); ++i) folds_[i].add(totals.others[i - 1], row);
}

void BuiltInAggregate::merge(Accumulator& totals, const Accumulator& other) const {
  folds_[0].merge(totals.first, other.first);
  totals.others.resize(folds_.size() - 1);
  for (std::size_t i = 0; i < other.others.size(); ++i) folds_[i + 1].merge(totals.others[i], other.others[i]);
}

Dynamic BuiltInAggregate::result(const Accumulator& totals) const {
  Dynamic out;
  const std::size_t opened = gives_tuple_ ? out.open(DynamicType::tuple) : 0;
  folds_[0].add_result(out, totals.first);
  for (std::size_t i = 0; i < totals.others.size(); ++i) folds_[i + 1].add_result(out, totals.others[i]);
  if (gives_tuple_) out.close(opened);
  return out;
}

void BuiltInAggregate::Fold::add(Tally& tally, const DynamicRow& row) const {
  if (kind == FoldKind::count) return void(++tally.count);
  DynamicView value = row.value.view();
  if (input) {
    auto items = value.items();
    for (std::size_t i = 0; i <= *input; ++i) value = items.take();
  }
  if (value.is_none()) return;
  ++tally.count;
  if (kind == FoldKind::sum || kind == FoldKind::mean) add_number(tally, value);
  else if (kind == FoldKind::top) add_to_top(tally, value, row.record.view());
  else add_candidate(tally, value);
}

void BuiltInAggregate::Fold::merge(Tally& tally, const Tally& other) const {
  tally.count += other.count;
  if (other.count == 0 || kind == FoldKind::count) return;
  if (kind == FoldKind::min || kind == FoldKind::max) return add_candidate(tally, other.kept.view());
  if (kind == FoldKind::top) {
    for (auto items = other.kept.view().items(); !items.empty();) {
      const DynamicView rank = items.take();
      add_to_top(tally, rank, items.take());
    }
    return;
  }
  add_to_whole_sum(tally, other.whole_sum);
  if (other.has_floats) tally.float_sum.add(other.float_sum);
  if (!other.kept.bytes.empty()) add_to_decimal_sum(tally, decimal_sum_of(other));
  tally.has_floats = tally.has_floats || other.has_floats;
  tally.has_decimals = tally.has_decimals || other.has_decimals;
}

void BuiltInAggregate::Fold::add_result(Dynamic& out, const Tally& tally) const {
  if (kind == FoldKind::count) return out.add_integer(tally.count);
  if (kind == FoldKind::top) {
    const std::size_t opened = out.open(DynamicType::list);
    for (auto items = tally.kept.view().items(); !items.empty();) {
      items.take();
      out.add(items.take());
    }
    return out.close(opened);
  }
  if (tally.count == 0) out.add_none();
  else if (kind == FoldKind::sum) add_sum(out, tally);
  else if (kind == FoldKind::mean) add_mean(out, tally);
  else out.add(tally.kept.view());
}

void BuiltInAggregate::Fold::add_number(Tally& tally, DynamicView value) const {
  switch (value.type()) {
    case DynamicType::integer: return add_to_whole_sum(tally, value.integer());
    case DynamicType::no: return;
    case DynamicType::yes: return add_to_whole_sum(tally, 1);
    case DynamicType::real: tally.has_floats = true; return tally.float_sum.add(value.real());
    case DynamicType::decimal: tally.has_decimals = true; [[fallthrough]];
    case DynamicType::big_integer: return add_to_decimal_sum(tally, Decimal{value.text()});
    default:
      throw Error{
          fmt::format("the {} needs numbers, and one value is {}. A source reads a field as numbers with "
                      "types={{name: float}}, and sets aside the rows in which it is none.",
                      name, describe_value(value))};
  }
}

void BuiltInAggregate::Fold::add_candidate(Tally& tally, DynamicView value) const {
  const DynamicView best = tally.kept.view();
  if (!best.is_none()) {
    require_comparable(best, value);
    // Any number beats NaN.
    if (is_nan(value)) return;
    const int order = compare_fully(value, best);
    if (!is_nan(best) && (kind == FoldKind::max ? order <= 0 : order >= 0)) return;
  }
  tally.kept.bytes = value.encoded();
}

/// The list has each record behind its rank, the largest first.
void BuiltInAggregate::Fold::add_to_top(Tally& tally, DynamicView rank, DynamicView record) const {
  auto items = tally.kept.view().items();
  Dynamic top;
  const std::size_t opened = top.open(DynamicType::list);
  bool placed = false;
  for (std::size_t size = 0; size < count && (!placed || !items.empty()); ++size) {
    auto rest = items;
    const DynamicView other_rank = rest.empty() ? DynamicView{} : rest.take();
    const DynamicView other = rest.empty() ? DynamicView{} : rest.take();
    if (!items.empty()) require_comparable(rank, other_rank);
    const int order = compare_fully(rank, other_rank);
    const bool comes_here = !placed && (items.empty() || (order != 0 ? order : compare_fully(record, other)) > 0);
    top.add(comes_here ? rank : other_rank);
    top.add(comes_here ? record : other);
    if (comes_here) placed = true;
    else items = rest;
  }
  top.close(opened);
  if (placed) tally.kept = std::move(top);
}

void BuiltInAggregate::Fold::require_comparable(DynamicView a, DynamicView b) const {
  if (!are_comparable(a, b))
    throw Error{fmt::format("the {} cannot compare one value, {}, with another, {}.", name, describe_value(a),
                            describe_value(b))};
}

OwnAggregate::OwnAggregate(Host host, nb::handle callbacks, bool read_after_each_record)
    : host_{std::move(host)}, largest_folded_at_once_{read_after_each_record ? SIZE_MAX : 1024} {
  Attributes{callbacks}
      .read("name", name_)
      .read("create", create_)
      .read("add", add_)
      .read("merge", merge_)
      .read("result", result_);
}

nb::object OwnAggregate::with_record(nb::object accumulator, const Dynamic& record) const {
  if (!accumulator.is_valid() && !create_) return host_.unpack(record);
  if (!accumulator.is_valid()) accumulator = create_();
  return add_(accumulator, host_.unpack(record));
}

nb::object OwnAggregate::up_to_date(const Accumulator& total) const {
  nb::object accumulator = total.folded.bytes.empty() ? nb::object{} : host_.unpack(total.folded);
  for (const Dynamic& record : total.waiting) accumulator = with_record(std::move(accumulator), record);
  return accumulator;
}

void OwnAggregate::add(Accumulator& total, const DynamicRow& row) const {
  const std::size_t folded_bytes = total.folded.bytes.size();
  if (!add_ || (folded_bytes > largest_folded_at_once_ && total.waiting_bytes < folded_bytes)) {
    total.waiting.push_back(row.record);
    total.waiting_bytes += row.record.bytes.size();
    return;
  }
  total = {host_.run([&] { return host_.pack(with_record(up_to_date(total), row.record)); })};
}

void OwnAggregate::merge(Accumulator& total, const Accumulator& other) const {
  if (!add_) return void(total.waiting.insert(total.waiting.end(), other.waiting.begin(), other.waiting.end()));
  if (other.folded.bytes.empty()) return;
  if (total.folded.bytes.empty()) total = other;
  else total = {host_.run([&] { return host_.pack(merge_(up_to_date(total), up_to_date(other))); })};
}

Dynamic OwnAggregate::result(const Accumulator& total) const {
  if (!add_) {
    Dynamic records;
    const std::size_t opened = records.open(DynamicType::list);
    for (const Dynamic& record : total.waiting) records.add(record.view());
    records.close(opened);
    return records;
  }
  if (total.folded.bytes.empty() || (!result_ && total.waiting.empty())) return total.folded;
  return host_.run([&] { return host_.pack(result_ ? result_(up_to_date(total)) : up_to_date(total)); });
}

}  // namespace weir::detail::python
