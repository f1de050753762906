#pragma once

#include <list>

#include "channels.hpp"
#include "executor.hpp"
#include "hot_keys.hpp"
#include "operators/src/valve.hpp"

namespace weir::detail {

/// The receiving ends of a task's channels: what has arrived on each, in order, and the watermark that they make.
///
/// A channel with a barrier at its head is held back until the barrier is taken from all channels at once.
/// BarrierAligner decides when that is.
class Inlets {
public:
  struct Channel : IncomingChannel {
    std::list<message::OnChannel> queue{};
    /// How far the batch at the head has been processed.
    std::size_t next_record = 0;
    std::size_t next_mark = 0;
    /// In the queue.
    std::size_t barriers = 0;
    bool ended = false;
    std::uint64_t records = 0;
  };

  /// All references outlive this object.
  Inlets(const Plan& plan, std::uint32_t credits, ActorId task, Executor& executor, ActorMetrics& metrics);

  void receive(message::OnChannel item);

  /// The channel to take from next. Null if each is empty or held back by a barrier.
  Channel* next_ready();
  /// Removes the head of a channel, and returns its credit to the sender.
  void pop(Channel& channel);
  void end(Channel& channel);
  bool edge_ended(const Edge& edge) const;
  bool all_ended() const { return ended_ == channels_.size(); }

  /// How many of the senders' records the items [from, to) of a batch stand for. A partial stands for many.
  std::uint64_t records_in(const message::Data& data, std::size_t from, std::size_t to) const;

  const std::vector<Channel>& channels() const { return channels_; }
  /// The number of a channel's edge among the vertex's inputs.
  std::size_t edge_of(const Channel& channel) const {
    return static_cast<std::size_t>(channel.edge - graph_.vertices[vertex_].inputs.data());
  }
  Valve& valve() { return valve_; }
  std::size_t index_of(const Channel& channel) const { return static_cast<std::size_t>(&channel - channels_.data()); }

  bool any_barrier() const { return channels_with_barrier_ > 0; }
  /// The oldest barrier, once it is in every channel's queue. Else null.
  const Barrier* barrier_on_all_channels() const;
  /// Whether all that came ahead of that barrier has been processed.
  bool barrier_at_every_head() const;
  /// Whether the records of every channel can be written into a checkpoint.
  bool can_save_queues() const;
  /// Removes that barrier from each channel, and returns a copy of what is queued ahead of it, which stays queued.
  std::vector<InFlight> take_barrier();

  /// Queues what `take_barrier` returned before a restore.
  void restore(const std::vector<InFlight>& in_flight);
  /// Queues records ahead of all others on an edge.
  void put_first(std::size_t edge, BatchPtr batch);
  void report();

private:
  BatchContents contents(const Channel& channel, bool combined) const;
  void count(Channel& channel, const message::Data& data);
  std::optional<Millis> floor_for(const Channel& channel) const;
  void choose_next_channel();
  std::size_t furthest_behind() const;
  void copy_ahead_of_barrier(const Channel& channel, std::vector<InFlight>& copies) const;

  const Graph& graph_;
  std::size_t vertex_;
  const Combining* combining_;
  const InputMigrations& migrations_;
  const Ordering& ordering_;
  ActorId self_;
  Executor& executor_;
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
