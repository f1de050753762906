#pragma once

#include "http_server.hpp"
#include "monitor.hpp"

namespace weir::detail {

struct StopBody {
  std::optional<bool> drain;
};
WEIR_RECORD(StopBody, drain);

struct SavepointBody {
  std::string folder;
  std::optional<bool> stop;
};
WEIR_RECORD(SavepointBody, folder, stop);

struct SavepointReply {
  std::string path;
};
WEIR_RECORD(SavepointReply, path);

/// All that the page shows.
struct Overview {
  JobMetrics job;
  Diagnosis why;
  /// If not, `job` has no recent rows.
  bool with_rows = false;
};
WEIR_RECORD(Overview, job, why, with_rows);

/// What a job's HTTP server answers.
class Routes {
public:
  Routes(JobBoard& board, const Monitor& monitor, std::string token)
      : board_{board}, monitor_{monitor}, token_{std::move(token)} {}

  void handle(const HttpRequest& request, const Respond& respond);
  /// Answers those who asked for the end.
  void on_job_ended();

private:
  HttpResponse get(const HttpRequest& request) const;
  bool has_token(const HttpRequest& request) const;
  bool may_see_rows(const HttpRequest& request) const;
  JobMetrics metrics(bool with_rows) const;
  Overview overview(bool with_rows) const;
  void watch_for_end(Respond respond, bool with_rows);
  std::optional<HttpResponse> refusal(const HttpRequest& request) const;
  void post(const HttpRequest& request, const Respond& respond);
  void after_end(Respond respond, HttpResponse response);

  JobBoard& board_;
  const Monitor& monitor_;
  std::string token_;
  std::mutex mutex_;
  std::vector<std::pair<Respond, HttpResponse>> waiting_;
  /// Pages that wait for the last figures, and whether each may see rows.
  std::deque<std::pair<Respond, bool>> watchers_;
  bool ended_ = false;
  std::string failure_;
};

}  // namespace weir::detail
