#include "channel_sender.hpp"

#include "core/src/invariant.hpp"

namespace weir::detail {

ChannelSender::ChannelSender(Executor& executor, ActorId sender, OutgoingChannel channel, std::uint32_t credits,
                             std::size_t& blocked_channels, std::size_t bytes_per_credit)
    : executor_{executor},
      sender_{sender},
      channel_{channel},
      all_credits_{credits},
      credits_{credits},
      bytes_per_credit_{static_cast<std::int64_t>(std::min<std::size_t>(bytes_per_credit, INT64_MAX))},
      blocked_channels_{blocked_channels} {}

void ChannelSender::send_for_credit(Item item) {
  waiting_.push_back({.channel = channel_.number_at_receiver, .credited = true, .item = std::move(item)});
  send_what_credits_allow();
}

void ChannelSender::send_for_free(Item item) {
  waiting_.push_back({.channel = channel_.number_at_receiver, .credited = false, .item = std::move(item)});
  send_what_credits_allow();
}

void ChannelSender::on_credit() {
  invariant(credits_ < all_credits_, "a credit comes back only after it was spent");
  // Which batch had how many bytes is not kept. The sum is right again when all are back.
  bytes_under_way_ -= bytes_under_way_ / credits_used();
  ++credits_;
  send_what_credits_allow();
}

void ChannelSender::hurry(std::uint64_t checkpoint) {
  const auto is_hurried_barrier = [&](const message::OnChannel& waiting) {
    const auto* barrier = std::get_if<Barrier>(&waiting.item);
    return barrier != nullptr && barrier->id.number <= checkpoint;
  };
  const auto last = std::find_if(waiting_.rbegin(), waiting_.rend(), is_hurried_barrier);
  for (auto left = std::distance(last, waiting_.rend()); left > 0; --left) send_first();
  send_what_credits_allow();
}

std::size_t ChannelSender::credits_to_come() const {
  return credits_used() + static_cast<std::size_t>(std::ranges::count_if(waiting_, &message::OnChannel::credited));
}

void ChannelSender::send_first() {
  if (waiting_.front().credited) --credits_;
  if (const auto* data = std::get_if<message::Data>(&waiting_.front().item); data != nullptr && !data->batch->empty())
    bytes_under_way_ += static_cast<std::int64_t>(record_bytes_of(*data->batch) * data->batch->size());
  executor_.send(sender_, channel_.receiver, std::move(waiting_.front()));
  waiting_.pop_front();
}

void ChannelSender::send_what_credits_allow() {
  while (!waiting_.empty() && (!waiting_.front().credited || has_credit())) send_first();
  const bool blocked = !waiting_.empty() || credits_ < 0;
  if (blocked && !blocked_) ++blocked_channels_;
  if (!blocked && blocked_) --blocked_channels_;
  blocked_ = blocked;
}

}  // namespace weir::detail
