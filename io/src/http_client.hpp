#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace weir::detail {

struct HttpCall {
  std::string method = "GET";
  std::string url;
  /// Each is "Name: value".
  std::vector<std::string> headers;
  /// Sent with PUT and POST.
  std::string_view body;
  /// For the whole call. With zero, it only fails when it stalls.
  std::chrono::milliseconds timeout{0};
  /// If `scope` is set, as in "aws:amz:REGION:s3", the call is signed with AWS Signature Version 4.
  struct Signing {
    std::string scope, key, secret;
  } signing;
};

struct HttpAnswer {
  /// Zero if no whole answer came; then `failure` says why.
  long status = 0;
  std::string failure;
  /// The failure is one that waiting does not cure, such as a certificate that is not trusted.
  bool lasting = false;
  /// By names in lower case.
  std::map<std::string, std::string> headers;
  std::string body;
};

/// Makes calls through libcurl and keeps their connections open. Safe from any thread. Follows no redirect.
class HttpClient {
public:
  /// `authorities` is a file of certificates to trust in place of the system's.
  explicit HttpClient(std::string authorities = {});
  HttpAnswer send(const HttpCall& call);

private:
  using Handle = std::unique_ptr<void, void (*)(void*)>;
  Handle take_handle();

  std::string authorities_;
  std::mutex mutex_;
  std::vector<Handle> idle_;
};

/// Percent-encodes all but letters, digits and `-._~`.
std::string url_escaped(std::string_view text);

/// The address without a user's name and password, for messages.
std::string without_login(std::string url);

}  // namespace weir::detail
