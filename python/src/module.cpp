#include "module.hpp"

#include <deque>
#include <mutex>

#include "core/src/log.hpp"
#include "core/src/per_process.hpp"
#include "core/src/secrets.hpp"
#include "values.hpp"
#include "weir/run.hpp"

namespace weir::detail::python {
namespace {

/// Python fetches the lines. If Weir's threads called `logging`, they would wait for the GIL with locks held.
struct LogQueue {
  std::mutex mutex;
  std::deque<std::pair<LogLevel, std::string>> lines;
};

void queue_log_line(LogLevel level, std::string_view message) {
  auto& [mutex, lines] = per_process<LogQueue>();
  const std::lock_guard lock{mutex};
  lines.emplace_back(level, message);
}

nb::object readable(std::string_view text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

nb::list take_log() {
  LogQueue& queue = per_process<LogQueue>();
  std::unique_lock lock{queue.mutex};
  const auto lines = std::exchange(queue.lines, {});
  lock.unlock();
  nb::list taken;
  for (const auto& [level, message] : lines) taken.append(nb::make_tuple(static_cast<int>(level), readable(message)));
  return taken;
}

void translate_exception(const std::exception_ptr& thrown, void* /*payload*/) {
  const auto raise_as = [](const char* name, const Error& error) {
    const nb::object type = nb::module_::import_("weir._errors").attr(name);
    PyErr_SetObject(type.ptr(),
                    nb::module_::import_("weir._advice").attr("for_python")(readable(masked(error.what()))).ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const UsageError& error) {
    raise_as("UsageError", error);
  } catch (const TransientError& error) {
    raise_as("TransientError", error);
  } catch (const Error& error) {
    raise_as("Error", error);
  }
}

}  // namespace

TextFormat text_format_of(nb::handle spelling) {
  TextFormat format;
  Attributes{spelling}
      .read("time_unit", format.time_unit)
      .read("time_zone", format.time_zone)
      .read("time_format", format.time_format)
      .read("delimiter", format.delimiter)
      .read("decimal_mark", format.decimal_mark)
      .read("quote", format.quote)
      .read("escape", format.escape)
      .read("comment", format.comment)
      .read("header", format.header)
      .read("encoding", format.encoding)
      .read("nulls", format.nulls);
  return format;
}

}  // namespace weir::detail::python

NB_MODULE(_native, module) {
  using namespace weir::detail::python;
  // A job whose function never returns is left behind at exit.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_exception);
  import_value_types();
  weir::detail::set_log_handler(queue_log_line);
  module.def("version", weir::version);
  module.def("take_log", take_log);
  module.def("parse_duration", [](std::string_view text) { return weir::parse_duration(text).count(); });
  for (const auto bind : {bind_graph, bind_instance, bind_arrow_table, bind_sources, bind_steps, bind_windows,
                          bind_functions, bind_sinks, bind_running, bind_sql})
    bind(module);
}
