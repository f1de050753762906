#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>

#include "weir/time.hpp"

// The addresses that users write, in their two forms. In both, an IPv6 host may stand in brackets.
namespace weir::detail {

/// HOST:PORT, where one of Weir's own processes listens.
struct HostAndPort {
  /// Without brackets.
  std::string host;
  std::uint16_t port = 0;

  /// Throws a UsageError that shows `text` and `example`.
  static HostAndPort parse(std::string_view text, std::string_view example);
  /// The same, but it may also be written as a browser shows it: http://HOST:PORT/.
  static HostAndPort parse_http(std::string_view text, std::string_view example);

  std::string text() const;
};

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

/// With each escape such as %2F as its byte.
std::string percent_decoded(std::string_view text);

}  // namespace weir::detail
