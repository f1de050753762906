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
  /// If `scope` is set, as in "aws:amz:REGION:s3", the call is signed with AWS Signature Version 4. With only a `key`,
  /// that and the `secret` are the user and password of HTTP's basic login.
  struct Signing {
    std::string scope, key, secret;
  } signing;
  /// It fails if no byte moves for so long.
  std::chrono::seconds stall{20};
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

  /// Whether the server was away, busy or at fault, so that the same call may well succeed later.
  bool is_transient() const {
    // MinIO answers 499 to the calls under way when it shuts down.
    return status == 0 ? !lasting : status == 408 || status == 429 || (status >= 499 && status != 501);
  }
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

/// The same, but slashes stay.
std::string url_escaped_path(std::string_view path);

/// The address with this login in place of any that it has.
std::string with_login(const std::string& url, std::string_view user, std::string_view password);
/// The address without a user's name and password, for messages.
std::string without_login(std::string url);

}  // namespace weir::detail
