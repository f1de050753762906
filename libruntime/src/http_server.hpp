#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "weir/time.hpp"

namespace weir::detail {

struct HttpRequest {
  std::string method;
  std::string path;
  std::string body;
  std::string authorization;
  /// A browser sent it on behalf of a page.
  bool from_page = false;
  /// The server listens on a loopback address.
  bool loopback = false;
  /// What the client calls the server.
  std::string host{};
};

struct HttpResponse {
  unsigned status = 200;
  std::string content_type;
  std::string body;
};

/// Call it once, from any thread, while the server lives.
using Respond = std::function<void(HttpResponse)>;

/// Serves requests on a thread of its own, one per connection, within limits of size, time and number.
class HttpServer {
public:
  using Handler = std::function<void(const HttpRequest&, const Respond&)>;

  /// Throws if it cannot listen on HOST:PORT.
  HttpServer(const std::string& address, Handler handler);
  /// Sends the responses that have been given.
  ~HttpServer();

  std::string address() const;

private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

/// Makes one request to HOST:PORT. Throws Error if there is no answer, or none within `timeout`.
HttpResponse http_call(const std::string& address, const HttpRequest& request, std::optional<Duration> timeout);

}  // namespace weir::detail
