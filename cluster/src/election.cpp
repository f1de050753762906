#include "election.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <boost/property_tree/json_parser.hpp>
#include <condition_variable>
#include <sstream>
#include <thread>

#include "io/src/http_client.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

constexpr std::chrono::seconds lease_length{3};
constexpr std::chrono::milliseconds lease_renewal_pause{500};
constexpr std::chrono::milliseconds campaign_pause{100};
constexpr std::chrono::milliseconds etcd_patience{1000};

std::string in_base64(const std::string& bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return text;
}

std::string etcd_url(std::string endpoint) {
  while (endpoint.ends_with('/')) endpoint.pop_back();
  return endpoint.find("://") == std::string::npos ? "http://" + endpoint : endpoint;
}

}  // namespace

class Election::Candidate {
public:
  Candidate(std::string endpoint, const std::string& name, const std::string& candidate, std::function<void()> on_lost)
      : url_{etcd_url(std::move(endpoint))},
        key_{in_base64("/weir/" + name + "/leader")},
        value_{in_base64(candidate)},
        on_lost_{std::move(on_lost)} {
    for (const auto deadline = now() + lease_length; !grant(); std::this_thread::sleep_for(campaign_pause)) {
      if (gateway_missing_) {
        throw Error{
            fmt::format("etcd at {} answers, but not in JSON: {}. Start it with --enable-grpc-gateway=true, "
                        "which is not the default when it is given a configuration file.",
                        printable(without_login(url_)), failure_)};
      }
      if (now() >= deadline) {
        throw Error{fmt::format("etcd at {} does not answer: {}. Start it, or give the address of its client port.",
                                printable(without_login(url_)), failure_)};
      }
    }
  }

  ~Candidate() {
    keeper_.request_stop();
    if (keeper_.joinable()) keeper_.join();
    if (lease_ != 0) call("lease/revoke", fmt::format(R"({{"ID":"{}"}})", lease_));
  }

  bool campaign(const std::function<bool()>& give_up) {
    if (keeper_.joinable()) return !lost_;
    for (; !give_up(); std::this_thread::sleep_for(campaign_pause)) {
      const bool leased = lease_ == 0 ? grant() : renew(etcd_patience);
      if (!leased || !claim() || now() >= safe_until_) continue;
      keeper_ = std::jthread{[this](const std::stop_token& stop) { keep(stop); }};
      return true;
    }
    return false;
  }

private:
  using Reply = boost::property_tree::ptree;
  static std::chrono::steady_clock::time_point now() { return std::chrono::steady_clock::now(); }

  /// Empty if it fails; then `failure_` says why. The gateway leaves out fields that are zero or false.
  Reply call(std::string_view route, const std::string& request, std::chrono::milliseconds timeout = etcd_patience) {
    const auto answer = http_.send({.method = "POST",
                                    .url = fmt::format("{}/v3/{}", url_, route),
                                    .headers = {"Content-Type: application/json"},
                                    .body = request,
                                    .timeout = timeout});
    failure_ = answer.status == 0 ? answer.failure : fmt::format("status {}, {}", answer.status, quote(answer.body));
    gateway_missing_ = answer.status == 404 && answer.body.starts_with("404 page not found");
    if (answer.status != 200) return {};
    try {
      Reply reply;
      std::istringstream text{answer.body};
      boost::property_tree::read_json(text, reply);
      return reply;
    } catch (const boost::property_tree::ptree_error&) {
      return {};
    }
  }

  bool grant() {
    const auto asked = now();
    lease_ = call("lease/grant", fmt::format(R"({{"TTL":{}}})", lease_length.count())).get<std::int64_t>("ID", 0);
    safe_until_ = asked + lease_length;
    return lease_ != 0;
  }

  /// Forgets the lease if etcd says that it has expired.
  bool renew(std::chrono::milliseconds timeout) {
    const auto asked = now();
    const auto reply = call("lease/keepalive", fmt::format(R"({{"ID":"{}"}})", lease_), timeout);
    if (reply.count("result") == 0) return false;
    if (reply.get<std::int64_t>("result.TTL", 0) <= 0) lease_ = 0;
    safe_until_ = asked + lease_length;
    return lease_ != 0;
  }

  bool claim() {
    const auto reply =
        call("kv/txn", fmt::format(R"({{"compare":[{{"key":"{0}","target":"CREATE","create_revision":"0"}}],)"
                                   R"("success":[{{"request_put":{{"key":"{0}","value":"{1}","lease":"{2}"}}}}],)"
                                   R"("failure":[{{"request_range":{{"key":"{0}"}}}}]}})",
                                   key_, value_, lease_));
    // The key may be this candidate's already, from a claim whose answer was lost. An empty name is an array's item.
    return reply.get("succeeded", false) ||
           reply.get<std::int64_t>("responses..response_range.kvs..lease", 0) == lease_;
  }

  void keep(const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock{mutex};
    std::condition_variable_any stopped;
    while (lease_ != 0) {
      stopped.wait_until(lock, stop, std::min(now() + lease_renewal_pause, safe_until_), [] { return false; });
      if (stop.stop_requested()) return;
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(safe_until_ - now());
      if (left.count() <= 0) break;
      renew(std::min(left, etcd_patience));
    }
    lost_ = true;
    if (on_lost_ && !stop.stop_requested()) on_lost_();
  }

  const std::string url_;
  const std::string key_;
  const std::string value_;
  const std::function<void()> on_lost_;
  HttpClient http_;
  // While `keeper_` runs, only it touches these three.
  std::string failure_;
  bool gateway_missing_ = false;
  std::int64_t lease_ = 0;
  /// Counted from when a renewal was sent, so it is never later than etcd's own expiry.
  std::chrono::steady_clock::time_point safe_until_;
  std::atomic<bool> lost_ = false;
  std::jthread keeper_;
};

Election::Election(std::string endpoint, std::string name, std::string candidate, std::function<void()> on_lost)
    : candidate_{std::make_unique<Candidate>(std::move(endpoint), name, candidate, std::move(on_lost))} {}

Election::~Election() = default;

bool Election::campaign(const std::function<bool()>& give_up) { return candidate_->campaign(give_up); }

}  // namespace weir::detail
