#pragma once

#include <boost/property_tree/ptree.hpp>

#include "io/src/http_client.hpp"
#include "weir/options.hpp"

namespace weir::detail {

/// Calls etcd's JSON gateway. After a member has failed, the next call goes to the next one. For one thread at a time.
class EtcdClient {
public:
  /// The gateway leaves out fields that are zero or false.
  using Reply = boost::property_tree::ptree;

  explicit EtcdClient(const Options& options);

  /// Logs in first, if need be. Empty if it fails; then `failure` says why.
  Reply call(std::string_view route, const std::string& request, std::chrono::milliseconds timeout);

  std::size_t members() const { return urls_.size(); }
  /// As a sentence, with the member and a remedy.
  const std::string& failure() const { return failure_; }
  /// Whether waiting cannot cure the last failure, as with a wrong password.
  bool refused() const { return refused_; }

private:
  Reply send(std::string_view route, const std::string& request, std::chrono::milliseconds timeout);
  void note_failure(const HttpAnswer& answer);

  std::vector<std::string> urls_;
  std::size_t current_ = 0;
  /// The request that gives a token. Empty without a user.
  std::string login_;
  std::string token_;
  HttpClient http_;
  std::string failure_;
  bool refused_ = false;
};

}  // namespace weir::detail
