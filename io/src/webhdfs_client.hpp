#pragma once

#include <atomic>
#include <boost/property_tree/ptree.hpp>

#include "http_client.hpp"
#include "remote_files.hpp"

namespace weir::detail {

struct HdfsPath {
  /// Splits webhdfs://HOST:PORT[,HOST:PORT...]/PATH. With swebhdfs:// it uses TLS.
  explicit HdfsPath(const std::string& whole);

  /// For messages.
  std::string text;
  /// Each is such as http://HOST:PORT. One of them is active.
  std::vector<std::string> name_nodes;
  /// It starts with a slash.
  std::string path;
};

struct HdfsCall {
  std::string method = "GET";
  /// With its parameters, as in "OPEN&offset=0".
  std::string operation;
  /// It goes to the DataNode that the NameNode names.
  std::string_view body;
};

struct HdfsAnswer {
  bool missing = false;
  std::string body;

  boost::property_tree::ptree json() const;
};

/// Calls HDFS's HTTP interface, as the user that HADOOP_USER_NAME names or else as this process's. Safe from any
/// thread.
class WebHdfsClient {
public:
  explicit WebHdfsClient(WaitOutOutage wait_out);

  /// Throws TransientError if a later call may succeed, and Error for any other refusal but that of a missing file.
  HdfsAnswer send_once(const HdfsPath& path, const HdfsCall& call);
  /// For a call that can be repeated.
  HdfsAnswer send(const HdfsPath& path, const HdfsCall& call);
  void patiently(const HdfsPath& path, FunctionRef<void()> action) const;

private:
  HttpAnswer ask(const std::string& name_node, const HdfsPath& path, const HdfsCall& call);

  WaitOutOutage wait_out_;
  std::string user_;
  HttpClient http_;
  /// Which NameNode answered last.
  std::atomic<std::size_t> active_ = 0;
};

}  // namespace weir::detail
