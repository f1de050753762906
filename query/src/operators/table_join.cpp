#include "join_pairs.hpp"
#include "keyed_operator.hpp"

namespace weir::detail::query {
namespace {

struct TableRows {
  BagSlot rows;

  bool empty() const { return rows.tail.empty(); }
  WEIR_FIELDS(TableRows, rows)
};

/// Looks the left rows up in the right ones, which have all come before them. It keeps no left row.
class TableJoin final : public KeyedOperator<TableRows> {
public:
  TableJoin(OperatorContext& context, const StepSetup& setup) : KeyedOperator{context, setup}, pairs_{context, setup} {}

private:
  std::size_t take(std::size_t side, const ColumnBatch& rows, std::size_t from, std::size_t to) override {
    if (side == 0) return look_up(rows, from, to);
    return for_each_row(side, rows, from, to, [&](std::size_t row, const RowKey& key, TableRows& state) {
      if (pairs_.can_match(side, rows, row))
        bag(state.rows, key).add(stored_row(rows.columns().first(pairs_.width(side)), row));
    });
  }

  std::size_t look_up(const ColumnBatch& rows, std::size_t from, std::size_t to) {
    read_keys(0, rows, from, to);
    pairs_.begin(0, rows);
    std::size_t end = from;
    for (; end < to && pairs_.size() < context_.ports[0].room; ++end) {
      if (!pairs_.can_match(0, rows, end)) continue;
      TableRows& state = state_at(end - from);
      bag(state.rows, key_at(end - from)).visit(0, [&](std::size_t, const StoredRow& partner) {
        pairs_.add(end, partner.row);
        return true;
      });
      settle(key_at(end - from), state);
    }
    pairs_.test();
    for (std::size_t row = from; row < end; ++row) {
      std::uint32_t pair = pairs_.next_match(row);
      if (pair == no_row && planned<Joining>().type == JoinType::left) pairs_.emit(row, no_row, rows.kinds()[row]);
      for (; pair != no_row; pair = pairs_.next_match(row)) pairs_.emit(row, pair, rows.kinds()[row]);
    }
    pairs_.finish(out());
    return end;
  }

  JoinPairs pairs_;
};

}  // namespace

OperatorPtr table_join_operator(OperatorContext& context, const StepSetup& setup) {
  return std::make_unique<TableJoin>(context, setup);
}

}  // namespace weir::detail::query
