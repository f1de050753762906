#pragma once

#include <atomic>
#include <map>
#include <memory>

#include "weir/instance_context.hpp"

namespace weir::detail {

/// SCHEME://[USER[:PASSWORD]@]HOST[:PORT][/PATH][?NAME=VALUE&...], with percent escapes decoded.
struct ServerAddress {
  std::string scheme, user, password, host;
  /// Zero if there is none.
  std::uint16_t port = 0;
  std::string path;
  /// All but `timeout`.
  std::map<std::string, std::string> parameters;
  /// For one call to a server that is connected.
  Duration timeout{30'000};

  /// Throws a UsageError that shows `example`, and never `text`, which may hold a password.
  static ServerAddress parse(std::string_view text, std::string_view example);

  /// Without user, password and parameters: the only form for messages and names.
  std::string shown() const;
  Duration connect_timeout() const { return std::min(timeout, Duration{5000}); }
};

/// Tells a wrong address from a server that is away, by whether any copy of it has ever connected.
class FirstContact {
public:
  /// If `connect` throws TransientError, that is an Error for a server never reached, and else is waited out.
  void make(InstanceContext& context, const ServerAddress& server, FunctionRef<void()> connect) const;

private:
  std::shared_ptr<std::atomic<bool>> reached_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace weir::detail
