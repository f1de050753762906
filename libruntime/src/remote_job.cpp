#include "weir/remote_job.hpp"

#include "formats/src/text.hpp"
#include "routes.hpp"
#include "weir/text_format.hpp"

namespace weir {

std::string RemoteJob::call(const std::string& path, const std::string& body) const {
  const bool reads = body.empty();
  auto response =
      detail::http_call(address_, {reads ? "GET" : "POST", path, body, token_.empty() ? "" : "Bearer " + token_},
                        reads ? std::optional{Duration{10'000}} : std::nullopt);
  if (response.status != 200)
    throw Error{printable(address_) + ": " + printable(detail::trim(std::string_view{response.body}.substr(0, 2000)))};
  return std::move(response.body);
}

JobMetrics RemoteJob::metrics() const { return from_json<JobMetrics>(call("/api/job")); }
Diagnosis RemoteJob::diagnosis() const { return from_json<Diagnosis>(call("/api/why")); }
void RemoteJob::stop(StopMode mode) const { call("/api/stop", to_json(detail::StopBody{mode == StopMode::drain})); }

std::string RemoteJob::savepoint(const std::string& folder) const {
  return from_json<detail::SavepointReply>(call("/api/savepoint", to_json(detail::SavepointBody{folder, false}))).path;
}

std::string RemoteJob::stop_with_savepoint(const std::string& folder) const {
  return from_json<detail::SavepointReply>(call("/api/savepoint", to_json(detail::SavepointBody{folder, true}))).path;
}

}  // namespace weir
