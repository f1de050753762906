// CAF 0.17 never empties OpenSSL's error queue, which all connections of a thread share. After one has failed,
// SSL_get_error takes another's "try again" for a failure too, so any caller could break the cluster's connections.
// CAF does not show its SSL objects, so they are reached through OpenSSL's own callbacks.
#include "caf_tls.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <caf/actor_system_config.hpp>
#include <caf/openssl/manager.hpp>
#include <caf/thread_hook.hpp>

#include "weir/error.hpp"

namespace weir::detail {
namespace {

/// The process's other users of OpenSSL are left as they are.
thread_local bool on_network_thread = false;

struct MarkNetworkThreads final : caf::thread_hook {
  void init(caf::actor_system&) override {}
  void thread_started() override { on_network_thread = true; }
  void thread_terminates() override {}
};

long forget_errors_on_retry(BIO* socket, int call, const char*, std::size_t, int, long, int result, std::size_t*) {
  const bool transferred = call == (BIO_CB_READ | BIO_CB_RETURN) || call == (BIO_CB_WRITE | BIO_CB_RETURN);
  if (transferred && BIO_should_retry(socket) != 0) ERR_clear_error();
  return result;
}

void on_new_connection(void* connection, void*, CRYPTO_EX_DATA*, int, long, void*) {
  if (!on_network_thread) return;
  // It has no socket until its handshake starts.
  SSL_set_info_callback(static_cast<SSL*>(connection), [](const SSL* ssl, int event, int) {
    if (event == SSL_CB_HANDSHAKE_START) BIO_set_callback_ex(SSL_get_rbio(ssl), forget_errors_on_retry);
  });
}

}  // namespace

void use_tls(caf::actor_system_config& config, const Options& options) {
  static const int registered = SSL_get_ex_new_index(0, nullptr, on_new_connection, nullptr, nullptr);
  if (registered < 0) throw Error{"OpenSSL did not start."};
  config.add_thread_hook<MarkNetworkThreads>();
  config.openssl_certificate = options.tls_cert;
  config.openssl_key = options.tls_key;
  config.openssl_cafile = options.tls_ca;
  config.load<caf::openssl::manager>();
}

}  // namespace weir::detail
