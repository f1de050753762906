#include "routes.hpp"

#include <fmt/format.h>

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

/// Any site can have its own name resolve to loopback, so a browser must have used one that no site owns.
bool is_loopback_name(std::string_view host) {
  const std::string_view name = host.substr(0, host.starts_with('[') ? host.find(']') + 1 : host.find(':'));
  const bool is_number = name.find_first_not_of("0123456789.") == std::string_view::npos;
  return name == "localhost" || name == "[::1]" || (is_number && name.starts_with("127."));
}

std::string content_type_of(std::string_view name) {
  const auto* const type = name.ends_with(".js") ? "javascript" : name.ends_with(".css") ? "css" : "html";
  return fmt::format("text/{}; charset=utf-8", type);
}

HttpResponse readiness(const Overview& overview) {
  for (const Finding& finding : overview.why.findings) {
    if (finding.kind == "server_unavailable" || finding.kind == "checkpoint_failed")
      return text(503, printable(finding.summary));
  }
  const JobState& state = overview.job.state;
  return text(state == JobState::running ? 200 : 503, std::string{enumerator_name(type_info<JobState>(), &state)});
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
  if (request.path == "/api/end" && request.method == "GET") return watch_for_end(respond, may_see_rows(request));
  if (!changes_job)
    return respond(request.method == "GET" || request.method == "HEAD" ? get(request) : text(405, "Use GET."));
  if (const auto refused = refusal(request)) return respond(*refused);
  try {
    post(request, respond);
  } catch (const Error& error) {
    respond(text(400, error.what()));
  }
}

HttpResponse Routes::get(const HttpRequest& request) const {
  const std::string& path = request.path;
  for (const auto& [name, content] : page_files()) {
    if (name == (path == "/" ? "/index.html" : path)) return {200, content_type_of(name), std::string{content}};
  }
  if (path == "/metrics") return {200, "text/plain; version=0.0.4; charset=utf-8", prometheus_text(board_.metrics())};
  if (path == "/api/job") return json(metrics(may_see_rows(request)));
  if (path == "/api/why") return json(overview(may_see_rows(request)).why);
  if (path == "/api/all") return json(overview(may_see_rows(request)));
  if (path == "/readyz") return readiness(overview(/*with_rows=*/false));
  if (path == "/healthz") {
    const auto state = board_.state();
    return text(state == JobState::failed || state == JobState::restarting ? 503 : 200,
                std::string{enumerator_name(type_info<JobState>(), &state)});
  }
  return text(404,
              "There is /, /metrics, /healthz, /readyz, /api/job, /api/why, /api/all and /api/end; and for POST, "
              "/api/stop and /api/savepoint.");
}

bool Routes::has_token(const HttpRequest& request) const {
  return !token_.empty() && same_secret(request.authorization, "Bearer " + token_);
}

bool Routes::may_see_rows(const HttpRequest& request) const {
  return has_token(request) || (request.loopback && is_loopback_name(request.host));
}

JobMetrics Routes::metrics(bool with_rows) const {
  JobMetrics job = board_.metrics();
  for (auto& op : job.operators) {
    for (auto& actor : op.actors) {
      // JSON has no NaN or infinity, and a null in their place would not read back as a number.
      std::erase_if(actor.gauges, [](const auto& gauge) { return !std::isfinite(gauge.second); });
      if (!with_rows) actor.recent_rows.clear();
    }
  }
  return job;
}

Overview Routes::overview(bool with_rows) const {
  Overview overview{.job = metrics(with_rows), .with_rows = with_rows};
  overview.why = monitor_.diagnosis(overview.job);
  return overview;
}

/// A page that has been closed does not say so. The oldest request therefore gives way, and a live page asks again.
void Routes::watch_for_end(Respond respond, bool with_rows) {
  constexpr std::size_t most_watchers = 16;
  const std::lock_guard lock{mutex_};
  if (ended_) return respond(json(overview(with_rows)));
  watchers_.emplace_back(std::move(respond), with_rows);
  if (watchers_.size() <= most_watchers) return;
  watchers_.front().first(json(None{}));
  watchers_.pop_front();
}

std::optional<HttpResponse> Routes::refusal(const HttpRequest& request) const {
  if (request.method != "POST") return text(405, "Use POST.");
  // Browsers mark every POST with its origin, and Weir's own page sends none.
  if (request.from_page) return text(403, "A web page may not change the job.");
  if (token_.empty() && !request.loopback)
    return text(403, "This job listens beyond loopback, so changing it needs a token. Start it with WEIR_TOKEN set.");
  if (!token_.empty() && !has_token(request))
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
  for (const auto& [respond, with_rows] : std::exchange(watchers_, {})) respond(json(overview(with_rows)));
  auto waiting = std::exchange(waiting_, {});
  lock.unlock();
  for (auto& [respond, response] : waiting) after_end(std::move(respond), std::move(response));
}

}  // namespace weir::detail
