#include "tcp_connection.hpp"

#include <linux/sockios.h>
#include <netinet/tcp.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

namespace weir::detail {

namespace asio = boost::asio;
using boost::system::error_code;

struct TcpConnection::Socket {
  asio::io_context io{1};
  asio::ip::tcp::socket stream{io};

  void close() {
    error_code ignored;
    stream.close(ignored);
  }

  void check(error_code error) {
    if (!error || error == asio::error::would_block) return;
    close();
    throw TransientError{error.message()};
  }

  /// Asio's blocking calls have no timeout, so this runs an asynchronous one. False if that is not done yet.
  bool run_for(Duration longest) {
    io.restart();
    io.run_for(longest);
    return io.stopped();
  }

  void wait(asio::socket_base::wait_type what, Duration longest) {
    stream.async_wait(what, [](error_code) {});
    if (run_for(longest)) return;
    stream.cancel();
    io.run();
  }

  /// Finds a server that vanished without a word in under a minute, where the system's default is two hours.
  void keep_alive() {
    error_code error;
    check(stream.set_option(asio::socket_base::keep_alive{true}, error));
    for (const auto& [option, value] : {std::pair{TCP_KEEPIDLE, 20}, {TCP_KEEPINTVL, 10}, {TCP_KEEPCNT, 3}})
      ::setsockopt(stream.native_handle(), IPPROTO_TCP, option, &value, sizeof value);
  }
};

ServerAddress tcp_address(std::string_view text) {
  auto server = ServerAddress::parse(text, "tcp://HOST:PORT");
  if (server.scheme != "tcp" || server.host.empty() || server.port == 0 || !server.parameters.empty())
    throw UsageError{"a TCP address is tcp://HOST:PORT, and takes no parameter but timeout."};
  return server;
}

TcpConnection::TcpConnection(ServerAddress server) : server_{std::move(server)}, socket_{std::make_unique<Socket>()} {}

TcpConnection::~TcpConnection() = default;

bool TcpConnection::is_open() const { return socket_->stream.is_open(); }

void TcpConnection::close() { socket_->close(); }

void TcpConnection::connect() {
  if (is_open()) return;
  error_code error;
  const auto endpoints =
      asio::ip::tcp::resolver{socket_->io}.resolve(server_.host, std::to_string(server_.port), error);
  socket_->check(error);
  asio::async_connect(socket_->stream, endpoints, [&](error_code result, const auto&) { error = result; });
  if (!socket_->run_for(server_.connect_timeout())) {
    // Cancelling would only move on to the host's next address.
    close();
    socket_->io.run();
    error = asio::error::timed_out;
  }
  socket_->check(error);
  socket_->check(socket_->stream.non_blocking(true, error));
  socket_->check(socket_->stream.set_option(asio::ip::tcp::no_delay{true}, error));
  socket_->keep_alive();
}

std::optional<std::size_t> TcpConnection::read(std::span<char> target) {
  error_code error;
  const auto count = socket_->stream.read_some(asio::buffer(target.data(), target.size()), error);
  if (error == asio::error::eof) return std::nullopt;
  socket_->check(error);
  return count;
}

void TcpConnection::wait_to_read(Duration longest) { socket_->wait(asio::socket_base::wait_read, longest); }

std::size_t TcpConnection::write(std::string_view bytes, Duration longest) {
  error_code error;
  auto count = socket_->stream.write_some(asio::buffer(bytes), error);
  if (error == asio::error::would_block) {
    socket_->wait(asio::socket_base::wait_write, longest);
    count = socket_->stream.write_some(asio::buffer(bytes), error);
  }
  socket_->check(error);
  return count;
}

std::size_t TcpConnection::unacknowledged() {
  int count = 0;
  if (::ioctl(socket_->stream.native_handle(), SIOCOUTQ, &count) != 0) throw_errno(server_.shown(), "query the socket");
  int failure = 0;
  socklen_t size = sizeof failure;
  // What was acknowledged has arrived, even if the server has closed since.
  if (count > 0) ::getsockopt(socket_->stream.native_handle(), SOL_SOCKET, SO_ERROR, &failure, &size);
  socket_->check({failure, boost::system::system_category()});
  return static_cast<std::size_t>(count);
}

}  // namespace weir::detail
