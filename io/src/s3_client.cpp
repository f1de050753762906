#include "s3_client.hpp"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <array>
#include <sstream>

#include "answer_text.hpp"
#include "paths.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

constexpr std::chrono::seconds s3_tidying_timeout{2};

std::string sha256_in_hex(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

/// S3's code for why it refused; empty if it did not.
std::string s3_refusal(const S3Call& call, const S3Answer& answer) {
  const auto status = answer.http.status;
  const bool good = status >= 200 && status < 300;
  // The completion of an upload can fail after its status 200 was sent.
  if (good && call.method != "POST") return {};
  const auto xml = answer.xml();
  if (auto code = xml.get("Error.Code", ""); !code.empty()) return code;
  if (good) return xml.empty() ? "InternalError" : "";
  if (status == 404 && call.method == "HEAD") return "NoSuchKey";
  return status == 412 ? "PreconditionFailed" : fmt::format("status {}", status);
}

bool is_transient_in_s3(const S3Answer& answer) {
  constexpr std::array<std::string_view, 6> transient_codes{"InternalError",    "SlowDown",
                                                            "RequestTimeout",   "IncompleteBody",
                                                            "OperationAborted", "ConditionalRequestConflict"};
  return answer.http.is_transient() || std::ranges::count(transient_codes, answer.refusal) > 0;
}

// S3's own message is left out, since some servers repeat the credentials in it.
std::string s3_remedy(const S3Answer& answer, const AwsLogin& login) {
  const auto& code = answer.refusal;
  if (answer.http.status == 0) return " Check AWS_ENDPOINT_URL, and AWS_CA_BUNDLE for a private certificate.";
  if (code == "NoSuchBucket" || code == "InvalidBucketName") return " Create the bucket, or correct its name.";
  if (code == "InvalidAccessKeyId" || code == "SignatureDoesNotMatch") return " Check " + login.origin() + '.';
  if (code.find("Token") != std::string::npos) return " Check AWS_SESSION_TOKEN.";
  if (code == "PermanentRedirect" || code == "AuthorizationHeaderMalformed")
    return " Set AWS_REGION to the bucket's region.";
  if (code == "RequestTimeTooSkewed") return " Set this machine's clock.";
  if (answer.http.status == 403) return " The access key must be allowed to list, get, put and delete objects there.";
  return {};
}

}  // namespace

S3Path::S3Path(const std::string& path) {
  std::istringstream parts{path.substr(scheme_of(path).size() + std::string_view{"://"}.size())};
  std::getline(parts, bucket, '/');
  if (!is_made_of(bucket, "-._")) throw UsageError{quote(path) + " names no bucket. Write s3://BUCKET/FOLDER."};
  for (std::string part; std::getline(parts, part, '/');) {
    if (part == "." || part == "..") throw UsageError{quote(path) + ": a path in S3 cannot have . or .. as a part."};
    if (!part.empty()) key += (key.empty() ? "" : "/") + part;
  }
}

std::string S3Path::text() const { return printable(fmt::format("s3://{}/{}", bucket, key)); }

boost::property_tree::ptree S3Answer::xml() const { return parse_xml_answer(http.body); }

S3Client::S3Client(WaitOutOutage wait_out)
    : wait_out_{std::move(wait_out)}, http_{environment_variable({"AWS_CA_BUNDLE"})} {}

std::string S3Client::bucket_url(const std::string& bucket) const {
  if (!login_->s3_endpoint().empty()) return login_->s3_endpoint() + '/' + bucket;
  const std::string& region = login_->region();
  const auto host = fmt::format("s3.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
  // Amazon's certificate does not cover a bucket with a dot as part of the host's name.
  return is_made_of(bucket, "-") ? fmt::format("https://{}.{}", bucket, host)
                                 : fmt::format("https://{}/{}", host, bucket);
}

HttpCall S3Client::signed_call(const S3Path& path, const S3Call& call) const {
  const AwsCredentials credentials = login_->credentials();
  HttpCall http{.method = call.method,
                .url = bucket_url(path.bucket) + '/',
                .headers = call.headers,
                .body = call.body,
                .signing = {fmt::format("aws:amz:{}:s3", login_->region()), credentials.key, credentials.secret}};
  if (!call.on_bucket) http.url += url_escaped_path(path.key);
  char separator = '?';
  for (const auto& [name, value] : call.query) {
    http.url += fmt::format("{}{}={}", separator, name, url_escaped(value));
    separator = '&';
  }
  // S3 demands this header, and libcurl 7.88 does not add it.
  http.headers.push_back("x-amz-content-sha256: " + sha256_in_hex(call.body));
  if (call.method == "PUT" || call.method == "POST")
    http.headers.emplace_back("Content-Type: application/octet-stream");
  if (!credentials.token.empty()) http.headers.push_back("x-amz-security-token: " + credentials.token);
  if (call.once) http.timeout = s3_tidying_timeout;
  return http;
}

S3Answer S3Client::send_once(const S3Path& path, const S3Call& call) {
  S3Answer answer{.http = http_.send(signed_call(path, call))};
  answer.refusal = s3_refusal(call, answer);
  if (answer.refusal.empty() || std::ranges::count(call.expected, answer.refusal) > 0) return answer;
  const auto fault = fmt::format(
      "{}: S3 at {} {}", path.text(), printable(bucket_url(path.bucket)),
      answer.http.status == 0 ? "does not answer: " + answer.http.failure : "refuses: " + quote(answer.refusal));
  // The answer to HEAD has no body to name its cause.
  const bool expired = answer.refusal == "ExpiredToken" || (call.method == "HEAD" && answer.http.status == 400);
  if (is_transient_in_s3(answer) || (expired && login_->renew())) throw TransientError{fault};
  throw Error{fmt::format("{}.{}", fault, s3_remedy(answer, *login_))};
}

S3Answer S3Client::send(const S3Path& path, const S3Call& call) {
  if (call.once) return send_once(path, call);
  S3Answer answer;
  call_patiently(wait_out_, "S3 at " + printable(bucket_url(path.bucket)), [&] { answer = send_once(path, call); });
  return answer;
}

}  // namespace weir::detail
