#include <fmt/format.h>

#include <numeric>
#include <set>

#include "function.hpp"

namespace weir::detail::query {
namespace {

using List = Value::List;

const DataType& element_of(const Call& call, std::size_t index = 0) {
  call.require(call.type(index).id() == TypeId::array);
  return call.type(index).fields()[0].type;
}

/// For an array and then one value, which get the same type.
DataType unify_with_element(Call& call) {
  const auto common = common_type(element_of(call), call.type(1));
  call.require(common.has_value());
  call.convert(0, DataType::array(*common));
  call.convert(1, *common);
  return call.type(0);
}

DataType unify_arrays(Call& call) {
  element_of(call);
  return call.unify();
}

/// For `compute(items, value)`, where the value may be NULL.
template <class Compute>
ScalarFunction::Bind with_element(Compute compute, std::optional<DataType> result = {}) {
  return [compute, result](Call& call) {
    const DataType array = unify_with_element(call);
    const auto unless_null = [compute](const List& values) -> Value {
      return values[0].is_null() ? Value{} : compute(values[0].items(), values[1]);
    };
    return call.by_values(result.value_or(array), unless_null, OnNull::call);
  };
}

/// For `compute(arguments)` on arrays of one type, which gives another.
template <class Compute>
ScalarFunction::Bind on_arrays(Compute compute) {
  return [compute](Call& call) {
    return call.by_values(unify_arrays(call), [compute](const List& arrays) -> Value { return compute(arrays); });
  };
}

List joined_items(const List& arrays) {
  List all;
  for (const Value& array : arrays) all.insert(all.end(), array.items().begin(), array.items().end());
  return all;
}

List distinct_items(List items) {
  std::set<Value> seen;
  std::erase_if(items, [&](const Value& item) { return !seen.insert(item).second; });
  return items;
}

/// Of entries with one key, the last value stands.
Value map_of(const List& entries) {
  List map;
  std::map<Value, std::size_t> places;
  for (const Value& entry : entries) {
    const auto [place, added] = places.try_emplace(entry.items()[0], map.size());
    if (added) map.push_back(entry);
    else map[place->second] = entry;
  }
  return map;
}

Expr make_row(Call& call) {
  std::vector<Field> fields;
  for (const Expr& argument : call.arguments) fields.push_back({fmt::format("EXPR${}", fields.size()), argument->type});
  return call.by_values(
      DataType::row(std::move(fields)), [](const List& values) -> Value { return values; }, OnNull::call);
}

Expr make_map(Call& call) {
  call.require(call.size() % 2 == 0);
  std::array<std::vector<std::size_t>, 2> sides;
  for (std::size_t i = 0; i < call.size(); ++i) sides[i % 2].push_back(i);
  const DataType type = DataType::map(call.unify(sides[0]), call.unify(sides[1]));
  const auto pair_up = [](const List& values) {
    List entries;
    for (std::size_t i = 0; i < values.size(); i += 2) entries.emplace_back(List{values[i], values[i + 1]});
    return map_of(entries);
  };
  return call.by_values(type, pair_up, OnNull::call);
}

/// It copies only the item that is picked.
Expr item_at(Call& call) {
  const DataType type = call.type(0);
  call.require(type.layout() == Layout::list);
  if (!is_map(type)) call.coerce(1, DataType::bigint());
  else if (call.type(1).layout() != Layout::text || type.fields()[0].type.layout() != Layout::text)
    call.coerce(1, type.fields()[0].type);
  return call.with_kernel(type.fields().back().type.or_null(), [by_key = is_map(type)](KernelCall& rows) {
    const Column& lists = *rows.arguments[0].column;
    for (std::size_t row = 0; row < rows.rows; ++row) {
      const Column::Items items = lists.items(rows.arguments[0].at(row));
      const Value wanted = rows.arguments[1][row];
      std::size_t item = items.from;
      if (wanted.is_null()) item = items.to;
      else if (!by_key) item = wanted.integer() >= 1 ? item + static_cast<std::size_t>(wanted.integer()) - 1 : items.to;
      while (by_key && item < items.to && value_at(lists.children()[0], item) != wanted) ++item;
      if (item < items.to) rows.out.append_range(lists.children().back(), item, item + 1);
      else rows.out.append_null();
    }
  });
}

Expr slice(Call& call) {
  element_of(call);
  call.default_to(2, max_time, DataType::bigint());
  for (const std::size_t bound : {1, 2}) call.coerce(bound, DataType::bigint());
  return call.by_values(call.type(0), [](const List& values) -> Value {
    const List& items = values[0].items();
    const auto place = [&](const Value& bound) {
      return std::max<std::int64_t>(bound.integer() < 0 ? bound.integer() + std::ssize(items) + 1 : bound.integer(), 1);
    };
    const std::int64_t end = std::min(place(values[2]), std::ssize(items));
    return place(values[1]) > end ? List{} : List(items.begin() + place(values[1]) - 1, items.begin() + end);
  });
}

Expr sort_array(Call& call) {
  element_of(call);
  call.default_to(1, true, DataType::boolean());
  if (call.size() == 2) call.arguments.push_back(call.arguments[1]);
  for (const std::size_t flag : {1, 2}) call.coerce(flag, DataType::boolean());
  return call.by_values(call.type(0), [](const List& values) -> Value {
    List items = values[0].items();
    std::ranges::stable_sort(items, [&](const Value& a, const Value& b) {
      const bool low_first = values[a.is_null() || b.is_null() ? 2 : 1].boolean();
      return low_first ? a < b : b < a;
    });
    return items;
  });
}

Expr join_array(Call& call) {
  call.require(element_of(call).holds_characters());
  for (std::size_t i = 1; i < call.size(); ++i) call.coerce(i, DataType::string());
  return call.by_values(DataType::string(), [](const List& values) -> Value {
    std::vector<std::string_view> parts;
    for (const Value& item : values[0].items()) {
      if (!item.is_null() || values.size() > 2) parts.emplace_back((item.is_null() ? values[2] : item).text());
    }
    return fmt::to_string(fmt::join(parts, values[1].text()));
  });
}

template <int Direction>
Expr extreme_item(Call& call) {
  return call.by_values(element_of(call), [](const List& values) {
    Value best;
    for (const Value& item : values[0].items()) {
      if (!item.is_null() && (best.is_null() || compare(item, best) * Direction > 0)) best = item;
    }
    return best;
  });
}

template <std::size_t Part>
Expr parts_of_map(Call& call) {
  call.require(is_map(call.type(0)));
  return call.by_values(DataType::array(call.type(0).fields()[Part].type.or_null()), [](const List& values) -> Value {
    List parts;
    for (const Value& entry : values[0].items()) parts.push_back(entry.items()[Part]);
    return parts;
  });
}

void add_array_sets(FunctionTable& table) {
  const auto distinct = on_arrays([](const List& arrays) { return distinct_items(joined_items(arrays)); });
  table.add("ARRAY_CONCAT", "array...", "All their items", on_arrays(joined_items));
  table.add("ARRAY_DISTINCT", "array", "Without repeats", distinct);
  table.add("ARRAY_UNION", "a, b", "The items of both, without repeats", distinct);
  const auto where_shared = [](bool wanted) {
    return on_arrays([wanted](const List& arrays) {
      const std::set<Value> others(arrays[1].items().begin(), arrays[1].items().end());
      List items = distinct_items(arrays[0].items());
      std::erase_if(items, [&](const Value& item) { return others.contains(item) != wanted; });
      return items;
    });
  };
  table.add("ARRAY_INTERSECT", "a, b", "The items of `a` that `b` has, without repeats", where_shared(true));
  table.add("ARRAY_EXCEPT", "a, b", "The items of `a` that `b` lacks, without repeats", where_shared(false));
}

void add_array_elements(FunctionTable& table) {
  const auto place_of = [](const List& items, const Value& value) {
    return std::find(items.begin(), items.end(), value);
  };
  table.add("ARRAY_CONTAINS", "array, value", "Whether it has that value",
            with_element([=](const List& items, const Value& value) { return place_of(items, value) != items.end(); },
                         DataType::boolean()));
  table.add("ARRAY_POSITION", "array, value", "Where the value first is, counted from 1, or 0",
            with_element(
                [=](const List& items, const Value& value) -> Value {
                  return value.is_null() ? Value{}
                                         : (place_of(items, value) - items.begin() + 1) % (std::ssize(items) + 1);
                },
                DataType::integer()));
  table.add("ARRAY_APPEND", "array, value", "With the value at its end",
            with_element([](List items, const Value& value) {
              items.push_back(value);
              return items;
            }));
  table.add("ARRAY_PREPEND", "array, value", "With the value at its start",
            with_element([](List items, const Value& value) {
              items.insert(items.begin(), value);
              return items;
            }));
  table.add("ARRAY_REMOVE", "array, value", "Without that value", with_element([](List items, const Value& value) {
              std::erase(items, value);
              return items;
            }));
  table.add("ARRAY_MAX", "array", "Its highest item", extreme_item<1>);
  table.add("ARRAY_MIN", "array", "Its lowest item", extreme_item<-1>);
  table.add("ELEMENT", "array", "Its only item, or NULL if it has none", [](Call& call) {
    return call.by_values(element_of(call), [](const List& values) {
      if (values[0].items().size() > 1) throw ValueError{"the array has more than one item"};
      return values[0].items().empty() ? Value{} : values[0].items()[0];
    });
  });
}

void add_maps(FunctionTable& table) {
  table.add("MAP", "key, value...", "", make_map);
  table.add("MAP_KEYS", "map", "An array of its keys", parts_of_map<0>);
  table.add("MAP_VALUES", "map", "An array of its values", parts_of_map<1>);
  table.add("MAP_ENTRIES", "map", "An array of rows, each with a `key` and a `value`", [](Call& call) {
    call.require(is_map(call.type(0)));
    const auto parts = call.type(0).fields();
    return call.by_values(all_nullable(DataType::array(DataType::row({parts.begin(), parts.end()}))),
                          [](const List& values) { return values[0]; });
  });
  table.add("MAP_FROM_ARRAYS", "keys, values", "A map of two arrays of one length", [](Call& call) {
    return call.by_values(DataType::map(element_of(call, 0), element_of(call, 1)), [](const List& arrays) {
      if (arrays[0].items().size() != arrays[1].items().size()) throw ValueError{"the two arrays differ in length"};
      List entries;
      for (const Value& key : arrays[0].items()) entries.emplace_back(List{key, arrays[1].items()[entries.size()]});
      return map_of(entries);
    });
  });
  table.add("MAP_UNION", "map...", "All their entries. Of equal keys, the last stands.", [](Call& call) {
    call.require(call.type(0).id() == TypeId::map);
    return call.by_values(call.unify(), [](const List& maps) { return map_of(joined_items(maps)); });
  });
}

}  // namespace

void add_collections(FunctionTable& table) {
  add_array_sets(table);
  add_array_elements(table);
  add_maps(table);
  table.add("ROW", "value...", "A row of them", make_row);
  table.add("ARRAY", "value...", "", [](Call& call) {
    return call.by_values(
        DataType::array(call.unify()), [](const List& values) -> Value { return values; }, OnNull::call);
  });
  table.add("[]", "collection, index", "", item_at);
  table.add("CARDINALITY", "collection", "How many items or entries it has", [](Call& call) {
    call.require(call.type(0).layout() == Layout::list);
    return call.with_kernel(DataType::integer(), [](KernelCall& rows) {
      const Values lists = rows.arguments[0];
      for_rows_without_nulls(
          rows, [&](std::size_t row) { return static_cast<std::int32_t>(lists.column->items(lists.at(row)).size()); });
    });
  });
  table.add("ARRAY_REVERSE", "array", "From its last item to its first",
            on_arrays([](const List& arrays) { return List(arrays[0].items().rbegin(), arrays[0].items().rend()); }));
  table.add("ARRAY_SLICE", "array, start[, end]",
            "Its items from `start` to `end`, counted from 1, or from its end if negative", slice);
  table.add("ARRAY_SORT", "array[, ascending, nulls first]", "Its items in order", sort_array);
  table.add("ARRAY_JOIN", "array, separator[, null text]", "Its texts, joined", join_array);
  table.add_typed("$COPIES", "count", "", [](std::int64_t count) {
    return std::vector<std::int32_t>(static_cast<std::size_t>(std::max<std::int64_t>(count, 0)));
  });
}

}  // namespace weir::detail::query
