#include "io/src/address.hpp"

#include "support.hpp"

namespace address_test {

using weir::detail::HostAndPort;
using weir::detail::ServerAddress;

TEST_CASE("HOST:PORT is cut at its last colon, and reads back as written") {
  const auto named = HostAndPort::parse("node-1:7400", "");
  CHECK(named.host == "node-1");
  CHECK(named.port == 7400);
  CHECK(HostAndPort::parse("[::1]:0", "").host == "::1");
  CHECK(HostAndPort::parse("::1:65535", "").text() == "[::1]:65535");
}

TEST_CASE("what is not HOST:PORT is refused with an example") {
  for (const std::string text :
       {"", "host", ":80", "host:", "host:65536", "host:-1", "host:80x", "host:80/", "[::1]"}) {
    const auto message = '"' + text + "\" is not an address. Write HOST:PORT, such as a:1.";
    CHECK_THROWS_WITH_AS(HostAndPort::parse(text, "a:1"), message.c_str(), weir::UsageError);
  }
}

TEST_CASE("an HTTP address may be copied from a browser") {
  CHECK(HostAndPort::parse_http("http://[::1]:8080/", "").text() == "[::1]:8080");
  CHECK(HostAndPort::parse_http("localhost:8080", "").text() == "localhost:8080");
  CHECK_FAILS_WITH(HostAndPort::parse_http("http://localhost/", ""), "\"http://localhost/\" is not an address");
  CHECK_FAILS_WITH(HostAndPort::parse_http("http://localhost:8080/page", ""), "is not an address");
}

TEST_CASE("a server's address has a login, a path and parameters, with escapes") {
  const auto server = ServerAddress::parse("postgresql://ann:p%40ss:w@[::1]:5433/my%20db?timeout=2s&ssl=a%26b", "");
  CHECK(server.scheme == "postgresql");
  CHECK(server.user == "ann");
  CHECK(server.password == "p@ss:w");
  CHECK(server.host == "::1");
  CHECK(server.port == 5433);
  CHECK(server.path == "my db");
  CHECK(server.timeout == 2s);
  CHECK((server.parameters == std::map<std::string, std::string>{{"ssl", "a&b"}}));
  CHECK(server.shown() == "postgresql://[::1]:5433/my db");
  CHECK(ServerAddress::parse("redis://cache", "").shown() == "redis://cache");
}

TEST_CASE("a wrong address of a server is never shown, since it may hold a password") {
  const auto refusal = [](std::string_view text) -> std::string {
    try {
      return ServerAddress::parse(text, "x://HOST").shown();
    } catch (const weir::UsageError& error) {
      return error.what();
    }
  };
  CHECK(refusal("ann:secret@host") == "the server's address has no scheme. Write it like x://HOST");
  CHECK(refusal("x://ann:secret") == "the server's address has a port that is not 1 to 65535. Write it like x://HOST");
  CHECK(refusal("x://ann:se?cret@host") ==
        "the server's address has an @ after a ?, which must be %40 or %3F in a value. Write it like x://HOST");
  CHECK(refusal("x://host?timeout=0s") ==
        "the server's address has a timeout that is not positive. Write it like x://HOST");
}

}  // namespace address_test
