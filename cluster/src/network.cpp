#include "network.hpp"

#include <openssl/ssl.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include "io/src/address.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

using boost::asio::ip::tcp;

tcp::resolver::results_type look_up(boost::asio::io_context& io, const NodeAddress& address) {
  boost::system::error_code unknown_host;
  return tcp::resolver{io}.resolve(address.host, std::to_string(address.port), unknown_host);
}

/// CAF would abort the process on one of these, at its first connection.
void check_certificates(const Options& options) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context{SSL_CTX_new(TLS_method()), SSL_CTX_free};
  const auto refuse = [](const std::string& flag, const std::string& path, const std::string& expected) {
    throw UsageError{flag + ": " + quote(path) + " cannot be read as " + expected +
                     ". scripts/certificates makes such files."};
  };
  if (SSL_CTX_use_certificate_chain_file(context.get(), options.tls_cert.c_str()) != 1)
    refuse("--tls-cert", options.tls_cert, "a PEM certificate");
  if (SSL_CTX_use_PrivateKey_file(context.get(), options.tls_key.c_str(), SSL_FILETYPE_PEM) != 1)
    refuse("--tls-key", options.tls_key, "that certificate's PEM key");
  if (SSL_CTX_load_verify_locations(context.get(), options.tls_ca.c_str(), nullptr) != 1)
    refuse("--tls-ca", options.tls_ca, "a PEM certificate");
}

}  // namespace

NodeAddress NodeAddress::parse(const std::string& text) {
  auto [host, port] = HostAndPort::parse(text, "127.0.0.1:7400");
  return {std::move(host), port};
}

std::string NodeAddress::text() const { return HostAndPort{host, port}.text(); }

bool NodeAddress::loopback() const {
  boost::asio::io_context io;
  const auto found = look_up(io, *this);
  return !found.empty() && std::all_of(found.begin(), found.end(),
                                       [](const auto& entry) { return entry.endpoint().address().is_loopback(); });
}

std::optional<std::string> NodeAddress::probe(Duration timeout) const {
  boost::asio::io_context io;
  for (const auto& entry : look_up(io, *this)) {
    tcp::socket socket{io};
    const auto connected = std::make_shared<bool>(false);
    socket.async_connect(entry.endpoint(), [connected](boost::system::error_code error) { *connected = !error; });
    io.restart();
    io.run_for(timeout);
    if (*connected) return socket.local_endpoint().address().to_string();
  }
  return std::nullopt;
}

void check_exposure(const Options& options, const NodeAddress& address) {
  if (options.tls_cert.empty() && !options.insecure && !address.loopback()) {
    throw UsageError{printable(address.text()) +
                     " is beyond loopback, and a node trusts whoever reaches its port. Give --tls-cert, --tls-key and "
                     "--tls-ca, or --insecure on a network that you trust."};
  }
}

void check_cluster_options(const Options& options) {
  const bool leads = !options.coordinator.empty();
  if (leads && !options.join.empty()) throw UsageError{"a node takes --coordinator or --join, not both."};
  if (!leads && (options.nodes != 1 || !options.etcd.empty()))
    throw UsageError{"--nodes and --etcd go with --coordinator."};
  if (!options.listen.empty() && options.join.empty()) throw UsageError{"--listen goes with --join."};
  if (options.nodes < 1 || options.nodes > 1024) throw UsageError{"--nodes must be from 1 to 1024."};
  if (!options.etcd.empty() && options.checkpoint_dir.empty())
    throw UsageError{"--etcd needs --checkpoint-dir, which is what a standby goes on from."};
  if (options.failure_timeout < Duration{100} || options.failure_timeout > std::chrono::hours{1})
    throw UsageError{"--failure-timeout must be from 100ms to 1h."};
  const int tls_files = !options.tls_cert.empty() + !options.tls_key.empty() + !options.tls_ca.empty();
  if (tls_files % 3 != 0) throw UsageError{"--tls-cert, --tls-key and --tls-ca go together."};
  if (tls_files > 0) check_certificates(options);
  auto addresses = options.join;
  addresses.insert(addresses.end(), {options.coordinator, options.listen});
  for (const auto& address : addresses) {
    if (!address.empty()) check_exposure(options, NodeAddress::parse(address));
  }
}

}  // namespace weir::detail
