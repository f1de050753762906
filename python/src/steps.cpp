// Steps without state, and the interval join.
#include "described.hpp"
#include "formats/src/dynamic_text.hpp"
#include "graph.hpp"
#include "selector.hpp"

namespace weir::detail::python {
namespace {

template <class T>
Cursor as_python_step(const PythonGraph& in, const Stream<T>& added) {
  in.mark_as_python();
  return Access::cursor(added);
}

Cursor map_records(const PythonGraph& in, const Cursor& records, nb::handle function) {
  const auto map = [host = in.host, function = Object{function}](const Dynamic& record) {
    return host.run([&] { return host.pack(function(host.unpack(record))); });
  };
  return as_python_step(in, Stream<Dynamic>{records}.map(map));
}

Cursor filter_records(const PythonGraph& in, const Cursor& records, nb::handle function) {
  const auto keep = [host = in.host, function = Object{function}](const Dynamic& record) {
    return host.run([&] { return static_cast<bool>(nb::bool_{function(host.unpack(record))}); });
  };
  return as_python_step(in, Stream<Dynamic>{records}.filter(keep));
}

/// `function` gives a list.
Cursor flat_map_records(const PythonGraph& in, const Cursor& records, nb::handle function) {
  const auto expand = [host = in.host, function = Object{function}](const Dynamic& record) {
    return host.run([&] {
      std::vector<Dynamic> made;
      for (const nb::handle item : function(host.unpack(record))) made.push_back(host.pack(item));
      return made;
    });
  };
  return as_python_step(in, Stream<Dynamic>{records}.flat_map(expand));
}

/// Takes a record apart for a keyed step.
struct MakeRow {
  std::optional<Selector> key, value, gap;
  bool keeps_record = false;
  /// For a window over two streams: "left" or "right".
  std::string side;

  DynamicRow operator()(const Dynamic& record) const { return (*this)(Dynamic{record}); }
  DynamicRow operator()(Dynamic&& record) const {
    DynamicRow row;
    const DynamicView whole = record.view();
    if (key) key->add(row.key, whole);
    make_key(row.key);
    if (value) value->add(row.value, whole);
    if (gap) row.time = (*gap)(whole).view().integer();
    if (keeps_record) row.record = side.empty() ? std::move(record) : on_its_side(whole);
    return row;
  }

  Dynamic on_its_side(DynamicView record) const {
    Dynamic both;
    const std::size_t opened = both.open(DynamicType::map);
    for (const std::string_view name : {"left", "right"}) {
      both.add_text(name);
      both.add(name == side ? record : DynamicView{});
    }
    both.close(opened);
    return both;
  }
};

/// `parts` is a weir._plan.RowParts.
Cursor make_rows(const PythonGraph& in, const Cursor& records, nb::handle parts) {
  bool calls_python = false;
  const auto selector = [&](const char* name) {
    std::optional<Selector> made;
    if (const nb::object what = parts.attr(name); !what.is_none()) made.emplace(in.host, what);
    calls_python = calls_python || (made && made->calls_python());
    return made;
  };
  const MakeRow make{selector("key"), selector("value"), selector("gap"), Attributes{parts}.get<bool>("keeps_record"),
                     Attributes{parts}.get<std::string>("side")};
  const Cursor rows = add_transformation(records, "fields", record_type<DynamicRow>(),
                                         factory<Operator, MapOperator<Dynamic, MakeRow>>(make));
  in.last_added().retracts = records.carries_retractions();
  in.last_added().may_retract = records.may_carry_retractions();
  if (calls_python) in.mark_as_python();
  return rows;
}

template <class T, class Convert>
Cursor add_conversion(const Cursor& input, Convert convert) {
  return add_transformation(input, "records", record_type<Dynamic>(),
                            factory<Operator, MapOperator<T, Convert>>(convert));
}

Cursor interval_join(const PythonGraph& in, const Cursor& left, const Cursor& right, Millis lower, Millis upper,
                     nb::handle function) {
  const auto join = [host = in.host, function = Object{function}](const DynamicRow& one, const DynamicRow& other) {
    return host.run([&] { return host.pack(function(host.unpack(one.record), host.unpack(other.record))); });
  };
  return as_python_step<Dynamic>(
      in, keyed(left).interval_join(keyed(right), between(Duration{lower}, Duration{upper}), join));
}

}  // namespace

void bind_steps(nb::module_& module) {
  module.def("map", map_records);
  module.def("filter", filter_records);
  module.def("flat_map", flat_map_records);
  module.def("make_rows", make_rows);
  module.def("interval_join", interval_join);
  module.def("records_of_rows", [](const Cursor& rows) {
    return add_conversion<DynamicRow>(rows,
                                      [](auto&& row) -> Dynamic { return std::forward<decltype(row)>(row).record; });
  });
  module.def("records_of_rejected",
             [](const Cursor& rejected) { return add_conversion<BadRecord>(rejected, to_dynamic<BadRecord>); });
  module.def("records_of_totals", [](const Cursor& totals) {
    using Total = KeyedValue<Dynamic, Dynamic>;
    return add_conversion<Total>(totals, to_dynamic<Total>);
  });
  module.def("deduplicate", [](const Cursor& rows, Millis horizon) {
    return Access::cursor(keyed(rows).deduplicate(Duration{horizon}));
  });
}

}  // namespace weir::detail::python
