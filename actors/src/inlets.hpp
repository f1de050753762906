#pragma once

#include <deque>

#include "hot_keys.hpp"
#include "operators/src/valve.hpp"
#include "services.hpp"

namespace weir::detail {

/// The receiving ends of a task's channels: what has arrived on each, in order, and the watermark that they make.
class Inlets {
public:
  struct Channel {
    const Edge* edge;
    RecordType type;
    ActorId sender;
    /// The sender's number for it.
    std::uint32_t number;
    std::deque<message::OnChannel> queue{};
    /// How far the batch at the head has been taken.
    std::size_t next_record = 0;
    std::size_t next_mark = 0;
    std::size_t barriers = 0;
    bool ended = false;
    std::uint64_t records = 0;
  };

  Inlets(Services& services, std::size_t vertex, std::uint32_t instance, ActorMetrics& metrics);

  void receive(message::OnChannel item);

  /// A channel whose head is not a barrier. Channels take turns, item by item.
  Channel* next_ready();
  /// Removes the head of a channel, and returns its credit.
  void pop(Channel& channel);
  void end(Channel& channel);
  bool all_ended() const { return ended_ == channels_.size(); }

  Valve& valve() { return valve_; }
  std::size_t index_of(const Channel& channel) const { return static_cast<std::size_t>(&channel - channels_.data()); }

  bool any_barrier() const { return channels_with_barrier_ > 0; }
  /// The next barrier, once it has arrived on every channel.
  const Barrier* arrived_barrier() const;
  /// Whether it is at the head of each.
  bool aligned() const;
  /// Whether what stands ahead of it could be saved.
  bool can_overtake() const;
  /// Removes it from each channel, and returns what it overtook.
  std::vector<InFlight> take_barrier();

  void restore(const std::vector<InFlight>& in_flight);
  void report();

private:
  std::size_t furthest_behind() const;
  void count(Channel& channel, const message::Data& data);

  Services& services_;
  const Combining* combining_;
  ActorId self_;
  ActorMetrics& metrics_;
  std::vector<Channel> channels_;
  Valve valve_{0};
  HotKeys hot_keys_;
  std::size_t current_ = 0;
  std::size_t pops_ = 0;
  std::size_t queued_ = 0;
  std::size_t ended_ = 0;
  std::size_t channels_with_barrier_ = 0;
};

}  // namespace weir::detail
