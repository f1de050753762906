#include "build.hpp"

namespace weir::detail::query {
namespace {

enum class Sides : std::uint8_t { neither, left, right, both };

const Expr& without_widening(const Expr& value) {
  if (value->kind == Expression::Kind::relabel) return value->arguments[0];
  const bool widens = is_call(value, "CAST") && common_type(value->type, value->arguments[0]->type) == value->type;
  return widens ? value->arguments[0] : value;
}

/// A join's condition, while it is taken apart.
class JoinAnalysis {
public:
  JoinAnalysis(const Relation& left, const Relation& right) : split_{left.width()}, columns_{left.columns} {
    columns_.insert(columns_.end(), right.columns.begin(), right.columns.end());
  }

  Sides sides_of(const Expr& value) const {
    unsigned sides = 0;
    for_each_column(value, [&](std::size_t column) { sides |= column < split_ ? 1 : 2; });
    return value->variation != Expression::Variation::none ? Sides::both : static_cast<Sides>(sides);
  }

  Expr on_right_alone(const Expr& value) const {
    return renumber(value, [&](std::size_t column) { return column - split_; });
  }

  /// Moves equalities between the sides into the keys.
  template <class Wanted>
  void take_keys(Exprs& parts, Joining& join, Wanted wanted) const {
    std::erase_if(parts, [&](const Expr& part) {
      if (!is_call(part, "=") && !is_call(part, "IS NOT DISTINCT FROM")) return false;
      const bool flipped = sides_of(part->arguments[0]) == Sides::right;
      const Expr& left = part->arguments[flipped ? 1 : 0];
      const Expr& right = part->arguments[flipped ? 0 : 1];
      const auto type = common_type(left->type, right->type);
      if (sides_of(left) != Sides::left || sides_of(right) != Sides::right || !type || is_map(*type) || !wanted(right))
        return false;
      join.keys[0].push_back(cast(left, *type, {}));
      join.keys[1].push_back(cast(right, *type, {}));
      join.null_matches.push_back(part->name != "=");
      return true;
    });
  }

  bool find_windows(Joining& join) const {
    unsigned bounds = 0;
    for (std::size_t i = 0; i < join.null_matches.size(); ++i) {
      const Expr& left = join.keys[0][i];
      const Expr& right = join.keys[1][i];
      if (!is_column(left) || !is_column(right)) continue;
      const Attribute& a = columns_[left->index];
      const Attribute& b = columns_[right->index];
      if (!a.window || !b.window || a.role != b.role || a.is_time() || a.window->text() != b.window->text()) continue;
      bounds |= a.role == Attribute::Role::window_start ? 1 : 2;
      if (a.role == Attribute::Role::window_end) join.times = {left->index, right->index - split_};
    }
    return bounds == 3;
  }

  /// Takes the bounds on two times out of `parts`, if there is one in each direction.
  bool find_interval(Exprs& parts, Joining& join) const {
    std::optional<std::array<std::size_t, 2>> times;
    Millis lower = min_time;
    Millis upper = max_time;
    Exprs others = parts;
    std::erase_if(others, [&](const Expr& part) {
      const std::string& sign = part->name;
      if (sign != "<" && sign != "<=" && sign != ">" && sign != ">=" && sign != "=") return false;
      auto a = shifted_time(part->arguments[0]);
      auto b = shifted_time(part->arguments[1]);
      if (!a || !b || (a->column < split_) == (b->column < split_) ||
          columns_[a->column].role != columns_[b->column].role)
        return false;
      const bool flipped = a->column < split_;
      if (flipped) std::swap(a, b);
      const std::array pair{b->column, a->column - split_};
      if (times && *times != pair) return false;
      times = pair;
      const Millis bound = b->shift - a->shift;
      const Millis strict = sign.ends_with('=') ? 0 : 1;
      if (sign == "=" || sign.starts_with(flipped ? '>' : '<')) upper = std::min(upper, bound - strict);
      if (sign == "=" || sign.starts_with(flipped ? '<' : '>')) lower = std::max(lower, bound + strict);
      return true;
    });
    if (lower == min_time || upper == max_time) return false;
    parts = std::move(others);
    join.times = *times;
    join.lower = lower;
    join.upper = upper;
    return true;
  }

  /// Of what the join gives: only the roles that its kind keeps.
  std::vector<Attribute> result_columns(const Joining& join) const {
    std::vector<Attribute> columns = columns_;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      Attribute& column = columns[i];
      const std::size_t side = i < split_ ? 0 : 1;
      bool kept = join.kind >= Joining::Kind::temporal && side == 0;
      if (join.kind == Joining::Kind::window) kept = column.window && !join.keeps_unmatched(1 - side);
      if (join.kind == Joining::Kind::interval) kept = i == join.times[side] + side * split_;
      if (join.kind == Joining::Kind::regular) kept = column.role == Attribute::Role::processing_time;
      if (!kept) column = {column.name, column.type};
    }
    if (join.gives_only_left()) columns.erase(columns.begin() + static_cast<std::ptrdiff_t>(split_), columns.end());
    return columns;
  }

private:
  struct ShiftedTime {
    std::size_t column;
    Millis shift = 0;
  };

  std::optional<ShiftedTime> shifted_time(const Expr& value) const {
    if (is_column(value))
      return columns_[value->index].is_time() ? std::optional<ShiftedTime>{{value->index}} : std::nullopt;
    if (value->kind == Expression::Kind::relabel) return shifted_time(value->arguments[0]);
    if ((!is_call(value, "+") && !is_call(value, "-")) || !value->type.is_timestamp()) return std::nullopt;
    const Expr& length = value->arguments[1];
    auto time = length->type.id() == TypeId::interval_day_time && !length->value.is_null()
                    ? shifted_time(value->arguments[0])
                    : std::nullopt;
    if (time) time->shift += (value->name == "+" ? 1 : -1) * length->value.integer();
    return time;
  }

  std::size_t split_;
  std::vector<Attribute> columns_;
};

/// Its keys are the right table's stored columns that are compared with =. The left side's are cast to their types.
Rel make_lookup_join(const Rel& left, const Rel& right, JoinType type, const Expr& condition, const Place& place) {
  const auto [scan, calc] = as_one_calc(right);
  if (scan->as<Scan>() == nullptr)
    throw Mistake{place, "a join as of the processing time looks rows up, so this must be a table, and not a query."};
  Joining join{.type = type, .kind = Joining::Kind::lookup, .condition = condition, .rest = condition};
  const JoinAnalysis analysis{*left, *right};
  for (const Expr& part : conjuncts_of(condition)) {
    for (std::size_t own = 0; own < 2 && is_call(part, "="); ++own) {
      const Expr& wanted = part->arguments[1 - own];
      const Expr& column = without_widening(part->arguments[own]);
      const bool stored = is_column(column) && analysis.sides_of(column) == Sides::right &&
                          is_column(calc.values[column->index - left->width()]);
      if (!stored || analysis.sides_of(wanted) > Sides::left) continue;
      join.keys[0].push_back(cast(wanted, column->type, {}, part->place, OnBadValue::give_null));
      join.keys[1].push_back(column);
      join.null_matches.push_back(false);
    }
  }
  if (join.null_matches.empty()) throw Mistake{place, "a lookup join must compare a column of this table with =."};
  return finish_relation({join, {left, right}, analysis.result_columns(join), place, left->updating});
}

}  // namespace

Rel make_join(Rel left, Rel right, JoinType type, const Expr& condition, const Place& place) {
  Joining join{.type = type};
  const JoinAnalysis before{*left, *right};
  std::array<Exprs, 2> pushed;
  Exprs parts = conjuncts_of(condition);
  std::erase_if(parts, [&](const Expr& part) {
    const Sides sides = before.sides_of(part);
    if (sides == Sides::left && !join.keeps_unmatched(0) && type != JoinType::anti) pushed[0].push_back(part);
    else if (sides == Sides::right && !join.keeps_unmatched(1)) pushed[1].push_back(before.on_right_alone(part));
    else return false;
    return true;
  });
  left = filter_rows(left, all_of(pushed[0]));
  right = filter_rows(right, all_of(pushed[1]));
  join.condition = all_of(parts);

  const JoinAnalysis analysis{*left, *right};
  const bool inputs_update = left->updating || right->updating;
  if (!inputs_update && !join.gives_only_left() && analysis.find_interval(parts, join))
    join.kind = Joining::Kind::interval;
  analysis.take_keys(parts, join, [](const Expr&) { return true; });
  if (!inputs_update && join.kind == Joining::Kind::regular && analysis.find_windows(join))
    join.kind = Joining::Kind::window;
  join.rest = all_of(parts);
  const bool updating =
      join.kind == Joining::Kind::regular && (inputs_update || (type != JoinType::inner && type != JoinType::semi));
  return finish_relation({join, {left, right}, analysis.result_columns(join), place, updating});
}

Rel filter_join(const Relation& joined, const Expr& condition) {
  const Joining& join = *joined.as<Joining>();
  if (join.kind >= Joining::Kind::temporal) return nullptr;
  const Rel& left = joined.inputs[0];
  const Rel& right = joined.inputs[1];
  if (join.type == JoinType::inner)
    return make_join(left, right, join.type, all_of({join.condition, condition}), joined.place);
  if (join.keeps_unmatched(1)) return nullptr;
  const JoinAnalysis analysis{*left, *right};
  std::array<Exprs, 2> on_left_and_others;
  for (const Expr& part : conjuncts_of(condition))
    on_left_and_others[analysis.sides_of(part) == Sides::left ? 0 : 1].push_back(part);
  if (on_left_and_others[0].empty()) return nullptr;
  const Rel narrowed =
      make_join(filter_rows(left, all_of(on_left_and_others[0])), right, join.type, join.condition, joined.place);
  return filter_rows(narrowed, all_of(on_left_and_others[1]));
}

Rel make_temporal_join(const Rel& left, const Rel& right, JoinType type, const Expr& condition, std::size_t time,
                       const Place& place) {
  if (type != JoinType::inner && type != JoinType::left)
    throw Mistake{place, "a temporal join is an inner or a left join."};
  if (left->columns[time].role == Attribute::Role::processing_time)
    return make_lookup_join(left, right, type, condition, place);
  if (left->updating) throw lacking(place, "a temporal join of a table that is updated");
  const auto versions = std::ranges::find(right->columns, Attribute::Role::event_time, &Attribute::role);
  if (!right->unique_key || versions == right->columns.end())
    throw Mistake{place, "the versioned table of a temporal join needs a primary key and a watermark."};

  Joining join{.type = type, .kind = Joining::Kind::temporal, .condition = condition};
  join.times = {time, static_cast<std::size_t>(versions - right->columns.begin())};
  const JoinAnalysis analysis{*left, *right};
  Exprs parts = conjuncts_of(condition);
  Columns missing = *right->unique_key;
  analysis.take_keys(parts, join, [&](const Expr& value) {
    const Expr& column = without_widening(value);
    return is_column(column) && std::erase(missing, column->index - left->width()) > 0;
  });
  if (!missing.empty())
    throw Mistake{place, "a temporal join must compare all of the versioned table's primary key with =."};
  join.rest = all_of(parts);
  return finish_relation({join, {left, right}, analysis.result_columns(join), place});
}

}  // namespace weir::detail::query
