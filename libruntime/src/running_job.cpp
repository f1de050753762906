#include <future>
#include <thread>

#include "cluster/src/supervisor.hpp"
#include "core/src/threads.hpp"
#include "failed_records.hpp"
#include "http_server.hpp"
#include "io/src/descriptor.hpp"
#include "monitor.hpp"
#include "routes.hpp"
#include "weir/job.hpp"
#include "weir/run.hpp"

namespace weir {

using detail::JobBoard;

/// For the supervisor, the monitor and the HTTP server.
constexpr std::size_t threads_beside_the_actors = 3;

struct RunningJob::Parts {
  Parts(detail::Graph graph, Options options)
      : supervisor{std::move(graph), std::move(options)},
        monitor{supervisor.board(), supervisor.graph(), supervisor.options()},
        routes{supervisor.board(), monitor, supervisor.options().http_token} {
    if (const auto& address = supervisor.options().http; !address.empty() && !supervisor.options().dry_run) {
      server.emplace(address, [this](const detail::HttpRequest& request, const detail::Respond& respond) {
        routes.handle(request, respond);
      });
      supervisor.board().set_page(server->address());
    }
    done = std::async(std::launch::async, [this] { run(); });
  }

  ~Parts() {
    supervisor.board().request_stop(JobBoard::Stop::cancel);
    done.wait();
  }

  void run() {
    try {
      supervisor.run();
    } catch (...) {
      routes.on_job_ended();
      throw;
    }
    routes.on_job_ended();
  }

  std::string savepoint(const std::string& folder, bool stop) {
    auto result = std::make_shared<std::promise<std::string>>();
    supervisor.board().request_savepoint({folder, stop, [result](const std::string& path, const std::string& error) {
                                            if (error.empty()) result->set_value(path);
                                            else
                                              result->set_exception(
                                                  std::make_exception_ptr(Error{"the savepoint failed: " + error}));
                                          }});
    return result->get_future().get();
  }

  detail::Supervisor supervisor;
  detail::Monitor monitor;
  detail::Routes routes;
  std::optional<detail::HttpServer> server;
  std::shared_future<void> done;
};

RunningJob start(const Job& job, Options options) { return {job, std::move(options)}; }

RunningJob::RunningJob(const Job& job, Options options) {
  detail::occupy_standard_descriptors();
  detail::require_threads(threads_beside_the_actors);
  auto graph = detail::with_failed_output(*detail::Access::graph(job), options.failed_output);
  parts_ = std::make_unique<Parts>(std::move(graph), std::move(options));
}
RunningJob::RunningJob(RunningJob&&) noexcept = default;
RunningJob& RunningJob::operator=(RunningJob&&) noexcept = default;
RunningJob::~RunningJob() = default;

void RunningJob::wait() const { std::shared_future{parts_->done}.get(); }

bool RunningJob::wait_for(Duration longest) const {
  if (std::shared_future{parts_->done}.wait_for(longest) != std::future_status::ready) return false;
  wait();
  return true;
}

void RunningJob::stop(StopMode mode) const {
  parts_->supervisor.board().request_stop(mode == StopMode::drain ? JobBoard::Stop::drain
                                                                  : JobBoard::Stop::keep_windows);
}
void RunningJob::cancel() const { parts_->supervisor.board().request_stop(JobBoard::Stop::cancel); }
std::string RunningJob::savepoint(const std::string& folder) const { return parts_->savepoint(folder, false); }
std::string RunningJob::stop_with_savepoint(const std::string& folder) const { return parts_->savepoint(folder, true); }
JobMetrics RunningJob::metrics() const { return parts_->supervisor.board().metrics(); }
Diagnosis RunningJob::diagnosis() const { return parts_->monitor.diagnosis(metrics()); }
std::string RunningJob::http_address() const { return parts_->server ? parts_->server->address() : ""; }

std::string_view version() { return WEIR_VERSION; }

}  // namespace weir
