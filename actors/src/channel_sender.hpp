#pragma once

#include <list>

#include "channels.hpp"
#include "executor.hpp"

namespace weir::detail {

/// About how much memory each of a batch's records takes, judged by those at its ends. It is not empty.
inline std::size_t record_bytes_of(const Batch& batch) {
  return (batch.bytes_of(0) + batch.bytes_of(batch.size() - 1)) / 2;
}

/// The sending end of one channel, with its flow control.
///
/// A channel starts with a fixed number of credits. Sending a batch spends one, and the receiver returns it once the
/// batch has been processed. So a mailbox never holds more batches than its channels have credits. An item that finds
/// no credit waits here, and all that follows waits behind it, because a channel keeps its order.
///
/// One record can be larger than a batch should be. So the bytes under way are counted too, and a channel has no credit
/// while they are more than all its credits stand for.
class ChannelSender {
public:
  using Item = decltype(message::OnChannel::item);

  /// `blocked_channels` counts the task's channels that are blocked. It outlives this one.
  ChannelSender(Executor& executor, ActorId sender, OutgoingChannel channel, std::uint32_t credits,
                std::size_t& blocked_channels, std::size_t bytes_per_credit = SIZE_MAX);

  /// For batches, and for watermarks that could come in any number.
  void send_for_credit(Item item);
  /// For what must not wait for a credit of its own: barriers, statuses, the end, and the watermark ahead of those.
  void send_for_free(Item item);
  void on_credit();

  /// Sends the barriers up to `checkpoint` and all that is ahead of them now, credits or not. The channel then owes
  /// credits, and is blocked until they are back, so the receiver's mailbox overshoots by one step's output at most.
  void hurry(std::uint64_t checkpoint);

  bool has_credit() const { return credits_ > 0 && bytes_under_way_ / all_credits_ <= bytes_per_credit_; }
  std::uint32_t credits_used() const { return static_cast<std::uint32_t>(all_credits_ - credits_); }
  /// How many credits will come back for the items given so far, whether they are sent or still waiting.
  std::size_t credits_to_come() const;

private:
  void send_first();
  void send_what_credits_allow();

  Executor& executor_;
  ActorId sender_;
  OutgoingChannel channel_;
  std::int64_t all_credits_;
  /// Below zero after `hurry`.
  std::int64_t credits_;
  std::int64_t bytes_per_credit_;
  std::int64_t bytes_under_way_ = 0;
  /// A list takes no memory while it is empty, and a wide shuffle has a million channels.
  std::list<message::OnChannel> waiting_;
  bool blocked_ = false;
  std::size_t& blocked_channels_;
};

}  // namespace weir::detail
