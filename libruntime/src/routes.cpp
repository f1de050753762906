#include "routes.hpp"

#include <cmath>

#include "page.hpp"
#include "prometheus.hpp"
#include "weir/text_format.hpp"

namespace weir::detail {
namespace {

HttpResponse text(unsigned status, const std::string& message) {
  return {status, "text/plain; charset=utf-8", message + '\n'};
}

template <class T>
HttpResponse json(const T& value) {
  return {200, "application/json", to_json(value) + '\n'};
}

/// JSON has no NaN or infinity, and a null in their place would not read back as a number.
JobMetrics without_undefined_gauges(JobMetrics job) {
  for (auto& op : job.operators) {
    for (auto& actor : op.actors)
      std::erase_if(actor.gauges, [](const auto& gauge) { return !std::isfinite(gauge.second); });
  }
  return job;
}

/// Takes as long wherever they differ.
bool same_secret(std::string_view given, std::string_view secret) {
  std::size_t difference = given.size() ^ secret.size();
  for (std::size_t i = 0; i < given.size(); ++i)
    difference |= static_cast<unsigned char>(given[i] ^ secret[i % secret.size()]);
  return difference == 0;
}

}  // namespace

void Routes::handle(const HttpRequest& request, const Respond& respond) {
  const bool changes_job = request.path == "/api/stop" || request.path == "/api/savepoint";
  if (!changes_job)
    return respond(request.method == "GET" || request.method == "HEAD" ? get(request.path) : text(405, "Use GET."));
  if (const auto refused = refusal(request)) return respond(*refused);
  try {
    post(request, respond);
  } catch (const Error& error) {
    respond(text(400, error.what()));
  }
}

HttpResponse Routes::get(const std::string& path) const {
  if (path == "/") return {200, "text/html; charset=utf-8", page_html};
  if (path == "/page.css") return {200, "text/css; charset=utf-8", page_css};
  if (path == "/page.js") return {200, "text/javascript; charset=utf-8", page_js};
  if (path == "/metrics") return {200, "text/plain; version=0.0.4; charset=utf-8", prometheus_text(board_.metrics())};
  if (path == "/api/job") return json(without_undefined_gauges(board_.metrics()));
  if (path == "/api/why") return json(monitor_.diagnosis());
  if (path == "/healthz") {
    const auto state = board_.state();
    return text(state == JobState::failed || state == JobState::restarting ? 503 : 200,
                std::string{enumerator_name(type_info<JobState>(), &state)});
  }
  return text(404,
              "There is /, /metrics, /healthz, /api/job and /api/why; and for POST, /api/stop and /api/savepoint.");
}

std::optional<HttpResponse> Routes::refusal(const HttpRequest& request) const {
  if (request.method != "POST") return text(405, "Use POST.");
  // Browsers mark every POST with its origin, and Weir's own page sends none.
  if (request.from_page) return text(403, "A web page may not change the job.");
  if (token_.empty() && !request.loopback)
    return text(403, "This job listens beyond loopback, so changing it needs a token. Start it with WEIR_TOKEN set.");
  if (!token_.empty() && !same_secret(request.authorization, "Bearer " + token_))
    return text(401, "The token is missing or wrong. Set WEIR_TOKEN to the job's.");
  return std::nullopt;
}

void Routes::post(const HttpRequest& request, const Respond& respond) {
  const std::string body = request.body.empty() ? "{}" : request.body;
  if (request.path == "/api/stop") {
    board_.request_stop(from_json<StopBody>(body).drain.value_or(false) ? JobBoard::Stop::drain
                                                                        : JobBoard::Stop::keep_windows);
    return after_end(respond, json(None{}));
  }
  const auto asked = from_json<SavepointBody>(body);
  if (asked.folder.empty()) throw Error{"the folder's name is empty"};
  const bool stop = asked.stop.value_or(false);
  board_.request_savepoint(
      {asked.folder, stop, [this, respond, stop](const std::string& path, const std::string& error) {
         if (!error.empty()) respond(text(500, "the savepoint failed: " + error));
         else if (stop) after_end(respond, json(SavepointReply{path}));
         else respond(json(SavepointReply{path}));
       }});
}

void Routes::after_end(Respond respond, HttpResponse response) {
  const std::lock_guard lock{mutex_};
  if (ended_) respond(failure_.empty() ? std::move(response) : text(500, "the job failed: " + failure_));
  else waiting_.emplace_back(std::move(respond), std::move(response));
}

void Routes::on_job_ended() {
  const auto job = board_.metrics();
  std::unique_lock lock{mutex_};
  ended_ = true;
  if (job.state == JobState::failed) failure_ = job.last_error;
  auto waiting = std::exchange(waiting_, {});
  lock.unlock();
  for (auto& [respond, response] : waiting) after_end(std::move(respond), std::move(response));
}

}  // namespace weir::detail
