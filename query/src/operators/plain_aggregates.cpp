#include "plain_aggregates.hpp"

#include <numeric>

namespace weir::detail::query {

bool takes_all_rows(const AggregateCall& call, const ColumnBatch& batch) {
  return !call.filter &&
         (!call.argument || call.function.takes_nulls || !batch.column(*call.argument).may_have_nulls());
}

void select_rows_for(const AggregateCall& call, const ColumnBatch& batch, std::span<const std::uint32_t> rows,
                     RowList& selected) {
  selected.resize(rows.size());
  bool narrowed = false;
  const auto keep_those_in = [&](const Bitmap& bitmap) {
    if (bitmap.empty()) return;
    const char* const bits = bitmap.data();
    std::size_t kept = 0;
    for (const std::uint32_t row : rows) {
      selected[kept] = row;
      kept += Bitmap::bit_at(bits, row) ? 1 : 0;
    }
    rows = {selected.data(), kept};
    narrowed = true;
  };
  if (call.filter) {
    keep_those_in(batch.column(*call.filter).parts().booleans);
    keep_those_in(batch.column(*call.filter).parts().validity);
  }
  if (call.argument && !call.function.takes_nulls) keep_those_in(batch.column(*call.argument).parts().validity);
  if (narrowed) selected.resize(rows.size());
  else std::ranges::copy(rows, selected.begin());
}

PlainAggregates::PlainAggregates(OperatorContext& context, const std::vector<AggregateCall>& calls) : calls_{calls} {
  std::vector<Field> fields;
  Columns first_fields;
  for (const AggregateCall& call : calls) {
    Accumulator& accumulator = *accumulators_.emplace_back(call.function.make(/*retracts=*/false));
    accumulator.note_loss = loss_counter(context, call.place);
    first_fields.push_back(fields.size());
    std::ranges::copy(accumulator.fields(), std::back_inserter(fields));
  }
  layout_ = std::make_unique<RowLayout>(fields);
  size_ = (layout_->size() + layout_->alignment() - 1) / layout_->alignment() * layout_->alignment();
  for (std::size_t i = 0; i < calls.size(); ++i) accumulators_[i]->place(*layout_, first_fields[i]);
}

void PlainAggregates::add(const ColumnBatch& rows, std::size_t from, std::span<std::byte* const> states) {
  if (all_rows_.size() < from + states.size()) {
    all_rows_.resize(rows.size());
    std::iota(all_rows_.begin(), all_rows_.end(), 0);
  }
  const auto all = std::span{all_rows_}.subspan(from, states.size());
  for (std::size_t i = 0; i < calls_.size(); ++i) {
    const AggregateCall& call = calls_[i];
    Additions additions{call.argument ? &rows.column(*call.argument) : nullptr, rows.kinds().data(), all, states};
    if (!takes_all_rows(call, rows)) {
      select_rows_for(call, rows, all, selected_);
      selected_states_.resize(selected_.size());
      std::ranges::transform(selected_, selected_states_.begin(),
                             [&](std::uint32_t row) { return states[row - from]; });
      additions.rows = selected_;
      additions.states = selected_states_;
    }
    accumulators_[i]->add(additions);
  }
}

std::span<std::byte* const> PlainAggregates::of_each_row(const ColumnBatch& rows, std::size_t from, std::size_t to) {
  single_room_.assign((to - from) * size_ / sizeof(Int128) + 1, 0);
  singles_.resize(to - from);
  for (std::size_t i = 0; i < singles_.size(); ++i)
    singles_[i] = reinterpret_cast<std::byte*>(single_room_.data()) + i * size_;
  add(rows, from, singles_);
  return singles_;
}

}  // namespace weir::detail::query
