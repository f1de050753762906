#include "http_client.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>

#include "certificates.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

constexpr long http_connect_seconds = 5;
/// Far above any answer that is asked for, so that a wrong server cannot fill the memory.
constexpr std::size_t longest_http_answer = 64 << 20;

std::size_t take_http_body(char* bytes, std::size_t /*one*/, std::size_t count, void* into) {
  auto& body = *static_cast<std::string*>(into);
  if (body.size() + count > longest_http_answer) return 0;
  body.append(bytes, count);
  return count;
}

void read_http_headers(CURL* curl, HttpAnswer& answer) {
  const auto after = [curl](curl_header* previous) { return curl_easy_nextheader(curl, CURLH_HEADER, -1, previous); };
  for (curl_header* header = after(nullptr); header != nullptr; header = after(header)) {
    std::string name = header->name;
    std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
    answer.headers[name] = header->value;
  }
}

}  // namespace

HttpClient::HttpClient(std::string authorities)
    : authorities_{authorities.empty() ? certificates_elsewhere() : std::move(authorities)} {
  static const auto started = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (started != CURLE_OK) throw Error{std::string{"libcurl did not start: "} + curl_easy_strerror(started)};
}

HttpClient::Handle HttpClient::take_handle() {
  const std::scoped_lock lock{mutex_};
  if (idle_.empty()) {
    Handle fresh{curl_easy_init(), curl_easy_cleanup};
    if (!fresh) throw std::bad_alloc{};
    return fresh;
  }
  auto handle = std::move(idle_.back());
  idle_.pop_back();
  return handle;
}

HttpAnswer HttpClient::send(const HttpCall& call) {
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers{nullptr, curl_slist_free_all};
  for (const auto& header : call.headers) {
    if (header.find_first_of("\r\n") != std::string::npos)
      throw Error{"the HTTP header " + quote(header.substr(0, header.find(':'))) + " would hold a line break."};
    headers.reset(curl_slist_append(headers.release(), header.c_str()));
  }
  HttpAnswer answer;
  auto handle = take_handle();
  CURL* const curl = handle.get();
  curl_easy_setopt(curl, CURLOPT_URL, call.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call.method.c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, http_connect_seconds);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(call.timeout.count()));
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, static_cast<long>(call.stall.count()));
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_http_body);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &answer.body);
  if (!authorities_.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, authorities_.c_str());
  if (call.method == "HEAD") curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
  if (call.method == "PUT" || call.method == "POST") {
    // Given a null pointer, libcurl would read the body from standard input.
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, call.body.empty() ? "" : call.body.data());
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(call.body.size()));
  }
  if (!call.signing.scope.empty()) curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, call.signing.scope.c_str());
  if (!call.signing.key.empty()) {
    curl_easy_setopt(curl, CURLOPT_USERNAME, call.signing.key.c_str());
    curl_easy_setopt(curl, CURLOPT_PASSWORD, call.signing.secret.c_str());
  }
  if (const auto result = curl_easy_perform(curl); result == CURLE_OK) {
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &answer.status);
    read_http_headers(curl, answer);
  } else {
    answer.failure = curl_easy_strerror(result);
    answer.lasting = result == CURLE_URL_MALFORMAT || result == CURLE_UNSUPPORTED_PROTOCOL ||
                     result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE;
  }
  curl_easy_reset(curl);
  const std::scoped_lock lock{mutex_};
  idle_.push_back(std::move(handle));
  return answer;
}

std::string url_escaped(std::string_view text) {
  if (text.empty()) return {};
  const std::unique_ptr<char, void (*)(void*)> escaped{
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free};
  if (!escaped) throw std::bad_alloc{};
  return escaped.get();
}

std::string url_escaped_path(std::string_view path) { return boost::replace_all_copy(url_escaped(path), "%2F", "/"); }

std::string with_login(const std::string& url, std::string_view user, std::string_view password) {
  std::string address = without_login(url);
  const auto scheme_end = address.find("://");
  if (scheme_end != std::string::npos)
    address.insert(scheme_end + 3, url_escaped(user) + ':' + url_escaped(password) + '@');
  return address;
}

std::string without_login(std::string url) {
  const auto scheme = url.find("://");
  const auto host = scheme == std::string::npos ? 0 : scheme + 3;
  if (const auto at = url.rfind('@'); at != std::string::npos && at >= host) url.erase(host, at + 1 - host);
  return url;
}

}  // namespace weir::detail
