#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "executor.hpp"

namespace weir::detail {

/// Runs the actors whose turns may block. Each gets a thread of its own, up to a limit, and past that they share. An
/// actor always stays on one thread. None blocks on another actor, so sharing can delay them but not deadlock them.
class BlockingThreads {
public:
  BlockingThreads(std::size_t most_threads, const std::atomic<bool>& halted)
      : most_threads_{most_threads}, halted_{halted} {}
  ~BlockingThreads() { stop(); }

  class Lane;
  /// An actor, with its mailbox. The lane's mutex guards it.
  struct Seat {
    Actor& actor;
    Lane& lane;
    std::vector<Message> mailbox;
    bool queued = false;
    Nanos wake_at = never;
  };

  /// Comes before any message is sent. Throws Error if it needs a thread and the system has none.
  Seat& add(Actor& actor);
  /// From any thread.
  static void send(Seat& seat, Message message);
  /// Waits until none of the actors' code is running. They may still be sent messages.
  void stop();

  /// One thread and its actors.
  class Lane {
    friend BlockingThreads;

    void run(const std::atomic<bool>& halted);
    Seat* await_ready(std::unique_lock<std::mutex>& lock);
    void queue(Seat& seat);

    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Seat> seats_;
    std::deque<Seat*> ready_;
    bool stopping_ = false;
    std::thread thread_;
  };

private:
  std::size_t most_threads_;
  const std::atomic<bool>& halted_;
  std::deque<Lane> lanes_;
  std::size_t added_ = 0;
};

}  // namespace weir::detail
