#include "running.hpp"

#include "described.hpp"
#include "graph.hpp"
#include "libruntime/src/console.hpp"
#include "values.hpp"

namespace weir::detail::python {
namespace {

template <class Ask>
nb::object answer_of(const Run& run, Ask ask) {
  const RunningJob& job = run.job();
  Dynamic answer;
  without_gil([&] { answer = to_dynamic(ask(job)); });
  return to_object(answer.view());
}

}  // namespace

Run::Run(const Job& job, Options options) : options_{std::move(options)} {
  without_gil([&] { job_ = std::make_unique<RunningJob>(job, options_); });
  if (!job_->http_address().empty()) log(LogLevel::info, "serving http://" + job_->http_address());
}

Run::~Run() {
  if (ended_ && fork_depth_ == fork_depth()) without_gil([&] { job_.reset(); });
  else std::ignore = job_.release();
}

const RunningJob& Run::job() const {
  if (fork_depth_ != fork_depth()) throw UsageError{"this job runs in the process that this one was forked from."};
  return *job_;
}

bool Run::wait_for(Duration longest) {
  const RunningJob& running = job();
  // It stays so if the job has failed.
  bool ended = true;
  try {
    without_gil([&] {
      ended = running.wait_for(longest);
      if (ended) log_summary(running, options_);
    });
  } catch (...) {
    ended_ = true;
    throw;
  }
  return ended_ = ended;
}

namespace {

/// As a harness does, it runs the job on the caller's thread, which keeps the GIL.
nb::object simulate_job(nb::handle make_graph, nb::handle committed, std::uint64_t seeds, std::uint64_t first_seed,
                        bool repeatable) {
  const auto make_job = [&] {
    const nb::object graph = make_graph();
    return nb::cast<const PythonGraph&>(graph).job;
  };
  const auto read_targets = [&] { return nb::cast<std::vector<std::string>>(committed()); };
  const SimulationReport report = simulate(make_job, {seeds, first_seed, repeatable, read_targets});
  return nb::make_tuple(report.passed, report.seed, report.operator_name, report.text);
}

}  // namespace

void bind_running(nb::module_& module) {
  module.def("simulate", simulate_job);
  module.def("flag_names", JobRunner::flag_names);
  module.def("start", [](const PythonGraph& in, std::vector<std::string> flags) {
    return std::make_shared<Run>(in.job, JobRunner::parse(std::move(flags), {}));
  });
  nb::class_<Run>(module, "Run")
      .def("wait_for", [](Run& run, Millis longest) { return run.wait_for(Duration{longest}); })
      .def("stop", [](const Run& run, bool drain) { run.job().stop(drain ? StopMode::drain : StopMode::keep_windows); })
      .def("cancel", [](const Run& run) { run.job().cancel(); })
      .def("http_address", [](const Run& run) { return run.job().http_address(); })
      .def("metrics",
           [](const Run& run) { return answer_of(run, [](const RunningJob& job) { return job.metrics(); }); })
      .def("diagnosis",
           [](const Run& run) { return answer_of(run, [](const RunningJob& job) { return job.diagnosis(); }); })
      .def("savepoint", [](const Run& run, const std::string& folder, bool stop) {
        return answer_of(
            run, [&](const RunningJob& job) { return stop ? job.stop_with_savepoint(folder) : job.savepoint(folder); });
      });
}

}  // namespace weir::detail::python
