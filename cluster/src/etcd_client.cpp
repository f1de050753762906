#include "etcd_client.hpp"

#include <fmt/format.h>

#include <boost/property_tree/json_parser.hpp>
#include <sstream>

#include "formats/src/text.hpp"
#include "weir/error.hpp"
#include "weir/text_format.hpp"

namespace weir::detail {

EtcdClient::EtcdClient(const Options& options) {
  std::istringstream members{options.etcd};
  for (std::string listed; std::getline(members, listed, ',');) {
    std::string member{trim(listed)};
    while (member.ends_with('/')) member.pop_back();
    if (!member.empty()) urls_.push_back(member.find("://") == std::string::npos ? "http://" + member : member);
  }
  if (urls_.empty()) throw UsageError{"--etcd: give HOST:PORT, or several with commas between them."};
  if (options.etcd_user.empty()) return;
  login_ = fmt::format(R"({{"name":{},"password":{}}})", to_json(options.etcd_user), to_json(options.etcd_password));
}

EtcdClient::Reply EtcdClient::call(std::string_view route, const std::string& request,
                                   std::chrono::milliseconds timeout) {
  if (!login_.empty() && token_.empty()) {
    const auto began = std::chrono::steady_clock::now();
    token_ = send("auth/authenticate", login_, timeout).get("token", "");
    timeout -= std::chrono::ceil<std::chrono::milliseconds>(std::chrono::steady_clock::now() - began);
    if (token_.empty() || timeout.count() <= 0) return {};
  }
  return send(route, request, timeout);
}

EtcdClient::Reply EtcdClient::send(std::string_view route, const std::string& request,
                                   std::chrono::milliseconds timeout) {
  HttpCall call{.method = "POST",
                .url = fmt::format("{}/v3/{}", urls_[current_], route),
                .headers = {"Content-Type: application/json"},
                .body = request,
                .timeout = timeout};
  if (!token_.empty()) call.headers.push_back("Authorization: " + token_);
  const HttpAnswer answer = http_.send(call);
  refused_ = false;
  try {
    Reply reply;
    std::istringstream text{answer.body};
    boost::property_tree::read_json(text, reply);
    // A stream's error comes with the status 200.
    if (answer.status == 200 && reply.count("error") == 0) return reply;
  } catch (const boost::property_tree::ptree_error&) {
    // Whatever answered is not the gateway.
  }
  note_failure(answer);
  return {};
}

void EtcdClient::note_failure(const HttpAnswer& answer) {
  const auto says = [&](std::string_view words) { return answer.body.find(words) != std::string::npos; };
  const std::string member = printable(without_login(urls_[current_]));
  const auto refuse = [&](std::string_view why) {
    failure_ = fmt::format("etcd at {} {}.", member, why);
    refused_ = true;
  };
  if (answer.status == 404 && says("404 page not found")) {
    return refuse(
        "answers, but not in JSON. Start it with --enable-grpc-gateway=true, which is not the default when "
        "it is given a configuration file");
  }
  if (says("authentication failed")) return refuse("refuses the login. Check --etcd-user and --etcd-password");
  if (says("authentication is not enabled")) return refuse("has no logins. Leave --etcd-user out");
  if (says("user name is empty")) return refuse("asks for a login. Pass --etcd-user and --etcd-password");
  if (says("permission denied")) return refuse("does not let this user write the keys under /weir/. Grant that");

  failure_ = fmt::format(
      "etcd at {} does not answer: {}. Start it, or give the address of its client port.", member,
      answer.status == 0 ? answer.failure : fmt::format("status {}, {}", answer.status, quote(answer.body)));
  // Tokens expire, and a member that has been restarted knows none.
  if (answer.status == 401 || says("auth")) token_.clear();
  else current_ = (current_ + 1) % urls_.size();
}

}  // namespace weir::detail
