#include "address.hpp"

#include <fmt/format.h>

#include <charconv>

#include "weir/error.hpp"

namespace weir::detail {
namespace {

/// Returns what comes before the first `separator`, or all if there is none, and leaves what comes after it.
std::string_view cut(std::string_view& text, std::string_view separator) {
  const auto before = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(before.size() + separator.size(), text.size()));
  return before;
}

template <class Integer>
bool read_whole(std::string_view text, Integer& value, int base) {
  const char* const end = text.data() + text.size();
  return std::from_chars(text.data(), end, value, base) == std::from_chars_result{end, {}};
}

std::optional<std::uint16_t> read_port(std::string_view text) {
  std::uint16_t port = 0;
  return read_whole(text, port, 10) ? std::optional{port} : std::nullopt;
}

std::string host_as_written(const std::string& host) {
  return host.find(':') == std::string::npos ? host : '[' + host + ']';
}

std::optional<HostAndPort> read_host_and_port(std::string_view text) {
  const auto colon = text.rfind(':');
  if (colon == 0 || colon == std::string_view::npos) return std::nullopt;
  const auto port = read_port(text.substr(colon + 1));
  if (!port) return std::nullopt;
  auto host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return HostAndPort{std::string{host}, *port};
}

UsageError not_an_address(std::string_view text, std::string_view example) {
  return UsageError{fmt::format("{} is not an address. Write HOST:PORT, such as {}.", quote(text), example)};
}

}  // namespace

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    std::uint8_t byte = 0;
    const bool escape = text[i] == '%' && i + 2 < text.size() && read_whole(text.substr(i + 1, 2), byte, 16);
    plain += escape ? static_cast<char>(byte) : text[i];
    if (escape) i += 2;
  }
  return plain;
}

HostAndPort HostAndPort::parse(std::string_view text, std::string_view example) {
  const auto address = read_host_and_port(text);
  if (!address) throw not_an_address(text, example);
  return *address;
}

HostAndPort HostAndPort::parse_http(std::string_view text, std::string_view example) {
  constexpr std::string_view scheme = "http://";
  constexpr std::size_t most_port_digits = 5;
  auto bare = text.substr(text.starts_with(scheme) ? scheme.size() : 0);
  if (bare.ends_with('/')) bare.remove_suffix(1);
  const auto address = read_host_and_port(bare);
  if (!address || bare.substr(bare.rfind(':') + 1).size() > most_port_digits) throw not_an_address(text, example);
  return *address;
}

std::string HostAndPort::text() const { return fmt::format("{}:{}", host_as_written(host), port); }

ServerAddress ServerAddress::parse(std::string_view text, std::string_view example) {
  const auto wrong = [&](std::string_view cause) {
    return UsageError{fmt::format("the server's address {}. Write it like {}", cause, example)};
  };
  ServerAddress address;
  if (text.find("://") == std::string_view::npos) throw wrong("has no scheme");
  address.scheme = cut(text, "://");
  auto place = cut(text, "?");
  // Guessing which of the two is part of a password could show the rest of it as the host.
  if (text.find('@') != std::string_view::npos) throw wrong("has an @ after a ?, which must be %40 or %3F in a value");
  if (const auto at = place.rfind('@'); at != std::string_view::npos && !place.starts_with('/')) {
    auto login = place.substr(0, at);
    address.user = percent_decoded(cut(login, ":"));
    address.password = percent_decoded(login);
    place.remove_prefix(at + 1);
  }
  auto server = cut(place, "/");
  address.path = percent_decoded(place);
  if (server.starts_with('[')) {
    address.host = cut(server, "]").substr(1);
    cut(server, ":");
  } else {
    address.host = percent_decoded(cut(server, ":"));
  }
  if (!server.empty()) {
    const auto port = read_port(server);
    if (!port) throw wrong("has a port that is not 1 to 65535");
    address.port = *port;
  }
  while (!text.empty()) {
    auto value = cut(text, "&");
    const auto name = percent_decoded(cut(value, "="));
    if (name == "timeout") address.timeout = parse_duration(value);
    else address.parameters[name] = percent_decoded(value);
  }
  if (address.timeout <= Duration::zero()) throw wrong("has a timeout that is not positive");
  return address;
}

std::string ServerAddress::shown() const {
  const auto server = port == 0 ? host_as_written(host) : HostAndPort{host, port}.text();
  return printable(fmt::format("{}://{}{}", scheme, server, path.empty() ? "" : '/' + path));
}

}  // namespace weir::detail
