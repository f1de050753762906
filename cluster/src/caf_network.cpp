#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/io/middleman.hpp>
#include <caf/openssl/manager.hpp>
#include <caf/openssl/publish.hpp>
#include <caf/scoped_actor.hpp>
#include <caf/send.hpp>
#include <map>
#include <mutex>

#include "caf_tls.hpp"
#include "network.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

struct NetworkConfig : caf::actor_system_config {
  explicit NetworkConfig(const Options& options) {
    set("scheduler.policy", caf::atom("sharing"));
    set("scheduler.max-threads", 1);
    set("logger.verbosity", caf::atom("quiet"));
    set("middleman.workers", 0);
    // Only with both is a frozen peer noticed.
    set("middleman.heartbeat-interval", caf::timespan{options.failure_timeout / 6});
    set("middleman.connection-timeout", caf::timespan{options.failure_timeout});
    load<caf::io::middleman>();
    if (!options.tls_cert.empty()) use_tls(*this, options);
  }
};

/// One published actor per node. Handles are never passed on, because CAF would route through the node that did so.
/// Frames are strings, which CAF copies in one piece.
class CafNetwork final : public Network {
public:
  CafNetwork(const Options& options, Handlers handlers)
      : handlers_{std::move(handlers)},
        timeout_{options.failure_timeout},
        secure_{!options.tls_cert.empty()},
        config_{options},
        system_{config_},
        // Not a capture: CAF dereferences a null pointer when it spawns a function that has no arguments.
        port_{system_.spawn([](caf::event_based_actor* self, CafNetwork* own) { return own->serve(self); }, this)} {}

  ~CafNetwork() override {
    caf::anon_send_exit(port_, caf::exit_reason::user_shutdown);
    system_.await_all_actors_done();
    peers_.clear();
    port_ = nullptr;
  }

  NodeAddress listen(const NodeAddress& address) override {
    constexpr bool reuse_address = true;
    const auto port = secure_ ? caf::openssl::publish(port_, address.port, address.host.c_str(), reuse_address)
                              : system_.middleman().publish(port_, address.port, address.host.c_str(), reuse_address);
    if (!port)
      throw Error{"cannot listen on " + printable(address.text()) +
                  ". Check that the address is this machine's, and that the port is free."};
    return {address.host, *port};
  }

  std::optional<PeerId> connect(const NodeAddress& address) override {
    std::optional<PeerId> id;
    // Not remote_actor(), which would wait for ever on a frozen peer.
    const caf::scoped_actor self{system_};
    self->request(secure_ ? system_.openssl_manager().actor_handle() : system_.middleman().actor_handle(), timeout_,
                  caf::connect_atom::value, address.host, address.port)
        .receive(
            [&](const caf::node_id&, const caf::strong_actor_ptr& remote, const std::set<std::string>&) {
              if (remote) id = id_of(caf::actor_cast<caf::actor>(remote));
            },
            [](const caf::error&) {});
    return id;
  }

  void send(PeerId peer, std::string frame) override {
    std::unique_lock lock{mutex_};
    const auto found = peers_.find(peer);
    if (found == peers_.end()) return;
    const auto receiver = found->second;
    lock.unlock();
    caf::send_as(port_, receiver, std::move(frame));
  }

private:
  PeerId id_of(const caf::actor& remote) {
    const std::lock_guard lock{mutex_};
    const auto [entry, added] = ids_.try_emplace(remote.address(), next_id_);
    if (added) {
      peers_[next_id_++] = remote;
      caf::anon_send(port_, caf::link_atom::value, remote);
    }
    return entry->second;
  }

  void on_down(const caf::actor_addr& remote) {
    std::unique_lock lock{mutex_};
    const auto entry = ids_.extract(remote);
    if (!entry) return;
    peers_.erase(entry.mapped());
    lock.unlock();
    handlers_.on_lost(entry.mapped());
  }

  caf::behavior serve(caf::event_based_actor* self) {
    self->set_default_handler(caf::drop);
    self->set_error_handler([](caf::error&) {});
    self->set_down_handler([this](const caf::down_msg& down) { on_down(down.source); });
    return {[this, self](const std::string& frame) {
              if (self->current_sender())
                handlers_.on_frame(id_of(caf::actor_cast<caf::actor>(self->current_sender())), frame);
            },
            [self](caf::link_atom, const caf::actor& remote) { self->monitor(remote); }};
  }

  Handlers handlers_;
  Duration timeout_;
  bool secure_;
  NetworkConfig config_;
  caf::actor_system system_;
  std::mutex mutex_;
  std::map<caf::actor_addr, PeerId> ids_;
  std::map<PeerId, caf::actor> peers_;
  PeerId next_id_ = no_peer + 1;
  caf::actor port_;
};

}  // namespace

std::unique_ptr<Network> caf_network(const Options& options, Network::Handlers handlers) {
  return std::make_unique<CafNetwork>(options, std::move(handlers));
}

}  // namespace weir::detail
