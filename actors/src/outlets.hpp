#pragma once

#include <deque>

#include "services.hpp"
#include "weir/detail/combiner.hpp"

namespace weir::detail {

/// The sending ends of a task's channels: it deals out the operator's output, and sends it as credits allow.
class Outlets {
public:
  Outlets(Services& services, std::size_t vertex, std::uint32_t instance, ActorMetrics& metrics);

  std::vector<Port> make_ports() const;

  /// Takes the batches of the ports that are full, or with `all` of every port.
  void route(std::vector<Port>& ports, bool all);
  /// Sends what the lanes hold. Unless `force`, a watermark that finds no credit waits for one.
  void flush(bool force);
  /// Flushes only where that needs no waiting, so that one slow receiver does not delay the others' records.
  void flush_where_free();
  /// Sends all that has been added up for windows.
  void release_partials();

  /// Sends a status, barrier or end down every channel, behind all that came before.
  template <class Item>
  void broadcast(const Item& item) {
    release_partials();
    flush(true);
    for (auto& channel : channels_) {
      if constexpr (std::same_as<Item, message::Status>) forget_floor(channel);
      enqueue(channel, {channel.number, false, item});
    }
  }

  /// Sends what stands ahead of barriers up to `checkpoint` on overdraft, which blocks the task until it is repaid.
  void hurry(std::uint64_t checkpoint);
  void on_credit(message::Credit credit);

  /// Whether something waits for a credit. Then the task takes no more input.
  bool blocked() const { return blocked_channels_ > 0; }
  void report();

private:
  struct Channel {
    ActorId to;
    /// The receiver's number for it.
    std::uint32_t number;
    std::size_t link;
    std::size_t lane;
    std::int64_t credits;
    std::deque<message::OnChannel> queue{};
    bool blocked = false;
    /// A flush found no credit for the watermark.
    bool owes_watermark = false;
    std::uint64_t records = 0;
    /// As the last credit had it, unless that was for an item sent before a change of status.
    std::optional<Millis> floor{};
    std::int64_t outdated_credits = 0;
  };

  /// One edge from one port.
  struct Link final : Lanes {
    void make_room(std::size_t lane) override;

    Outlets* owner = nullptr;
    const Edge* edge = nullptr;
    RecordType type;
    bool wants_watermarks = false;
    std::size_t first_channel = 0;
    std::size_t batch_limit = 0;
    std::size_t next_lane = 0;
    Millis watermark = min_time;
    std::vector<BatchPtr> spares;
    const Combining* combining = nullptr;
    std::unique_ptr<Combiner> combiner;
    Combiner::Outbox outbox;
  };

  void deal(Link& link, BatchPtr& batch, bool move);
  std::optional<Millis> floor_for_combining(Link& link, const Batch& batch) const;
  void combine(Link& link, Batch& batch, Millis floor, bool move);
  void release(Link& link, Millis watermark);
  void forget_floor(Channel& channel) const;
  bool hand_over(Link& link, std::size_t lane, BatchPtr& batch);
  void append(Link& link, std::size_t lane, Batch& batch, std::size_t from, std::size_t to, bool move);
  void seal(Link& link, std::size_t lane);
  void flush(Channel& channel, bool force);
  void enqueue(Channel& channel, message::OnChannel item);
  void pump(Channel& channel, std::size_t regardless = 0);

  Services& services_;
  std::size_t vertex_;
  ActorId self_;
  ActorMetrics& metrics_;
  std::deque<Link> links_;
  std::deque<Channel> channels_;
  std::size_t blocked_channels_ = 0;
};

/// The sender's number for the channel that goes over `edge` of `vertex` to its `receiver`th instance.
std::uint32_t outlet_number(const Plan& plan, std::size_t vertex, const Edge& edge, std::uint32_t receiver);

}  // namespace weir::detail
