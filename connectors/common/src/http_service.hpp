#pragma once

#include "first_contact.hpp"
#include "io/src/http_client.hpp"

namespace weir::detail {

/// A server that is called over HTTP, with the login in its address. Copies share their connections.
class HttpService {
public:
  /// `what` is for messages, as in "the schema registry". With `secure`, calls go over TLS.
  HttpService(std::string what, ServerAddress address, bool secure);

  const ServerAddress& address() const { return address_; }
  /// Such as "ClickHouse at HOST:PORT".
  std::string name() const;
  /// `path` starts with a slash, and is escaped.
  std::string url(std::string_view path) const;

  /// Makes one call, with the login. Throws TransientError if no answer comes, and Error if the login is refused.
  HttpAnswer send(HttpCall call) const;
  /// Throws TransientError if the answer is that the server is away or busy.
  static void check_served(const HttpAnswer& answer);
  /// Waits out the TransientErrors of `action`, if any copy has reached the server before. Else they are Errors.
  void patiently(InstanceContext& context, FunctionRef<void()> action) const;

private:
  std::string what_;
  ServerAddress address_;
  bool secure_;
  FirstContact contact_;
  std::shared_ptr<HttpClient> client_;
};

/// The start of a server's words, for a message.
std::string words_of_answer(std::string_view body);

}  // namespace weir::detail
