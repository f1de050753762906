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
#include "executor.hpp"

namespace weir::detail {

/// CAF wants messages to be copyable, though it moves one that has a single receiver.
struct Envelope {
  explicit Envelope(Message content = {}) : message{std::move(content)} {}
  Envelope(Envelope&&) = default;
  Envelope(const Envelope&) { std::abort(); }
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
  HostActor(caf::actor_config& config, Actor* actor, const std::atomic<bool>* halted, std::size_t first_home)
      : Handle::base{config}, Resident{first_home}, actor_{*actor}, halted_{*halted} {}

  /// Gives the thread back after the messages at hand and one turn.
  resume_result resume(caf::execution_unit* thread, std::size_t) override {
    const std::size_t at_hand = mailbox().closed() || mailbox().blocked() ? 0 : mailbox().size();
    return Handle::base::resume(thread, at_hand + (turn_pending_ && at_hand > 0 ? 0 : 1));
  }

  behavior_type make_behavior() override {
    return {[this](Envelope& envelope) {
              actor_.receive(std::move(envelope.message));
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
    const auto next = actor_.turn();
    if (next.again) {
      ask_for_turn();
    } else if (next.wake_at < alarm_) {
      alarm_ = next.wake_at;
      delayed_send(this, std::chrono::microseconds{std::max<Nanos>(alarm_ - system_clock().steady(), 0) / 1000 + 1},
                   AlarmAtom::value, alarm_);
    }
  }

  Actor& actor_;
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
    for (const auto& handle : handles_) {
      if (handle) caf::anon_send_exit(handle, caf::exit_reason::user_shutdown);
    }
    system_.await_all_actors_done();
    background_.stop();
    background_.join();
    if (transfers_) transfers_->stop();
    if (transfers_) transfers_->join();
  }

  void start(const std::vector<Actor*>& actors) override {
    // Dealt out in turn, an operator's instances start on different threads.
    std::size_t dealt = 0;
    for (Actor* actor : actors) {
      strands_.push_back(boost::asio::make_strand(background_));
      const bool blocks = actor != nullptr && actor->blocking();
      seats_.push_back(blocks ? &blocking_.add(*actor) : nullptr);
      if (actor == nullptr || blocks) {
        handles_.emplace_back();
      } else {
        handles_.push_back(system_.spawn<HostActor>(actor, &halted_, dealt % system_.scheduler().num_workers()));
        ++dealt;
      }
    }
    for (ActorId id = 0; id < handles_.size(); ++id) {
      if (actors[id] != nullptr) send(id, id, message::Wake{});
    }
  }

  void send(ActorId, ActorId to, Message message) override {
    if (seats_[to] != nullptr) BlockingThreads::send(*seats_[to], std::move(message));
    else caf::anon_send(handles_[to], Envelope{std::move(message)});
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
  /// An actor on this node has one or the other.
  std::vector<Handle> handles_;
  std::vector<BlockingThreads::Seat*> seats_;
};

}  // namespace

std::unique_ptr<Executor> caf_executor(std::uint32_t threads) {
  constexpr std::uint32_t cafs_own_threads = 3;
  require_threads(threads + background_threads(threads) + cafs_own_threads);
  return std::make_unique<CafExecutor>(threads);
}

}  // namespace weir::detail
