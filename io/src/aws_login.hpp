#pragma once

#include <functional>

#include "http_client.hpp"

namespace weir::detail {

struct AwsCredentials {
  std::string key, secret, token;
  /// When they are to be fetched again. Those that expire are good for a while longer.
  std::chrono::system_clock::time_point renew_at = std::chrono::system_clock::time_point::max();
  std::chrono::system_clock::time_point expires_at = std::chrono::system_clock::time_point::max();
};

/// Who this process is to S3, found as Amazon's own clients do: from the environment's keys, a web identity, a profile,
/// or a container's endpoint. It contacts only addresses that the environment or the profile leads to.
/// Safe from any thread.
class AwsLogin {
public:
  /// Shared by all who use it at one time. Throws UsageError if there are no credentials to be found.
  static std::shared_ptr<AwsLogin> shared();
  AwsLogin();

  const std::string& region() const { return region_; }
  /// Empty for Amazon's own.
  const std::string& s3_endpoint() const { return s3_endpoint_; }
  /// Such as "the profile "default"", for messages.
  const std::string& origin() const { return origin_; }

  /// Throws TransientError if they have expired, and their server is away.
  AwsCredentials credentials();
  /// For credentials that S3 says have expired. False if there is no way to get others.
  bool renew();

private:
  using Fetch = std::function<AwsCredentials()>;

  Fetch from_profile(const std::string& name, int depth);
  Fetch from_web_identity(const std::string& role, const std::string& token_file);
  Fetch from_container();
  AwsCredentials ask_sts(const std::string& role, const std::string& action, const AwsCredentials& caller = {});

  std::string region_, s3_endpoint_, sts_endpoint_, origin_;
  HttpClient http_;
  /// Null for the environment's keys.
  Fetch fetch_;
  std::mutex mutex_;
  AwsCredentials current_;
};

/// Whether it is letters, digits and these marks, and not empty.
bool is_made_of(std::string_view name, std::string_view marks);

}  // namespace weir::detail
