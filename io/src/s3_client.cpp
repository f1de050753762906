#include "s3_client.hpp"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <boost/property_tree/xml_parser.hpp>
#include <cstdlib>
#include <random>
#include <sstream>
#include <thread>

#include "weir/error.hpp"

namespace weir::detail {
namespace {

constexpr int most_s3_tries = 7;
constexpr std::chrono::milliseconds first_s3_pause{100};
constexpr std::chrono::seconds last_s3_try_after{30};
constexpr std::chrono::seconds s3_tidying_timeout{2};

/// The first of the variables that is set and not empty.
std::string aws_variable(std::initializer_list<const char*> names, const char* otherwise = "") {
  for (const auto* name : names) {
    const char* const value = std::getenv(name);
    if (value == nullptr || *value == '\0') continue;
    if (std::string_view{value}.find_first_of("\r\n") != std::string_view::npos)
      throw UsageError{fmt::format("{} holds a line break. Remove it.", name)};
    return value;
  }
  return otherwise;
}

bool is_made_of(std::string_view name, std::string_view marks) {
  return !name.empty() && std::ranges::all_of(name, [&](unsigned char letter) {
    return std::isalnum(letter) != 0 || marks.find(static_cast<char>(letter)) != std::string_view::npos;
  });
}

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
  const auto status = answer.http.status;
  const auto& code = answer.refusal;
  if (status == 0) return !answer.http.lasting;
  // MinIO answers 499 to the calls under way when it shuts down.
  const bool server_fault = status >= 499 && status != 501;
  const bool slow_or_busy = status == 408 || status == 429;
  constexpr std::array<std::string_view, 6> transient_codes{"InternalError",    "SlowDown",
                                                            "RequestTimeout",   "IncompleteBody",
                                                            "OperationAborted", "ConditionalRequestConflict"};
  return server_fault || slow_or_busy || std::ranges::count(transient_codes, code) > 0;
}

// S3's own message is left out, since some servers repeat the credentials in it.
std::string_view s3_remedy(const S3Answer& answer) {
  const auto& code = answer.refusal;
  if (answer.http.status == 0) return " Check AWS_ENDPOINT_URL, and AWS_CA_BUNDLE for a private certificate.";
  if (code == "NoSuchBucket" || code == "InvalidBucketName") return " Create the bucket, or correct its name.";
  if (code == "InvalidAccessKeyId" || code == "SignatureDoesNotMatch")
    return " Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.";
  if (code.find("Token") != std::string::npos) return " Check AWS_SESSION_TOKEN.";
  if (code == "PermanentRedirect" || code == "AuthorizationHeaderMalformed")
    return " Set AWS_REGION to the bucket's region.";
  if (code == "RequestTimeTooSkewed") return " Set this machine's clock.";
  if (answer.http.status == 403) return " The access key must be allowed to list, get, put and delete objects there.";
  return {};
}

}  // namespace

S3Path::S3Path(const std::string& path) {
  std::istringstream parts{path.substr(std::string_view{"s3://"}.size())};
  std::getline(parts, bucket, '/');
  if (!is_made_of(bucket, "-._")) throw UsageError{quote(path) + " names no bucket. Write s3://BUCKET/FOLDER."};
  for (std::string part; std::getline(parts, part, '/');) {
    if (part == "." || part == "..") throw UsageError{quote(path) + ": a path in S3 cannot have . or .. as a part."};
    if (!part.empty()) key += (key.empty() ? "" : "/") + part;
  }
}

std::string S3Path::text() const { return printable(fmt::format("s3://{}/{}", bucket, key)); }

boost::property_tree::ptree S3Answer::xml() const {
  try {
    boost::property_tree::ptree tree;
    std::istringstream text{http.body};
    boost::property_tree::read_xml(text, tree);
    return tree;
  } catch (const boost::property_tree::ptree_error&) {
    return {};
  }
}

S3Client::S3Client()
    : endpoint_{aws_variable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"})},
      region_{aws_variable({"AWS_REGION", "AWS_DEFAULT_REGION"}, "us-east-1")},
      key_{aws_variable({"AWS_ACCESS_KEY_ID"})},
      secret_{aws_variable({"AWS_SECRET_ACCESS_KEY"})},
      token_{aws_variable({"AWS_SESSION_TOKEN"})},
      http_{aws_variable({"AWS_CA_BUNDLE"})} {
  if (key_.empty() || secret_.empty())
    throw UsageError{"a path in S3 needs credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."};
  if (!is_made_of(region_, "-_"))
    throw UsageError{"AWS_REGION must be a name such as eu-west-1, not " + quote(region_)};
  if (!endpoint_.empty() && !endpoint_.starts_with("http://") && !endpoint_.starts_with("https://"))
    throw UsageError{"AWS_ENDPOINT_URL must start with http:// or https://."};
  while (endpoint_.ends_with('/')) endpoint_.pop_back();
  endpoint_ = without_login(endpoint_);
}

std::string S3Client::bucket_url(const std::string& bucket) const {
  if (!endpoint_.empty()) return endpoint_ + '/' + bucket;
  const auto host = fmt::format("s3.{}.amazonaws.com{}", region_, region_.starts_with("cn-") ? ".cn" : "");
  // Amazon's certificate does not cover a bucket with a dot as part of the host's name.
  return is_made_of(bucket, "-") ? fmt::format("https://{}.{}", bucket, host)
                                 : fmt::format("https://{}/{}", host, bucket);
}

HttpCall S3Client::signed_call(const S3Path& path, const S3Call& call) const {
  HttpCall http{.method = call.method,
                .url = bucket_url(path.bucket) + '/',
                .headers = call.headers,
                .body = call.body,
                .signing = {fmt::format("aws:amz:{}:s3", region_), key_, secret_}};
  if (!call.on_bucket) http.url += boost::replace_all_copy(url_escaped(path.key), "%2F", "/");
  char separator = '?';
  for (const auto& [name, value] : call.query) {
    http.url += fmt::format("{}{}={}", separator, name, url_escaped(value));
    separator = '&';
  }
  // S3 demands this header, and libcurl 7.88 does not add it.
  http.headers.push_back("x-amz-content-sha256: " + sha256_in_hex(call.body));
  if (call.method == "PUT" || call.method == "POST")
    http.headers.emplace_back("Content-Type: application/octet-stream");
  if (!token_.empty()) http.headers.push_back("x-amz-security-token: " + token_);
  if (call.once) http.timeout = s3_tidying_timeout;
  return http;
}

S3Answer S3Client::send(const S3Path& path, const S3Call& call) {
  const auto request = signed_call(path, call);
  const auto deadline = std::chrono::steady_clock::now() + last_s3_try_after;
  auto pause = first_s3_pause;
  for (int tries = 1;; ++tries, pause *= 2) {
    S3Answer answer{.http = http_.send(request)};
    answer.refusal = s3_refusal(call, answer);
    if (answer.refusal.empty() || std::ranges::count(call.expected, answer.refusal) > 0) return answer;
    const auto fault = fmt::format(
        "{}: S3 at {} {}", path.text(), printable(bucket_url(path.bucket)),
        answer.http.status == 0 ? "does not answer: " + answer.http.failure : "refuses: " + quote(answer.refusal));
    if (!is_transient_in_s3(answer)) throw Error{fmt::format("{}.{}", fault, s3_remedy(answer))};
    if (call.once || tries == most_s3_tries || std::chrono::steady_clock::now() > deadline)
      throw TransientError{fmt::format("{} (tried {} times).", fault, tries)};
    // Random, so that the nodes of a job do not all come back at once.
    std::random_device random;
    std::this_thread::sleep_for(pause * std::uniform_real_distribution{0.5, 1.0}(random));
  }
}

}  // namespace weir::detail
