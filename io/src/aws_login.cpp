#include "aws_login.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <fstream>

#include "address.hpp"
#include "answer_text.hpp"
#include "core/src/per_process.hpp"
#include "remote_files.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

using WallClock = std::chrono::system_clock;
using AwsProfile = std::map<std::string, std::string>;

constexpr std::chrono::minutes renewal_margin{5};
constexpr std::chrono::seconds login_timeout{10};

/// Boost's reader of such files refuses the nested settings that these may have.
void read_section(const std::string& path, const std::string& section, AwsProfile& profile) {
  std::ifstream file{path};
  bool inside = false;
  for (std::string line; std::getline(file, line);) {
    boost::trim(line);
    const auto equals = line.find('=');
    if (line.starts_with('[')) inside = boost::trim_copy(line.substr(1, line.find(']') - 1)) == section;
    else if (inside && equals != std::string::npos)
      profile[boost::trim_copy(line.substr(0, equals))] = boost::trim_copy(line.substr(equals + 1));
  }
}

AwsProfile read_profile(const std::string& name) {
  const std::string folder = environment_variable({"HOME"}) + "/.aws/";
  AwsProfile profile;
  read_section(environment_variable({"AWS_CONFIG_FILE"}, folder + "config"),
               name == "default" ? name : "profile " + name, profile);
  read_section(environment_variable({"AWS_SHARED_CREDENTIALS_FILE"}, folder + "credentials"), name, profile);
  return profile;
}

std::string read_token(const std::string& path) {
  const auto file = local_file_system()->open(path);
  if (!file) throw Error{printable(path) + ": this file should hold a token for AWS, and is missing."};
  return boost::trim_copy(read_all(*file));
}

std::string checked_endpoint(std::string url) {
  if (!url.empty() && !url.starts_with("http://") && !url.starts_with("https://"))
    throw UsageError{"AWS_ENDPOINT_URL must start with http:// or https://."};
  while (url.ends_with('/')) url.pop_back();
  return without_login(url);
}

/// The answer is left out of messages, since it may hold a secret.
void check_answer(const HttpAnswer& answer, const std::string& server, const std::string& code) {
  if (answer.status == 200) return;
  const std::string fault =
      answer.status == 0 ? fmt::format("{} does not answer: {}", server, answer.failure)
                         : fmt::format("{} gives no credentials: status {} {}", server, answer.status, printable(code));
  if (answer.is_transient() || code == "Throttling" || code == "IDPCommunicationError") throw TransientError{fault};
  throw Error{boost::trim_copy(fault) + ". Check the role and the token."};
}

/// `token_name` is all that differs between the answers of STS and of a container's endpoint.
AwsCredentials credentials_in(const boost::property_tree::ptree& tree, const char* token_name,
                              const std::string& server) {
  AwsCredentials found{tree.get("AccessKeyId", ""), tree.get("SecretAccessKey", ""), tree.get(token_name, "")};
  if (found.key.empty() || found.secret.empty() || (found.key + found.token).find_first_of("\r\n") != std::string::npos)
    throw Error{server + " answers with something else than credentials."};
  const auto now = WallClock::now();
  found.renew_at = now + renewal_margin;
  if (const auto expiry = parse_server_time(tree.get("Expiration", ""))) {
    found.expires_at = *expiry;
    found.renew_at = *expiry - std::min<WallClock::duration>(renewal_margin, (*expiry - now) / 2);
  }
  return found;
}

/// Plain HTTP would show the token to the network, so it is only for the machine itself and its container agent.
void check_container_url(const std::string& url) {
  const auto address = ServerAddress::parse(url, "http://127.0.0.1/credentials");
  const std::string& host = address.host;
  const bool loopback = host == "localhost" || host == "::1" ||
                        (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
  const bool agent = host == "169.254.170.2" || host == "169.254.170.23" || host == "fd00:ec2::23";
  if (address.scheme != "https" && !loopback && !agent)
    throw UsageError{"AWS_CONTAINER_CREDENTIALS_FULL_URI must use https, unless it is on this machine."};
}

}  // namespace

bool is_made_of(std::string_view name, std::string_view marks) {
  return !name.empty() && std::ranges::all_of(name, [&](unsigned char letter) {
    return std::isalnum(letter) != 0 || marks.find(static_cast<char>(letter)) != std::string_view::npos;
  });
}

std::shared_ptr<AwsLogin> AwsLogin::shared() {
  struct InUse {
    std::mutex mutex;
    std::weak_ptr<AwsLogin> login;
  };
  auto& in_use = per_process<InUse>();
  const std::scoped_lock lock{in_use.mutex};
  auto login = in_use.login.lock();
  if (!login) in_use.login = login = std::make_shared<AwsLogin>();
  return login;
}

AwsLogin::AwsLogin() : http_{environment_variable({"AWS_CA_BUNDLE"})} {
  const std::string named = environment_variable({"AWS_PROFILE"});
  const std::string name = named.empty() ? "default" : named;
  AwsProfile profile = read_profile(name);
  if (!named.empty() && profile.empty())
    throw UsageError{"AWS_PROFILE names the profile " + quote(name) + ", which neither file in ~/.aws has."};
  region_ = environment_variable({"AWS_REGION", "AWS_DEFAULT_REGION"}, profile["region"]);
  if (region_.empty()) region_ = "us-east-1";
  if (!is_made_of(region_, "-_"))
    throw UsageError{"AWS_REGION must be a name such as eu-west-1, not " + quote(region_)};
  s3_endpoint_ =
      checked_endpoint(environment_variable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}, profile["endpoint_url"]));
  sts_endpoint_ =
      checked_endpoint(environment_variable({"AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL"}, profile["endpoint_url"]));
  if (sts_endpoint_.empty())
    sts_endpoint_ = fmt::format("https://sts.{}.amazonaws.com{}", region_, region_.starts_with("cn-") ? ".cn" : "");

  current_ = {environment_variable({"AWS_ACCESS_KEY_ID"}), environment_variable({"AWS_SECRET_ACCESS_KEY"}),
              environment_variable({"AWS_SESSION_TOKEN"})};
  origin_ = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
  if (!current_.key.empty() && !current_.secret.empty()) return;
  current_ = {.renew_at = {}, .expires_at = {}};
  if (const std::string token_file = environment_variable({"AWS_WEB_IDENTITY_TOKEN_FILE"}); !token_file.empty()) {
    origin_ = "AWS_ROLE_ARN and AWS_WEB_IDENTITY_TOKEN_FILE";
    fetch_ = from_web_identity(environment_variable({"AWS_ROLE_ARN"}), token_file);
    return;
  }
  origin_ = "the profile " + quote(name);
  fetch_ = from_profile(name, 0);
  if (fetch_) return;
  origin_ = "the container's role";
  fetch_ = from_container();
  if (fetch_) return;
  throw UsageError{
      "a path in S3 needs credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give this process a "
      "profile, "
      "a web identity or a container's role."};
}

AwsLogin::Fetch AwsLogin::from_profile(const std::string& name, int depth) {
  constexpr int most_roles_in_a_chain = 8;
  AwsProfile profile = read_profile(name);
  const std::string role = profile["role_arn"];
  const std::string source = profile["source_profile"];
  Fetch own_keys = [name] {
    AwsProfile now = read_profile(name);
    // Tools replace a profile's keys before those expire.
    return AwsCredentials{now["aws_access_key_id"], now["aws_secret_access_key"], now["aws_session_token"],
                          WallClock::now() + renewal_margin};
  };
  if (profile.contains("web_identity_token_file")) return from_web_identity(role, profile["web_identity_token_file"]);
  if (!role.empty()) {
    Fetch caller;
    if (profile["credential_source"] == "EcsContainer") caller = from_container();
    else if (source == name) caller = own_keys;
    else if (!source.empty() && depth < most_roles_in_a_chain) caller = from_profile(source, depth + 1);
    if (!caller)
      throw UsageError{"the profile " + quote(name) + " has a role, and no source_profile with credentials."};
    std::string action = "AssumeRole";
    if (profile.contains("external_id")) action += "&ExternalId=" + url_escaped(profile["external_id"]);
    return [this, role, action, caller] { return ask_sts(role, action, caller()); };
  }
  if (profile.contains("aws_access_key_id")) return own_keys;
  if (profile.contains("credential_process") || profile.contains("sso_session") || profile.contains("sso_start_url")) {
    throw UsageError{"the profile " + quote(name) +
                     " logs in by a program or by single sign-on, which Weir cannot. Put its keys into the environment "
                     "with: aws configure export-credentials --format env"};
  }
  return nullptr;
}

AwsLogin::Fetch AwsLogin::from_web_identity(const std::string& role, const std::string& token_file) {
  if (role.empty()) throw UsageError{"a web identity needs a role. Set AWS_ROLE_ARN."};
  // The file is read each time, as its token is replaced too.
  return [this, role, token_file] {
    return ask_sts(role, "AssumeRoleWithWebIdentity&WebIdentityToken=" + url_escaped(read_token(token_file)));
  };
}

AwsLogin::Fetch AwsLogin::from_container() {
  const std::string relative = environment_variable({"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"});
  const std::string url = relative.empty() ? environment_variable({"AWS_CONTAINER_CREDENTIALS_FULL_URI"})
                                           : "http://169.254.170.2" + relative;
  if (url.empty()) return nullptr;
  check_container_url(url);
  return [this, url, token_file = environment_variable({"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"}),
          token = environment_variable({"AWS_CONTAINER_AUTHORIZATION_TOKEN"})] {
    HttpCall call{.url = url, .timeout = login_timeout};
    const std::string authorization = token_file.empty() ? token : read_token(token_file);
    if (!authorization.empty()) call.headers.push_back("Authorization: " + authorization);
    const HttpAnswer answer = http_.send(call);
    const std::string server = "the container's endpoint for credentials";
    check_answer(answer, server, {});
    return credentials_in(parse_json_answer(answer.body), "Token", server);
  };
}

/// `action` may be followed by its parameters.
AwsCredentials AwsLogin::ask_sts(const std::string& role, const std::string& action, const AwsCredentials& caller) {
  const std::string form =
      fmt::format("Action={}&Version=2011-06-15&RoleArn={}&RoleSessionName={}", action, url_escaped(role),
                  url_escaped(environment_variable({"AWS_ROLE_SESSION_NAME"}, "weir")));
  HttpCall call{.method = "POST",
                .url = sts_endpoint_ + '/',
                .headers = {"Content-Type: application/x-www-form-urlencoded"},
                .body = form,
                .timeout = login_timeout};
  if (!caller.key.empty()) call.signing = {fmt::format("aws:amz:{}:sts", region_), caller.key, caller.secret};
  if (!caller.token.empty()) call.headers.push_back("x-amz-security-token: " + caller.token);
  const HttpAnswer answer = http_.send(call);
  const auto xml = parse_xml_answer(answer.body);
  const std::string server = "STS at " + printable(sts_endpoint_);
  check_answer(answer, server, xml.get("ErrorResponse.Error.Code", ""));
  const std::string name = action.substr(0, action.find('&'));
  const boost::property_tree::ptree none;
  return credentials_in(xml.get_child(fmt::format("{0}Response.{0}Result.Credentials", name), none), "SessionToken",
                        server);
}

AwsCredentials AwsLogin::credentials() {
  const std::scoped_lock lock{mutex_};
  const auto now = WallClock::now();
  if (!fetch_ || now < current_.renew_at) return current_;
  try {
    current_ = fetch_();
  } catch (const TransientError&) {
    if (now >= current_.expires_at) throw;
    current_.renew_at = std::min(current_.expires_at, now + login_timeout);
  }
  return current_;
}

bool AwsLogin::renew() {
  const std::scoped_lock lock{mutex_};
  current_.renew_at = {};
  return fetch_ != nullptr;
}

}  // namespace weir::detail
