#include "webhdfs_client.hpp"

#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "address.hpp"
#include "answer_text.hpp"
#include "paths.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

std::string own_user_name() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> room{};
  ::getpwuid_r(::geteuid(), &entry, room.data(), room.size(), &found);
  return found != nullptr ? found->pw_name : "weir";
}

/// Java's name for why HDFS refused, and the first line of its message.
std::pair<std::string, std::string> hdfs_refusal(const HttpAnswer& answer) {
  const auto json = parse_json_answer(answer.body);
  const std::string message = json.get("RemoteException.message", "");
  return {json.get("RemoteException.exception", ""), printable(message.substr(0, message.find('\n')))};
}

/// A plain IOException is most often about DataNodes that are away.
bool passes_in_hdfs(const std::string& exception) {
  constexpr std::array passing{"StandbyException",     "RetriableException",          "SafeModeException",
                               "IOException",          "RecoveryInProgressException", "AlreadyBeingCreatedException",
                               "ConnectException",     "BlockMissingException",       "EOFException",
                               "LeaseExpiredException"};
  return std::ranges::count(passing, exception) > 0;
}

}  // namespace

HdfsPath::HdfsPath(const std::string& whole)
    : text{printable(without_login(whole.substr(0, whole.find('/', whole.find("://") + 3))))} {
  const std::string plain = plain_spelling(whole);
  const std::size_t first_host = scheme_of(plain).size() + 3;
  const std::size_t slash = std::min(plain.find('/', first_host), plain.size());
  path = slash < plain.size() ? plain.substr(slash) : "/";
  text += printable(path);
  std::istringstream hosts{plain.substr(first_host, slash - first_host)};
  if (hosts.view().find('@') != std::string_view::npos) throw UsageError{text + ": give the user in HADOOP_USER_NAME."};
  const bool secure = scheme_of(plain) == "swebhdfs";
  for (std::string host; std::getline(hosts, host, ',');) {
    if (host.find(':') == std::string::npos) host += secure ? ":9871" : ":9870";
    name_nodes.push_back((secure ? "https://" : "http://") + HostAndPort::parse(host, "namenode:9870").text());
  }
  if (name_nodes.empty()) throw UsageError{text + " names no server. Write webhdfs://NAMENODE:9870/PATH."};
}

boost::property_tree::ptree HdfsAnswer::json() const { return parse_json_answer(body); }

WebHdfsClient::WebHdfsClient(WaitOutOutage wait_out)
    : wait_out_{std::move(wait_out)}, user_{environment_variable({"HADOOP_USER_NAME"}, own_user_name())} {}

HttpAnswer WebHdfsClient::ask(const std::string& name_node, const HdfsPath& path, const HdfsCall& call) {
  constexpr long temporary_redirect = 307;
  HttpCall http{.method = call.method,
                .url = fmt::format("{}/webhdfs/v1{}?op={}&user.name={}", name_node, url_escaped_path(path.path),
                                   call.operation, url_escaped(user_)),
                .headers = {"Content-Type: application/octet-stream", "Expect:", "X-XSRF-HEADER: weir"}};
  HttpAnswer answer = http_.send(http);
  if (answer.status != temporary_redirect) return answer;
  http.url = answer.headers["location"];
  http.body = call.body;
  if (name_node.starts_with("https:") && !http.url.starts_with("https:"))
    throw Error{path.text + ": the NameNode names a DataNode without TLS."};
  answer = http_.send(http);
  if (answer.status == 0)
    answer.failure = fmt::format("{}, for the DataNode {}", answer.failure,
                                 printable(http.url.substr(0, http.url.find("/webhdfs"))));
  return answer;
}

HdfsAnswer WebHdfsClient::send_once(const HdfsPath& path, const HdfsCall& call) {
  const std::size_t node = active_ % path.name_nodes.size();
  HttpAnswer answer = ask(path.name_nodes[node], path, call);
  if (answer.status >= 200 && answer.status < 300) return {.body = std::move(answer.body)};
  const auto [exception, message] = hdfs_refusal(answer);
  if (exception == "FileNotFoundException") return {.missing = true};
  std::string fault = fmt::format("{}: HDFS at {} ", path.text, path.name_nodes[node]);
  if (answer.status == 0) fault += "does not answer: " + answer.failure;
  else if (exception.empty()) fault += fmt::format("answers with status {}", answer.status);
  else
    fault +=
        fmt::format("refuses: {}: {}", printable(exception), message.substr(0, message.find_last_not_of(". ") + 1));
  if (answer.status == 0 || exception == "StandbyException") active_ = node + 1;
  if (answer.is_transient() || passes_in_hdfs(exception)) throw TransientError{fault};
  if (exception == "AccessControlException") throw Error{fault + ". HADOOP_USER_NAME says who Weir is to HDFS."};
  if (answer.status == 401) throw Error{fault + ". It wants a login such as Kerberos, which Weir lacks."};
  throw Error{fault + (exception.empty() ? ". The port must be that of the NameNode's web page, such as 9870." : ".")};
}

HdfsAnswer WebHdfsClient::send(const HdfsPath& path, const HdfsCall& call) {
  HdfsAnswer answer;
  patiently(path, [&] { answer = send_once(path, call); });
  return answer;
}

void WebHdfsClient::patiently(const HdfsPath& path, FunctionRef<void()> action) const {
  call_patiently(wait_out_, "HDFS at " + path.name_nodes[0], [&] {
    // One NameNode that is away or on standby is no outage.
    for (std::size_t left = path.name_nodes.size() - 1; left > 0; --left) {
      try {
        return action();
      } catch (const TransientError& error) {
        log(LogLevel::debug, error.what());
      }
    }
    action();
  });
}

}  // namespace weir::detail
