#pragma once

#include "step.hpp"

namespace weir::detail::query {

/// Keeps those of `rows` that a call takes: they pass its FILTER, and their argument is not NULL.
void select_rows_for(const AggregateCall& call, const ColumnBatch& batch, std::span<const std::uint32_t> rows,
                     RowList& selected);
bool takes_all_rows(const AggregateCall& call, const ColumnBatch& batch);

/// Aggregates that `merge`, over rows that are only added. A state is `size()` bytes anywhere, at first zeros.
class PlainAggregates {
public:
  PlainAggregates(OperatorContext& context, const std::vector<AggregateCall>& calls);

  /// A multiple of the alignment that a state needs, which is 8 bytes or 16.
  std::size_t size() const { return size_; }

  /// Adds each of the rows from `from` on to its state.
  void add(const ColumnBatch& rows, std::size_t from, std::span<std::byte* const> states);
  /// A state for each of the rows [from, to) alone. They are valid until the next call.
  std::span<std::byte* const> of_each_row(const ColumnBatch& rows, std::size_t from, std::size_t to);
  void merge(std::byte* state, const std::byte* other) const {
    for (const auto& accumulator : accumulators_) accumulator->merge(state, other);
  }
  void emit(const std::byte* state, std::span<Column> results) const {
    for (std::size_t i = 0; i < accumulators_.size(); ++i) accumulators_[i]->emit(state, results[i]);
  }

private:
  std::vector<AggregateCall> calls_;
  std::vector<std::unique_ptr<Accumulator>> accumulators_;
  std::unique_ptr<RowLayout> layout_;
  std::size_t size_ = 0;

  RowList all_rows_;
  RowList selected_;
  std::vector<std::byte*> selected_states_;
  std::vector<Int128> single_room_;
  std::vector<std::byte*> singles_;
};

}  // namespace weir::detail::query
