#pragma once

#include <memory>
#include <span>

#include "io/src/address.hpp"
#include "weir/error.hpp"

namespace weir::detail {

/// Throws UsageError unless `text` is tcp://HOST:PORT.
ServerAddress tcp_address(std::string_view text);

/// A client's socket. When the connection fails, a call closes it and throws TransientError.
class TcpConnection {
public:
  explicit TcpConnection(ServerAddress server);
  ~TcpConnection();

  const ServerAddress& server() const { return server_; }
  bool is_open() const;
  /// Does nothing if it is open.
  void connect();
  void close();

  /// Takes what has arrived, without waiting. Unset once the server has sent all that it will.
  std::optional<std::size_t> read(std::span<char> target);
  void wait_to_read(Duration longest);

  /// Returns how many bytes were taken: none if there was no room for `longest`.
  std::size_t write(std::string_view bytes, Duration longest);
  /// How many of the bytes written the server's machine has yet to acknowledge.
  std::size_t unacknowledged();

private:
  struct Socket;

  ServerAddress server_;
  std::unique_ptr<Socket> socket_;
};

}  // namespace weir::detail
