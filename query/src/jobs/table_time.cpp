#include "table_time.hpp"

#include "core/src/column_batch.hpp"
#include "formats/src/format.hpp"
#include "query/src/expressions/evaluator.hpp"

namespace weir::detail::query {
namespace {

/// Each copy evaluates for itself.
class TimeStamper {
public:
  TimeStamper(Expr time, Name table) : time_{std::move(time)}, table_{std::move(table)} {}
  TimeStamper(const TimeStamper& other) : TimeStamper{other.time_, other.table_} {}
  TimeStamper& operator=(const TimeStamper&) = delete;

  void operator()(Batch& batch, std::size_t from) {
    const ColumnBatch& rows = as_columns(batch);
    if (from == rows.size()) return;
    const Values times = evaluator_.evaluate(rows.columns(), Rows::between(from, rows.size()));
    for (std::size_t i = 0; from + i < rows.size(); ++i) {
      // A tombstone has nothing but its key.
      if (times.is_null(i) && rows.kinds()[from + i] != RowKind::remove) refuse(batch, from + i);
      batch.times()[from + i] = times.is_null(i) ? min_time : times.column->values<Millis>()[times.at(i)];
    }
  }

private:
  [[noreturn]] void refuse(Batch& batch, std::size_t row) const {
    std::string text;
    make_encoder(Format::json, record_type(as_columns(batch).schema()))->encode_message(batch, row, text);
    throw Error{table_.place.point_out(
        "the event time of a row is NULL. Give such rows one, with COALESCE in a computed column. The row has " +
        quote(text) + '.')};
  }

  Expr time_;
  Name table_;
  Evaluator evaluator_{time_, nullptr};
};

/// The largest value of the table's watermark expression so far, after each row.
class TableWatermarks final : public CustomWatermarks {
public:
  /// With a `delay`, the expression is just the event time less that.
  TableWatermarks(const Expr& watermark, std::optional<Millis> delay, bool all)
      : delay_{delay}, all_{all}, evaluator_{watermark, nullptr} {}

  void observe(Batch& batch, std::size_t from, FunctionRef<void(std::size_t, Millis)> propose) override {
    const std::size_t size = batch.size();
    if (from == size) return;
    const Values marks =
        delay_ ? Values{} : evaluator_.evaluate(as_columns(batch).columns(), Rows::between(from, size));
    // Copies, which stay in registers.
    const Millis* const times = batch.times();
    const std::optional<Millis> delay = delay_;
    const bool all = all_;
    Millis watermark = watermark_;
    for (std::size_t row = from; row < size; ++row) {
      // Sessions that only touch are merged, so a row just past the watermark can tell too.
      if (all || times[row] <= saturating_add(watermark, 1)) propose(row, watermark);
      if (delay) watermark = std::max(watermark, saturating_add(times[row], -*delay));
      else if (!marks.is_null(row - from))
        watermark = std::max(watermark, marks.column->values<Millis>()[marks.at(row - from)]);
    }
    propose(size, watermark_ = watermark);
  }

  void propose_every_rise() override { all_ = true; }
  std::optional<Timestamp> on_period(Timestamp) override { return std::nullopt; }
  std::string save() const override { return to_bytes(watermark_); }
  void load(std::string_view bytes) override { watermark_ = from_bytes<Millis>(bytes); }

private:
  std::optional<Millis> delay_;
  bool all_;
  Evaluator evaluator_;
  Millis watermark_ = min_time;
};

std::optional<Millis> delay_of(const Expr& watermark, const Expr& time) {
  if (same(watermark, time)) return 0;
  if (watermark->kind == Expression::Kind::relabel) return delay_of(watermark->arguments[0], time);
  if (!is_call(watermark, "-") || watermark->arguments.size() != 2) return std::nullopt;
  const Expr& length = watermark->arguments[1];
  const auto so_far = delay_of(watermark->arguments[0], time);
  const bool fixed =
      length->type.id() == TypeId::interval_day_time && !length->value.is_null() && length->value.integer() >= 0;
  return so_far && fixed ? std::optional{*so_far + length->value.integer()} : std::nullopt;
}

}  // namespace

TimeRules time_rules_of(const Scan& scan, Watermarks watermarks) {
  const auto over_read_fields = [&](const Expr& value) {
    return renumber(value, [&](std::size_t field) {
      return static_cast<std::size_t>(std::ranges::find(scan.fields, field) - scan.fields.begin());
    });
  };
  const StoredTable& table = *scan.table;
  const auto delay = delay_of(table.watermark, table.event_time);
  TimeRules rules{.origin = TimeRules::Origin::field,
                  .watermarks = watermarks != Watermarks::none,
                  .disorder = Duration{delay.value_or(0)}};
  rules.stamp = TimeStamper{over_read_fields(table.event_time), table.name};
  rules.custom = [watermark = over_read_fields(table.watermark), delay, all = watermarks == Watermarks::all] {
    return std::make_unique<TableWatermarks>(watermark, delay, all);
  };
  rules.custom_keeps_disorder = delay.has_value();
  return rules;
}

}  // namespace weir::detail::query
