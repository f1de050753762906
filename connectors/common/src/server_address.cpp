#include "weir/detail/server_address.hpp"

#include <fmt/format.h>

#include <charconv>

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

std::string unescape(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    std::uint8_t byte = 0;
    const bool escape = text[i] == '%' && i + 2 < text.size() && read_whole(text.substr(i + 1, 2), byte, 16);
    plain += escape ? static_cast<char>(byte) : text[i];
    if (escape) i += 2;
  }
  return plain;
}

}  // namespace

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
    address.user = unescape(cut(login, ":"));
    address.password = unescape(login);
    place.remove_prefix(at + 1);
  }
  auto server = cut(place, "/");
  address.path = unescape(place);
  if (server.starts_with('[')) {
    address.host = cut(server, "]").substr(1);
    cut(server, ":");
  } else {
    address.host = unescape(cut(server, ":"));
  }
  if (!server.empty() && !read_whole(server, address.port, 10)) throw wrong("has a port that is not 1 to 65535");
  while (!text.empty()) {
    auto value = cut(text, "&");
    const auto name = unescape(cut(value, "="));
    if (name == "timeout") address.timeout = parse_duration(value);
    else address.parameters[name] = unescape(value);
  }
  if (address.timeout <= Duration::zero()) throw wrong("has a timeout that is not positive");
  return address;
}

std::string ServerAddress::shown() const {
  return printable(fmt::format("{}://{}{}{}", scheme, host.find(':') == std::string::npos ? host : '[' + host + ']',
                               port == 0 ? "" : fmt::format(":{}", port), path.empty() ? "" : '/' + path));
}

void FirstContact::make(InstanceContext& context, const ServerAddress& server, FunctionRef<void()> connect) const {
  context.retry(server.shown(), [&] {
    try {
      connect();
    } catch (const TransientError& error) {
      if (*reached_) throw;
      throw Error{
          fmt::format("{}: {}.\nCheck the address and login, and that the server runs.", server.shown(), error.what())};
    }
  });
  *reached_ = true;
}

}  // namespace weir::detail
