#include "http_server.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <list>
#include <thread>

#include "io/src/address.hpp"
#include "weir/error.hpp"
#include "weir/run.hpp"

namespace weir {
namespace detail {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::uint32_t most_request_bytes = 8192;
constexpr std::size_t most_connections = 64;
constexpr std::chrono::seconds transfer_timeout{5};

tcp::resolver::results_type resolve(asio::io_context& io, std::string_view address) {
  const auto [host, port] = HostAndPort::parse_http(address, "127.0.0.1:8080");
  error_code error;
  auto endpoints = tcp::resolver{io}.resolve(host, std::to_string(port), error);
  if (error) throw Error{"cannot find " + quote(address) + ": " + error.message()};
  return endpoints;
}

class Connection : public std::enable_shared_from_this<Connection> {
public:
  explicit Connection(tcp::socket socket) : socket_{std::move(socket)}, deadline_{socket_.get_executor()} {
    parser_.header_limit(most_request_bytes);
    parser_.body_limit(most_request_bytes);
  }

  void serve(const HttpServer::Handler& handler, bool loopback) {
    limit_time();
    http::async_read(
        socket_, buffer_, parser_, [self = shared_from_this(), &handler, loopback](error_code error, std::size_t) {
          self->reading_ = false;
          self->deadline_.cancel();
          if (error == http::error::header_limit || error == http::error::body_limit)
            return self->send({error == http::error::body_limit ? 413U : 431U, "text/plain",
                               "A request's header and body may each have 8 KiB.\n"});
          if (error) return self->send({400, "text/plain", "This is not a whole HTTP request.\n"});
          const auto& request = self->parser_.get();
          const std::string target{request.target()};
          const bool from_page = request.count(http::field::origin) > 0 || request.count("Sec-Fetch-Site") > 0;
          handler({std::string{request.method_string()}, target.substr(0, target.find('?')), request.body(),
                   std::string{request[http::field::authorization]}, from_page, loopback,
                   std::string{request[http::field::host]}},
                  [self](HttpResponse response) {
                    asio::post(self->socket_.get_executor(),
                               [self, response = std::move(response)]() mutable { self->send(std::move(response)); });
                  });
        });
  }

  bool reading() const { return reading_; }

  void close() {
    error_code ignored;
    socket_.close(ignored);
    deadline_.cancel();
    reading_ = false;
  }

private:
  void limit_time() {
    deadline_.expires_after(transfer_timeout);
    deadline_.async_wait([self = shared_from_this()](error_code cancelled) {
      if (!cancelled) self->close();
    });
  }

  void send(HttpResponse given) {
    response_.result(given.status);
    response_.set(http::field::content_type, given.content_type);
    response_.set(http::field::cache_control, "no-store");
    response_.set("X-Content-Type-Options", "nosniff");
    response_.set("Content-Security-Policy", "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'");
    response_.keep_alive(false);
    response_.body() = std::move(given.body);
    response_.prepare_payload();
    if (parser_.get().method() == http::verb::head) response_.body().clear();
    limit_time();
    http::async_write(socket_, response_, [self = shared_from_this()](error_code error, std::size_t) {
      if (error || self->parser_.is_done()) return self->close();
      self->socket_.shutdown(tcp::socket::shutdown_send, error);
      self->reading_ = true;
      self->discard_input();
    });
  }

  /// Closing with input unread would reset the connection, and the client would never see why it was refused.
  void discard_input() {
    buffer_.clear();
    socket_.async_read_some(buffer_.prepare(most_request_bytes),
                            [self = shared_from_this()](error_code error, std::size_t) {
                              if (error) self->close();
                              else self->discard_input();
                            });
  }

  tcp::socket socket_;
  asio::steady_timer deadline_;
  boost::beast::flat_buffer buffer_;
  http::request_parser<http::string_body> parser_;
  http::response<http::string_body> response_;
  bool reading_ = true;
};

}  // namespace

class HttpServer::Listener {
public:
  Listener(const std::string& address, Handler handler) : handler_{std::move(handler)} {
    try {
      acceptor_ = tcp::acceptor{io_, resolve(io_, address).begin()->endpoint()};
    } catch (const boost::system::system_error& error) {
      throw Error{"cannot listen on " + quote(address) + ": " + error.code().message() +
                  ". Choose another address for --http."};
    }
    endpoint_ = acceptor_.local_endpoint();
    accept();
    thread_ = std::jthread{[this] { io_.run(); }};
  }

  ~Listener() {
    asio::post(io_, [this] {
      acceptor_.close();
      retry_.cancel();
      while (close_oldest_reader()) {
      }
    });
  }

  std::string address() const {
    const auto host = endpoint_.address().to_string();
    return (endpoint_.address().is_v6() ? '[' + host + ']' : host) + ':' + std::to_string(endpoint_.port());
  }

private:
  bool close_oldest_reader() {
    for (const auto& entry : connections_) {
      if (const auto connection = entry.lock(); connection && connection->reading()) {
        connection->close();
        return true;
      }
    }
    return false;
  }

  void accept() {
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      if (!acceptor_.is_open()) return;
      if (error) {
        retry_.expires_after(std::chrono::milliseconds{100});
        return retry_.async_wait([this](error_code) { accept(); });
      }
      connections_.remove_if([](const auto& entry) { return entry.expired(); });
      // Slow clients give way, so that they cannot keep a scrape out.
      if (connections_.size() < most_connections || close_oldest_reader()) {
        const auto connection = std::make_shared<Connection>(std::move(socket));
        connections_.push_back(connection);
        connection->serve(handler_, endpoint_.address().is_loopback());
      }
      accept();
    });
  }

  Handler handler_;
  asio::io_context io_;
  tcp::acceptor acceptor_{io_};
  asio::steady_timer retry_{io_};
  tcp::endpoint endpoint_;
  std::list<std::weak_ptr<Connection>> connections_;
  std::jthread thread_;
};

HttpServer::HttpServer(const std::string& address, Handler handler)
    : listener_{std::make_unique<Listener>(address, std::move(handler))} {}
HttpServer::~HttpServer() = default;
std::string HttpServer::address() const { return listener_->address(); }

HttpResponse http_call(const std::string& address, const HttpRequest& request, std::optional<Duration> timeout) {
  asio::io_context io;
  tcp::socket socket{io};
  error_code error;
  for (const auto& entry : resolve(io, address)) {
    socket = tcp::socket{io};
    error = asio::error::timed_out;
    socket.async_connect(entry.endpoint(), [&](error_code result) { error = result; });
    io.run_for(transfer_timeout);
    io.restart();
    if (!error || error == asio::error::timed_out) break;
  }
  http::request<http::string_body> message{http::string_to_verb(request.method), request.path, 11, request.body};
  message.set(http::field::host, HostAndPort::parse_http(address, "127.0.0.1:8080").text());
  if (!request.authorization.empty()) message.set(http::field::authorization, request.authorization);
  message.prepare_payload();
  if (!error) http::write(socket, message, error);
  boost::beast::flat_buffer buffer;
  http::response_parser<http::string_body> parser;
  parser.body_limit(std::uint64_t{1} << 30);
  if (!error) {
    error = asio::error::timed_out;
    http::async_read(socket, buffer, parser, [&](error_code result, std::size_t) { error = result; });
    io.run_for(timeout.value_or(std::chrono::years{1}));
  }
  if (error)
    throw Error{"no job answers at " + quote(address) + ": " + error.message() +
                ". Start the job with --http and that address."};
  return {parser.get().result_int(), {}, std::move(parser.get().body())};
}

}  // namespace detail

boost::asio::io_context& io_context() {
  struct Running {
    ~Running() { io.stop(); }

    boost::asio::io_context io;
    std::jthread thread{[this] {
      const auto keep_running = boost::asio::make_work_guard(io);
      io.run();
    }};
  };
  static Running running;
  return running.io;
}

}  // namespace weir
