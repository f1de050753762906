#include "election.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <condition_variable>
#include <thread>

#include "etcd_client.hpp"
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

}  // namespace

class Election::Candidate {
public:
  Candidate(const Options& options, const std::string& name, std::function<void()> on_lost)
      : key_{in_base64("/weir/" + name + "/leader")},
        value_{in_base64(options.coordinator)},
        on_lost_{std::move(on_lost)},
        etcd_{options} {
    const auto deadline = now() + lease_length + etcd_patience * (etcd_.members() - 1);
    for (; !grant(); std::this_thread::sleep_for(campaign_pause)) {
      if (etcd_.refused() || now() >= deadline) throw Error{etcd_.failure()};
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
      const bool elected = leased && claim();
      if (etcd_.refused()) throw Error{etcd_.failure()};
      if (!elected || now() >= safe_until_) continue;
      keeper_ = std::jthread{[this](const std::stop_token& stop) { keep(stop); }};
      return true;
    }
    return false;
  }

private:
  static std::chrono::steady_clock::time_point now() { return std::chrono::steady_clock::now(); }

  EtcdClient::Reply call(std::string_view route, const std::string& request,
                         std::chrono::milliseconds timeout = etcd_patience) {
    return etcd_.call(route, request, timeout);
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
    for (bool renewed = true; lease_ != 0;) {
      const auto pause = renewed ? lease_renewal_pause : campaign_pause;
      stopped.wait_until(lock, stop, std::min(now() + pause, safe_until_), [] { return false; });
      if (stop.stop_requested()) return;
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(safe_until_ - now());
      if (left.count() <= 0) break;
      renewed = renew(std::min(left, etcd_patience));
    }
    lost_ = true;
    if (on_lost_ && !stop.stop_requested()) on_lost_();
  }

  const std::string key_;
  const std::string value_;
  const std::function<void()> on_lost_;
  // While `keeper_` runs, only it touches these three.
  EtcdClient etcd_;
  std::int64_t lease_ = 0;
  /// Counted from when a renewal was sent, so it is never later than etcd's own expiry.
  std::chrono::steady_clock::time_point safe_until_;
  std::atomic<bool> lost_ = false;
  std::jthread keeper_;
};

Election::Election(const Options& options, const std::string& name, std::function<void()> on_lost)
    : candidate_{std::make_unique<Candidate>(options, name, std::move(on_lost))} {}

Election::~Election() = default;

bool Election::campaign(const std::function<bool()>& give_up) { return candidate_->campaign(give_up); }

}  // namespace weir::detail
