// Windows and running aggregates, on the engines that C++ jobs use.
#include "aggregates.hpp"
#include "any_trigger.hpp"
#include "graph.hpp"
#include "instance.hpp"
#include "values.hpp"

namespace weir::detail::python {
namespace {

/// Emits a firing with the fields of a WindowResult, or hands that to the user's window function.
struct EmitFiring {
  using Out = Dynamic;
  Host host;
  /// Takes the result and the watermark, and gives a list.
  Object function;

  template <class Aggregate>
  void operator()(const Aggregate& aggregate, const typename Aggregate::Accumulator& accumulator, Output<Out> out,
                  const Dynamic& key, Window window, Firing firing, Millis watermark) const {
    emit(result_of(key, window, aggregate.result(accumulator), firing), {out, millis(window.last())}, watermark);
  }

  static Dynamic result_of(const Dynamic& key, Window window, const Dynamic& value, Firing firing) {
    constexpr std::size_t room_for_the_rest = 96;
    Dynamic result;
    result.bytes.reserve(key.bytes.size() + value.bytes.size() + room_for_the_rest);
    const std::size_t opened = result.open(DynamicType::map);
    result.add_text("key");
    result.add(key.view());
    result.add_text("window");
    const std::size_t window_opened = result.open(DynamicType::map);
    result.add_text("start");
    result.add_millis(millis(window.start));
    result.add_text("end");
    result.add_millis(millis(window.end));
    result.close(window_opened);
    result.add_text("value");
    result.add(value.view());
    result.add_text("firing");
    result.add_text(enumerator_name(type_info<Firing>(), &firing));
    result.close(opened);
    return result;
  }

  void emit(Dynamic result, Collector<Dynamic> out, Millis watermark) const {
    if (!function) return out.emit(std::move(result));
    host.run([&] {
      for (const nb::handle made : function(host.unpack(result), to_datetime(watermark))) out.emit(host.pack(made));
    });
  }
};

struct SessionGap {
  /// Zero if each row brings its own.
  Millis fixed = 0;
  Duration operator()(const DynamicRow& row) const { return Duration{fixed > 0 ? fixed : row.time}; }
};

/// From a weir._windowed.WindowSpec.
struct GivenWindows {
  GivenWindows(const Host& host, nb::handle given) : trigger{host, given.attr("trigger")} {
    bool has_own_gaps = false;
    Attributes{given}
        .read("kind", spec.kind)
        .read("size", spec.size)
        .read("slide", spec.slide)
        .read("offset", spec.offset)
        .read("max_length", spec.max_length)
        .read("lateness", spec.lateness)
        .read("zone", spec.zone_name)
        .read("processing_time", spec.processing_time)
        .read("changelog", spec.changelog)
        .read("has_own_trigger", has_own_trigger)
        .read("has_own_gaps", has_own_gaps);
    if (!spec.zone_name.empty()) spec.zone = TimeZone{spec.zone_name};
    gap.fixed = has_own_gaps ? 0 : spec.size;
  }

  bool suit_fast_engines() const {
    return !has_own_trigger && !spec.changelog && !spec.processing_time && spec.max_length == 0;
  }
  bool slide_by_count() const { return spec.kind == WindowSpec::Kind::global && spec.slide != spec.size; }

  WindowSpec spec;
  AnyTrigger trigger;
  bool has_own_trigger = false;
  SessionGap gap;
};

/// Python's own functions take far longer than the general engine, so only the built-in aggregates get the others.
template <class Aggregate>
Cursor add_engine(const Input& input, const GivenWindows& windows, const Aggregate& aggregate, const EmitFiring& emit) {
  const WindowLogic<DynamicRow, RowKey, Aggregate, EmitFiring> logic{&DynamicRow::key, aggregate, emit};
  const WindowSpec& spec = windows.spec;
  if constexpr (Commutative<Aggregate>) {
    if (windows.suit_fast_engines() && spec.kind == WindowSpec::Kind::fixed)
      return add_window<true, false>(input, WindowKind<WindowPath::sliding>{spec}, None{}, logic);
    if (windows.suit_fast_engines() && spec.kind == WindowSpec::Kind::session)
      return add_window<true, false>(input, WindowKind<WindowPath::session, SessionGap>{spec, windows.gap}, None{},
                                     logic);
  }
  check_window(input, spec);
  return windows.slide_by_count() ? add_sliding_count_window(input, spec, logic)
                                  : add_panes(input, spec, logic, windows.trigger, windows.gap);
}

template <class Aggregate>
Cursor add_windows(const PythonGraph& in, const Cursor& rows, bool single, const GivenWindows& windows,
                   const Aggregate& aggregate, const EmitFiring& emit) {
  const Input input{rows, std::make_shared<const Partitioner>(partition_by<DynamicRow>(&DynamicRow::key)), single};
  const Cursor results = add_engine(input, windows, aggregate, emit);
  in.last_added().retracts = windows.spec.changelog && !emit.function;
  if (emit.function) in.last_added().order.need = OrderNeed::sequence;
  if (emit.function || aggregate.calls_python() || windows.trigger.calls_python()) in.mark_as_python();
  return name_aggregate(input, results, name_of_aggregate<DynamicRow>(aggregate));
}

bool is_built_in(nb::handle aggregate) { return nb::hasattr(aggregate, "each"); }

Cursor window(const PythonGraph& in, const Cursor& rows, bool single, nb::handle spec, nb::handle aggregate,
              nb::handle function) {
  const GivenWindows windows{in.host, spec};
  const EmitFiring emit{in.host, Object{function}};
  if (is_built_in(aggregate)) return add_windows(in, rows, single, windows, BuiltInAggregate{aggregate}, emit);
  return add_windows(in, rows, single, windows, OwnAggregate{in.host, aggregate, /*read_after_each_record=*/false},
                     emit);
}

Cursor running_aggregate(const PythonGraph& in, const Cursor& rows, nb::handle aggregate, Millis lifetime, int domain) {
  const auto ttl = ttl_of(lifetime, domain);
  if (is_built_in(aggregate)) return Access::cursor(keyed(rows).aggregate(BuiltInAggregate{aggregate}, ttl));
  const auto totals = keyed(rows).aggregate(OwnAggregate{in.host, aggregate, /*read_after_each_record=*/true}, ttl);
  in.mark_as_python();
  return Access::cursor(totals);
}

}  // namespace

void bind_windows(nb::module_& module) {
  module.def("window", window, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("running_aggregate", running_aggregate);
}

}  // namespace weir::detail::python
