#include "blocking_threads.hpp"

#include "core/src/threads.hpp"

namespace weir::detail {

BlockingThreads::Seat& BlockingThreads::add(Actor& actor) {
  if (lanes_.size() < most_threads_) {
    Lane& lane = lanes_.emplace_back();
    lane.thread_ = start_thread([this, &lane] { lane.run(halted_); });
  }
  Lane& lane = lanes_[added_ % most_threads_];
  ++added_;
  const std::lock_guard lock{lane.mutex_};
  if (lane.seats_.size() == 1) lane.seats_.front().actor.share_thread();
  if (!lane.seats_.empty()) actor.share_thread();
  return lane.seats_.emplace_back(Seat{.actor = actor, .lane = lane});
}

void BlockingThreads::send(Seat& seat, Message message) {
  {
    const std::lock_guard lock{seat.lane.mutex_};
    seat.mailbox.push_back(std::move(message));
    seat.lane.queue(seat);
  }
  seat.lane.changed_.notify_one();
}

void BlockingThreads::stop() {
  for (Lane& lane : lanes_) {
    const std::lock_guard lock{lane.mutex_};
    lane.stopping_ = true;
    lane.changed_.notify_one();
  }
  for (Lane& lane : lanes_) {
    if (lane.thread_.joinable()) lane.thread_.join();
  }
}

void BlockingThreads::Lane::queue(Seat& seat) {
  if (seat.queued) return;
  seat.queued = true;
  ready_.push_back(&seat);
}

/// Null when it is time to stop.
BlockingThreads::Seat* BlockingThreads::Lane::await_ready(std::unique_lock<std::mutex>& lock) {
  while (!stopping_) {
    const Nanos now = system_clock().steady();
    Nanos earliest = never;
    for (Seat& seat : seats_) {
      if (seat.wake_at <= now) queue(seat);
      earliest = std::min(earliest, seat.wake_at);
    }
    if (!ready_.empty()) return ready_.front();
    if (earliest == never) changed_.wait(lock);
    else changed_.wait_for(lock, std::chrono::nanoseconds{earliest - now});
  }
  return nullptr;
}

void BlockingThreads::Lane::run(const std::atomic<bool>& halted) {
  std::vector<Message> messages;
  std::unique_lock lock{mutex_};
  while (Seat* seat = await_ready(lock)) {
    ready_.pop_front();
    seat->queued = false;
    messages.swap(seat->mailbox);
    lock.unlock();
    for (Message& message : messages) seat->actor.receive(std::move(message));
    messages.clear();
    const Actor::Next next = halted ? Actor::Next{} : seat->actor.turn();
    lock.lock();
    seat->wake_at = next.wake_at;
    if (next.again) queue(*seat);
  }
}

}  // namespace weir::detail
