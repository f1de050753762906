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

/// What a job's HTTP server answers.
class Routes {
public:
  Routes(JobBoard& board, const Monitor& monitor, std::string token)
      : board_{board}, monitor_{monitor}, token_{std::move(token)} {}

  void handle(const HttpRequest& request, const Respond& respond);
  /// Answers those who asked for the end.
  void on_job_ended();

private:
  HttpResponse get(const std::string& path) const;
  std::optional<HttpResponse> refusal(const HttpRequest& request) const;
  void post(const HttpRequest& request, const Respond& respond);
  void after_end(Respond respond, HttpResponse response);

  JobBoard& board_;
  const Monitor& monitor_;
  std::string token_;
  std::mutex mutex_;
  std::vector<std::pair<Respond, HttpResponse>> waiting_;
  bool ended_ = false;
  std::string failure_;
};

}  // namespace weir::detail
