#pragma once

#include <iterator>

#include "weir/detail/operator.hpp"

namespace weir::detail {

template <class T, class Fn>
class MapOperator final : public Operator {
public:
  MapOperator(OperatorContext& context, Fn fn) : Operator{context}, fn_{std::move(fn)} {}

  std::size_t process(std::size_t, Batch& batch, std::size_t from, std::size_t to) override {
    T* const values = values_of<T>(batch) + from;
    auto& out = out_.batch();
    const std::size_t first = out.size();
    out.push_each(to - from, [&](std::size_t i) { return std::invoke(fn_, std::move(values[i])); });
    std::copy(batch.times() + from, batch.times() + to, out.times() + first);
    return to;
  }

private:
  Fn fn_;
  Output<ResultOf<Fn, T>> out_{context_.ports[0]};
};

template <class T, class Fn>
class FilterOperator final : public Operator {
public:
  FilterOperator(OperatorContext& context, Fn keep) : Operator{context}, keep_{std::move(keep)} {}

  std::size_t process(std::size_t, Batch& batch, std::size_t from, std::size_t to) override {
    T* const values = values_of<T>(batch);
    auto& out = out_.batch();
    const std::size_t before = out.size();
    if constexpr (std::is_trivially_copyable_v<T> && sizeof(T) <= 64) {
      // Copying every record costs less than the branches that the processor would guess wrong.
      out.reserve(before + to - from);
      std::size_t kept = before;
      for (std::size_t i = from; i < to; ++i) {
        std::construct_at(out.values() + kept, values[i]);
        out.times()[kept] = batch.times()[i];
        kept += std::invoke(keep_, std::as_const(values[i])) ? 1 : 0;
      }
      out.adopt(kept);
    } else {
      for (std::size_t i = from; i < to; ++i) {
        if (std::invoke(keep_, std::as_const(values[i]))) out.push(std::move(values[i]), batch.times()[i]);
      }
    }
    context_.metrics.records.filtered += (to - from) - (out.size() - before);
    return to;
  }

private:
  Fn keep_;
  Output<T> out_{context_.ports[0]};
};

template <class Range>
using ItemOf = std::remove_cvref_t<decltype(*std::begin(std::declval<Range&>()))>;

/// Walks each record's range only as far as there is room, so a lazy range may be of any length.
template <class T, class Fn>
class FlatMapOperator final : public Operator {
public:
  FlatMapOperator(OperatorContext& context, Fn fn) : Operator{context}, fn_{std::move(fn)} {
    if constexpr (Encodable<T>) saved_ = &context.state.list<Saved>("half-expanded record", Redistribution::split);
  }

  void start() override {
    if (saved_ == nullptr || saved_->empty()) return;
    auto& [record, time, emitted] = saved_->front();
    walk_.emplace(fn_, std::move(record), time);
    for (; walk_->emitted < emitted && !walk_->done(); ++walk_->emitted) ++walk_->next;
    unfinished_ = true;
  }

  std::size_t process(std::size_t, Batch& batch, std::size_t from, std::size_t to) override {
    do {
      walk_.emplace(fn_, std::move(values_of<T>(batch)[from]), batch.times()[from]);
      if (walk_->done()) ++context_.metrics.records.filtered;
      resume(SIZE_MAX);
      ++from;
    } while (from < to && !unfinished_);
    return from;
  }

  void resume(std::size_t limit) override {
    Walk& walk = *walk_;
    for (; limit > 0 && !walk.done() && !out_.full(); ++walk.next, ++walk.emitted, --limit)
      out_.push(*walk.next, walk.time);
    unfinished_ = !walk.done();
  }

  void before_snapshot(CheckpointId) override {
    if (saved_ == nullptr) return;
    saved_->clear();
    if (unfinished_) saved_->emplace_back(walk_->record, walk_->time, walk_->emitted);
  }

private:
  using Range = ResultOf<Fn, T>;
  using Saved = std::tuple<T, Millis, std::uint64_t>;

  /// Holds the record, because the range may refer to it.
  struct Walk {
    Walk(Fn& fn, T&& from, Millis at)
        : record{std::move(from)}, range(std::invoke(fn, std::as_const(record))), next{std::begin(range)}, time{at} {}
    bool done() { return next == std::end(range); }

    T record;
    Range range;
    decltype(std::begin(std::declval<Range&>())) next;
    Millis time;
    std::uint64_t emitted = 0;
  };

  Fn fn_;
  Output<ItemOf<Range>> out_{context_.ports[0]};
  std::optional<Walk> walk_;
  std::vector<Saved>* saved_ = nullptr;
};

}  // namespace weir::detail
