#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/send.hpp>
#include <caf/typed_event_based_actor.hpp>
#include <latch>

#include "blocking_threads.hpp"
#include "caf_scheduling.hpp"
#include "core/src/threads.hpp"
#include "fused_actors.hpp"

namespace weir::detail {

/// CAF wants messages to be copyable, though it moves one that has a single receiver.
struct Envelope {
  explicit Envelope(std::size_t to = 0, Message content = {}) : place{to}, message{std::move(content)} {}
  Envelope(Envelope&&) = default;
  Envelope(const Envelope&) { std::abort(); }
  /// Among the host's actors.
  std::size_t place = 0;
  Message message;
};

}  // namespace weir::detail

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(weir::detail::Envelope)

namespace weir::detail {
namespace {

using TurnAtom = caf::atom_constant<caf::atom("turn")>;
using AlarmAtom = caf::atom_constant<caf::atom("alarm")>;
using Handle = caf::typed_actor<caf::reacts_to<Envelope>, caf::reacts_to<TurnAtom>, caf::reacts_to<AlarmAtom, Nanos>>;

/// The one CAF actor class. A turn is a message to itself, so all that came before is noted first.
class HostActor final : public Handle::base, public Resident {
public:
  HostActor(caf::actor_config& config, FusedActors* actors, const std::atomic<bool>* halted, std::size_t first_home)
      : Handle::base{config}, Resident{first_home}, actors_{*actors}, halted_{*halted} {}

  /// Gives the thread back after the messages at hand and one turn.
  resume_result resume(caf::execution_unit* thread, std::size_t) override {
    const std::size_t at_hand = mailbox().closed() || mailbox().blocked() ? 0 : mailbox().size();
    return Handle::base::resume(thread, at_hand + (turn_pending_ && at_hand > 0 ? 0 : 1));
  }

  behavior_type make_behavior() override {
    return {[this](Envelope& envelope) {
              actors_.receive(envelope.place, std::move(envelope.message));
              ask_for_turn();
            },
            [this](TurnAtom) { turn(); },
            [this](AlarmAtom, Nanos time) {
              if (time == alarm_) alarm_ = never;
              ask_for_turn();
            }};
  }

private:
  void ask_for_turn() {
    if (turn_pending_) return;
    turn_pending_ = true;
    send(this, TurnAtom::value);
  }

  void turn() {
    turn_pending_ = false;
    if (halted_) return;
    const auto next = actors_.turn();
    if (next.again) {
      ask_for_turn();
    } else if (next.wake_at < alarm_) {
      alarm_ = next.wake_at;
      delayed_send(this, std::chrono::microseconds{std::max<Nanos>(alarm_ - system_clock().steady(), 0) / 1000 + 1},
                   AlarmAtom::value, alarm_);
    }
  }

  FusedActors& actors_;
  const std::atomic<bool>& halted_;
  bool turn_pending_ = false;
  Nanos alarm_ = never;
};

struct Config : caf::actor_system_config {
  explicit Config(std::uint32_t threads) {
    module_factories.emplace_back(
        [](caf::actor_system& system) { return caf::scheduler::coordinator<HomeScheduling>::make(system, {}); });
    set("scheduler.max-threads", threads);

    set("logger.verbosity", caf::atom("quiet"));
  }
};

constexpr std::uint32_t least_blocking_threads = 64;

std::uint32_t background_threads(std::uint32_t threads) { return std::max(threads, 2U); }

class CafExecutor final : public Executor {
public:
  explicit CafExecutor(std::uint32_t threads)
      : config_{threads},
        system_{config_},
        background_{background_threads(threads)},
        transfer_threads_{background_threads(threads)},
        blocking_{std::max(least_blocking_threads, 2 * threads), halted_} {}

  ~CafExecutor() override {
    halted_ = true;
    blocking_.stop();
    for (const Host& host : hosts_) {
      if (host.handle) caf::anon_send_exit(host.handle, caf::exit_reason::user_shutdown);
    }
    system_.await_all_actors_done();
    background_.stop();
    background_.join();
    if (transfers_) transfers_->stop();
    if (transfers_) transfers_->join();
  }

  void start(const std::vector<Actor*>& actors) override {
    for (Actor* actor : actors) {
      strands_.push_back(boost::asio::make_strand(background_));
      Home home;
      if (actor != nullptr && actor->blocking()) {
        home.seat = &blocking_.add(*actor);
      } else if (actor != nullptr) {
        const auto first = actor->fused_with();
        home.host = first ? homes_[*first].host : &hosts_.emplace_back();
        home.place = home.host->actors.add(*actor);
      }
      homes_.push_back(home);
    }
    // Dealt out in turn, an operator's instances start on different threads.
    std::size_t dealt = 0;
    for (Host& host : hosts_)
      host.handle = system_.spawn<HostActor>(&host.actors, &halted_, dealt++ % system_.scheduler().num_workers());
    for (ActorId id = 0; id < actors.size(); ++id) {
      if (actors[id] != nullptr) send(id, id, message::Wake{});
    }
  }

  void send(ActorId from, ActorId to, Message message) override {
    const auto [seat, host, place] = homes_[to];
    if (seat != nullptr) BlockingThreads::send(*seat, std::move(message));
    else if (from != to && host->actors.is_caller()) host->actors.pass(place, std::move(message));
    else caf::anon_send(host->handle, Envelope{place, std::move(message)});
  }
  void offload(ActorId owner, std::function<void()> work) override {
    boost::asio::post(strands_[owner], std::move(work));
  }
  /// Most jobs never need these threads.
  void offload_transfer(ActorId owner, std::function<void()> work) override {
    const std::lock_guard lock{transfers_mutex_};
    if (!transfers_) {
      require_threads(transfer_threads_);
      transfers_.emplace(transfer_threads_);
    }
    const auto strand = transfer_strands_.try_emplace(owner, transfers_->get_executor()).first;
    boost::asio::post(strand->second, std::move(work));
  }
  void run() override { done_.wait(); }

  void halt() override {
    if (!halted_.exchange(true)) done_.count_down();
  }

private:
  using Strand = boost::asio::strand<boost::asio::thread_pool::executor_type>;

  struct Host {
    FusedActors actors;
    Handle handle;
  };
  /// An actor on this node has a seat or a host.
  struct Home {
    BlockingThreads::Seat* seat = nullptr;
    Host* host = nullptr;
    std::size_t place = 0;
  };

  std::atomic<bool> halted_{false};
  std::latch done_{1};
  Config config_;
  caf::actor_system system_;
  boost::asio::thread_pool background_;
  std::vector<Strand> strands_;
  std::uint32_t transfer_threads_;
  std::mutex transfers_mutex_;
  std::optional<boost::asio::thread_pool> transfers_;
  std::map<ActorId, Strand> transfer_strands_;
  BlockingThreads blocking_;
  std::deque<Host> hosts_;
  std::vector<Home> homes_;
};

}  // namespace

std::unique_ptr<Executor> caf_executor(std::uint32_t threads) {
  constexpr std::uint32_t cafs_own_threads = 3;
  require_threads(threads + background_threads(threads) + cafs_own_threads);
  return std::make_unique<CafExecutor>(threads);
}

}  // namespace weir::detail
