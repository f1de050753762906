#pragma once

#include <boost/property_tree/ptree.hpp>

#include "aws_login.hpp"
#include "remote_files.hpp"

namespace weir::detail {

struct S3Path {
  /// Splits s3://BUCKET/KEY. Empty parts of the key are dropped, as a file system drops them.
  explicit S3Path(const std::string& path);
  /// For messages.
  std::string text() const;

  std::string bucket;
  std::string key;
};

struct S3Call {
  std::string method = "GET";
  /// The call is on the bucket, and the key only appears in messages.
  bool on_bucket = false;
  /// Sorted, because libcurl 7.88 signs the query as it is written.
  std::map<std::string, std::string> query;
  std::vector<std::string> headers;
  std::string_view body;
  /// S3's codes for the refusals that the caller handles, such as "NoSuchKey".
  std::vector<std::string_view> expected;
  /// One short try, for tidying up.
  bool once = false;
};

struct S3Answer {
  HttpAnswer http;
  /// Empty, or one of the call's `expected`.
  std::string refusal;

  /// The body; an empty tree if it is not XML.
  boost::property_tree::ptree xml() const;
};

/// Signs and sends calls to the S3 that `AwsLogin` finds. Safe from any thread.
class S3Client {
public:
  explicit S3Client(WaitOutOutage wait_out);

  /// Retries after transient faults, and then throws a TransientError. Other refusals throw an Error.
  S3Answer send(const S3Path& path, const S3Call& call);

private:
  std::string bucket_url(const std::string& bucket) const;
  HttpCall signed_call(const S3Path& path, const S3Call& call) const;
  S3Answer send_once(const S3Path& path, const S3Call& call);

  WaitOutOutage wait_out_;
  std::shared_ptr<AwsLogin> login_ = AwsLogin::shared();
  HttpClient http_;
};

}  // namespace weir::detail
