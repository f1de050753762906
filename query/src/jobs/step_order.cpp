#include "step_order.hpp"

#include "query/src/types/type_rules.hpp"

namespace weir::detail::query {
namespace {

/// What in an expression gives another value on another run, if anything.
const char* obstacle_in(const Expr& value) {
  if (value->variation == Expression::Variation::none) return nullptr;
  for (const char* const name : {"NOW", "CURRENT_TIMESTAMP", "CURRENT_ROW_TIMESTAMP", "PROCTIME"}) {
    if (is_call(value, name)) return "reads the clock";
  }
  for (const char* const name : {"RAND", "RAND_INTEGER", "UUID"}) {
    if (is_call(value, name)) return "draws random values";
  }
  for (const Expr& argument : value->arguments) {
    if (const char* obstacle = obstacle_in(argument)) return obstacle;
  }
  return nullptr;
}

/// Those that can be folded ahead of a shuffle are exact in any order, also of distinct values.
bool take_any_order(const std::vector<AggregateCall>& calls) {
  return std::ranges::all_of(calls,
                             [](const AggregateCall& call) { return call.function.make_for_partials != nullptr; });
}

OrderTraits order_of_calc(const Calc& calc) {
  OrderTraits order{.need = OrderNeed::passes, .at_most_one = true, .tells_origins = true};
  note_obstacle(order, calc.values);
  note_obstacle(order, {calc.filter});
  return order;
}

OrderTraits order_of_matching(const Matching& matching) {
  OrderTraits order;
  for (const Matching::Formulas& condition : matching.conditions) note_obstacle(order, condition.values);
  note_obstacle(order, matching.measures.values);
  return order;
}

/// Zero and minus zero are one key, which is shown as it first came.
bool has_floating_key(const StepSetup& setup) {
  return std::ranges::any_of(setup.keys[0],
                             [&](std::size_t key) { return is_floating(setup.inputs[0]->fields()[key].type); });
}

OrderTraits order_of_grouping(const Grouping& grouping, const StepSetup& setup) {
  const OrderNeed least = grouping.window_end ? OrderNeed::lateness : OrderNeed::nothing;
  return {.need = take_any_order(grouping.calls) && !has_floating_key(setup) ? least : OrderNeed::sequence,
          .punctual = (grouping.window_end && grouping.lateness == 0) || setup.at_end};
}

}  // namespace

void note_obstacle(OrderTraits& order, const Exprs& values) {
  for (const Expr& value : values) {
    if (value->variation == Expression::Variation::watermark) order.need = OrderNeed::sequence;
    if (order.obstacle == nullptr) order.obstacle = obstacle_in(value);
  }
}

OrderTraits order_of_step(const StepSetup& setup) {
  const Relation& relation = *setup.relation;
  if (setup.ttl > 0) return {.obstacle = "has state that expires by the clock, through table.exec.state.ttl"};
  if (relation.as<ClockTime>() != nullptr) return {.obstacle = "uses processing time"};
  if (const auto* calc = relation.as<Calc>()) return order_of_calc(*calc);
  if (const auto* grouping = relation.as<Grouping>()) return order_of_grouping(*grouping, setup);
  if (const auto* sessions = relation.as<SessionGrouping>()) {
    return {
        .need = take_any_order(sessions->calls) && !has_floating_key(setup) ? OrderNeed::lateness : OrderNeed::sequence,
        .punctual = true,
        .merges_windows = true};
  }
  const auto* windows = relation.as<Windowing>();
  const bool copies_rows =
      relation.as<Unnesting>() != nullptr || (windows != nullptr && windows->shape->kind != WindowShape::Kind::session);
  if (copies_rows || relation.as<PartialGrouping>() != nullptr)
    return {.need = OrderNeed::passes, .at_most_one = !copies_rows, .tells_origins = true};
  if (const auto* join = relation.as<Joining>()) {
    OrderTraits order{join->kind == Joining::Kind::regular ? OrderNeed::nothing : OrderNeed::sequence};
    note_obstacle(order, {join->condition});
    return order;
  }
  if (const auto* matching = relation.as<Matching>()) return order_of_matching(*matching);
  // Such a sort breaks ties by all columns.
  const auto* sorting = relation.as<Sorting>();
  if (sorting != nullptr && setup.at_end && (setup.retracts || sorting->order.empty())) return {OrderNeed::nothing};
  return {};
}

}  // namespace weir::detail::query
