#include "graph.hpp"

#include "described.hpp"
#include "values.hpp"

namespace weir::detail::python {
namespace {

void bind_cursor(nb::module_& module) {
  nb::class_<Cursor>(module, "Cursor")
      .def("name", &Cursor::set_name)
      .def("parallelism", &Cursor::set_parallelism)
      .def("describe", &Cursor::describe)
      .def("read_first", &Cursor::set_read_first)
      .def("port", &Cursor::port)
      .def("merged", &Cursor::merged)
      .def("rebalanced", [](const Cursor& cursor) { return cursor.routed(Route::rebalance); })
      .def("broadcast", [](const Cursor& cursor) { return cursor.routed(Route::broadcast); })
      .def("side",
           [](const Cursor& cursor, const std::string& name) { return cursor.side_port(name, record_type<Dynamic>()); })
      .def("rejected_by_sink", &Cursor::rejected_by_sink);
}

/// A harness runs its job on the caller's thread, which keeps the GIL.
void bind_harness(nb::module_& module, nb::class_<PythonGraph>& graph) {
  using Input = TestInput<Dynamic>;
  using Output = TestOutput<Dynamic>;
  nb::class_<Input>(module, "TestInput")
      .def("cursor", [](const Input& input) { return Access::cursor(input); })
      .def(
          "push",
          [](const Input& input, const PythonGraph& in, nb::handle record, Millis time) {
            input.push(in.host.pack(record), timestamp(time));
          },
          nb::arg(), nb::arg().none(), nb::arg())
      .def("watermark", [](const Input& input, Millis time) { input.watermark(timestamp(time)); })
      .def("set_idle", &Input::set_idle)
      .def("end", &Input::end);
  nb::class_<Output>(module, "TestOutput")
      .def("observed",
           [](const Output& output, const PythonGraph& in, std::size_t from) {
             nb::list all;
             for (const auto& [value, time, watermark] : std::span{output.observed()}.subspan(from))
               all.append(
                   nb::make_tuple(in.host.unpack(value), to_datetime(millis(time)), to_datetime(millis(watermark))));
             return all;
           })
      .def("watermarks", [](const Output& output) { return to_object(to_dynamic(output.watermarks()).view()); });
  graph
      .def_static("for_test",
                  [](const Host& host, std::uint32_t parallelism, bool restores, bool cramped) {
                    auto harness = std::make_shared<Harness>(HarnessMode{parallelism, restores, cramped});
                    return PythonGraph{host, harness->job(), harness};
                  })
      .def(
          "test_input", [](const PythonGraph& in) { return in.harness->input<Dynamic>(); }, nb::keep_alive<0, 1>())
      .def("test_output",
           [](const PythonGraph& in, const Cursor& records) { return in.harness->output(Stream<Dynamic>{records}); })
      .def("run_test", [](const PythonGraph& in) { in.harness->run(); })
      .def("advance_clock", [](const PythonGraph& in, Millis span) { in.harness->advance_clock(Duration{span}); })
      .def("set_clock", [](const PythonGraph& in, Millis time) { in.harness->set_clock(timestamp(time)); })
      .def(
          "crash_and_restore",
          [](const PythonGraph& in, std::optional<std::uint32_t> parallelism) {
            in.harness->crash_and_restore(parallelism);
          },
          nb::arg().none())
      .def("finish", [](const PythonGraph& in) { in.harness->finish(); })
      .def("test_metrics", [](const PythonGraph& in) { return to_object(to_dynamic(in.harness->metrics()).view()); });
}

}  // namespace

void PythonGraph::mark_as_python() const {
  last_added().blocking = true;
  last_added().around_turn = python_turn;
}

void bind_graph(nb::module_& module) {
  nb::class_<Host>(module, "Host").def(nb::init<nb::handle, bool>());
  bind_cursor(module);
  nb::class_<PythonGraph> graph{module, "Graph"};
  graph.def("__init__", [](PythonGraph* self, const Host& host, std::string name) {
    new (self) PythonGraph{host, Job{std::move(name)}};
    self->graph()->language = Language::python;
  });
  bind_harness(module, graph);
}

}  // namespace weir::detail::python
