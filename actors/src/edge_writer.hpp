#pragma once

#include <deque>

#include "channel_sender.hpp"
#include "memory_plan.hpp"
#include "pre_aggregation.hpp"

namespace weir::detail {

/// Whether the writer may move from a batch's records, or must copy them because another edge reads them next.
enum class Transfer : std::uint8_t { copy, move };

/// What a flush does with a watermark that has no record to travel with.
enum class LoneWatermark : std::uint8_t {
  /// It is sent if anything downstream acts on watermarks, and once a credit is at hand. Spending a credit keeps even a
  /// mailbox of watermarks bounded, and waiting for one in this way does not block the task.
  when_convenient,
  /// It is sent now, since a barrier, status or end follows that must not pass it.
  now,
};

/// One task's end of one outgoing edge. It partitions the records into a lane for each receiver, and sends a lane's
/// batch when it is full or flushed. Every receiver learns every watermark before any record that followed it.
class EdgeWriter final : private Lanes, private PreAggregation::Sender {
public:
  /// All references outlive the writer.
  EdgeWriter(const Plan& plan, const Options& options, ActorId task, const OutgoingEdge& edge, Executor& executor,
             std::size_t& blocked_channels, FlowLimits limits);
  EdgeWriter(const EdgeWriter&) = delete;
  EdgeWriter& operator=(const EdgeWriter&) = delete;

  std::size_t port() const { return edge_.from.port; }
  std::size_t channels() const { return channels_.size(); }

  /// For the records that follow, which may be larger or smaller than those before.
  void limit_batches(std::size_t records);
  /// Takes the batch's records and watermarks. With `Transfer::move` it may swap the batch for an empty one.
  void write(BatchPtr& batch, Transfer transfer);
  /// Sends what the lanes hold.
  void flush();
  /// The same only for receivers that have returned all credits, so that a slow one does not delay the others' records.
  void flush_where_free();
  void release_partials();
  /// These go down every channel, behind all that came before.
  void broadcast(const message::Status& status);
  void broadcast(const Barrier& barrier);
  void broadcast(message::End end);

  void hurry(std::uint64_t checkpoint);
  void on_credit(std::size_t lane, message::Credit credit);

  std::uint64_t batches_sent() const { return batches_sent_; }
  void report(std::size_t lane, ChannelMetrics& metrics) const;

private:
  struct Channel {
    ChannelSender sender;
    /// A flush found no credit for the watermark.
    bool owes_watermark = false;
    std::uint64_t records = 0;
  };

  void make_room(std::size_t lane) override;
  void send_record(Batch& batch, std::size_t index, Millis watermark) override;
  void send_partials(std::size_t lane, BatchPtr partials) override;

  void write_records(BatchPtr& batch);
  void pass_on_news(const Places& news);
  bool hand_over(std::size_t lane, BatchPtr& batch);
  void append(std::size_t lane, Batch& batch, std::size_t from, std::size_t to, Transfer transfer);
  void send_batch(std::size_t lane);
  void flush(std::size_t lane, LoneWatermark lone_watermark);
  void send_all_held();

  const Edge& edge_;
  const RecordType& type_;
  const Combining* combining_;
  bool wants_watermarks_;
  /// Which records the receivers need places for.
  Placing placing_;
  std::size_t batch_limit_;
  std::size_t most_spares_;
  std::deque<Channel> channels_;
  std::optional<PreAggregation> pre_aggregation_;

  /// The last watermark written. A lane gets it ahead of its next record, or at a flush.
  Millis watermark_ = min_time;
  /// Of the batch that is being written.
  Transfer transfer_ = Transfer::copy;
  /// Whose turn it is, on an edge that deals out whole batches.
  std::size_t next_lane_;
  /// Empty batches that came back with credits.
  std::vector<BatchPtr> spares_;
  std::uint64_t batches_sent_ = 0;
};

}  // namespace weir::detail
