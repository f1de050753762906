#pragma once

#include "weir/detail/server_address.hpp"
#include "weir/files.hpp"
#include "weir/sink.hpp"

namespace weir {

/// How `tcp_source` reads.
struct TcpSourceOptions {
  TextFormat format;
  /// Whether to connect again when the server closes the connection, which otherwise ends the stream.
  bool follow = false;
};

namespace detail {

struct TcpSinkSpec {
  std::string address;

  std::function<std::unique_ptr<AnySink>()> for_type(const RecordType& type) const;
};

class TcpSourceBase : public AnySource {
public:
  TcpSourceBase(const std::string& address, TcpSourceOptions options, const RecordType& type);

  Traits traits() const override { return {.replayable = false}; }
  std::vector<std::string> splits(const SplitRequest& /*request*/) override { return {"connection"}; }
  void start(InstanceContext& context) override { context_ = &context; }
  std::unique_ptr<AnyReader> open_reader(const std::string& split, const std::string& position) override;

private:
  ServerAddress server_;
  FirstContact contact_;
  TcpSourceOptions options_;
  RecordType type_;
  InstanceContext* context_ = nullptr;
};

template <class T>
struct TcpSource final : TcpSourceBase {
  using Record = T;
  using TcpSourceBase::TcpSourceBase;
};

}  // namespace detail

/// Connects to tcp://HOST:PORT and reads a JSON record from each line, or for std::string the line itself.
/// It cannot replay: a crash loses what came after the last checkpoint.
template <class T>
detail::TcpSource<T> tcp_source(const std::string& address, TcpSourceOptions options = {}) {
  return {address, std::move(options), detail::described_record_type<T>()};
}

/// Connects each instance to tcp://HOST:PORT and writes a JSON line for each record.
/// Each line reaches the server's machine at least once.
inline detail::TcpSinkSpec tcp_sink(std::string address) { return {std::move(address)}; }

}  // namespace weir
